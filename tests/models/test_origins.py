"""The Origins module against its equations, written out loop by loop."""

import itertools
import math

import jax
import numpy as np
import pytest

from gaitjax import config as configs
from gaitjax.common.trees import count_parameters
from gaitjax.models import origins
from gaitjax.models.build import variable_shapes
from gaitjax.runs import plan
from gaitjax.training.health import Health

N, S, P, C, Z = 3, 5, 2, 8, 2
FRAMES = np.float32(np.random.default_rng(0).normal(size=(N, S, P, C)))
NOISE = {"noise": jax.random.key(1)}


def random_params(module):
    shapes = jax.eval_shape(lambda: module.init({"params": jax.random.key(0), **NOISE}, FRAMES, None))[
        "params"
    ]
    rng = np.random.default_rng(1)
    return jax.tree.map(lambda leaf: np.float32(rng.normal(0, 0.4, leaf.shape)), shapes)


def by_loops(params, timesteps, tied, scaled):
    d = C // Z
    scale = 1 / math.sqrt(d) if scaled else 1
    generated, tokens = np.zeros((N, S, P, C)), np.zeros((N, P, C))
    for n, p in itertools.product(range(N), range(P)):
        frames, template = np.float64(FRAMES[n, :, p]), params["template"][p]
        omega = [10000 ** (-2 * (k - 1) / C) for k in range(1, C // 2 + 1)]  # (4)
        t = np.array(
            [math.cos(w * timesteps[n]) for w in omega] + [math.sin(w * timesteps[n]) for w in omega]
        )  # (3)
        hidden = t @ params["mlp"]["hidden_kernel"][p] + params["mlp"]["hidden_bias"][p]
        hidden = hidden / (1 + np.exp(-hidden))
        stepped = (
            template + hidden @ params["mlp"]["output_kernel"][p] + params["mlp"]["output_bias"][p]
        )  # (2)
        for z in range(Z):
            head = slice(z * d, (z + 1) * d)
            w = {
                name: matrix[p][:, head]
                for name, matrix in params["transferring" if tied else "generating"].items()
            }
            for s in range(S):
                q, k, v = frames[s] @ w["query"], stepped @ w["key"], stepped @ w["value"]  # (5)
                generated[n, s, p, head] = v / (1 + math.exp(-scale * q @ k))  # (6)
            w = {name: matrix[p][:, head] for name, matrix in params["transferring"].items()}
            weights = [
                math.exp(scale * (template @ w["query"]) @ (frames[s] @ w["key"])) for s in range(S)
            ]  # (8)
            for s in range(S):
                tokens[n, p, head] += weights[s] / sum(weights) * (frames[s] @ w["value"])  # (9)
    return tokens, np.mean((generated - FRAMES) ** 2)  # (7)


@pytest.mark.parametrize(("tied", "scaled"), [(False, False), (True, True)])
def test_equations_2_to_9(tied, scaled):
    module = origins.UnifiedTemplate(
        Z, 16, diffuse=True, transfer=True, tied=tied, scaled=scaled, pooling="max"
    )
    params = random_params(module)
    features, recorded = jax.jit(
        lambda: module.apply({"params": params}, FRAMES, None, rngs=NOISE, mutable="intermediates")
    )()
    (timesteps,) = recorded["intermediates"]["timesteps"]
    assert len(set(timesteps.tolist())) > 1
    tokens, mse = by_loops(params, timesteps.tolist(), tied, scaled)
    np.testing.assert_allclose(features.parts, tokens, atol=1e-5)
    assert features.losses["mse"] == pytest.approx(mse, rel=1e-5)


def test_gradient_reaches_the_frames_through_the_query_and_not_the_target():
    module = origins.UnifiedTemplate(
        Z, 16, diffuse=True, transfer=True, tied=False, scaled=False, pooling="max"
    )
    params = random_params(module)

    @jax.jit
    def loss_and_gradient(params):
        return jax.value_and_grad(
            lambda o: module.apply({"params": params}, o, None, rngs=NOISE).losses["mse"]
        )(FRAMES)

    assert np.abs(loss_and_gradient(params)[1]).min() > 0
    params["generating"]["query"] = np.zeros_like(params["generating"]["query"])  # Only the target is left.
    loss, gradient = loss_and_gradient(params)
    assert loss > 0 and not gradient.any()


@pytest.mark.parametrize(
    ("name", "encoder", "module"),
    [
        ("origins_casiab", 2_498_624, 16_801_792),
        ("origins_ccpg", 10_104_896, 33_579_008),
        ("origins_gait3d", 11_098_816, 33_579_008),
        ("origins_grew", 36_491_840, 33_579_008),
    ],
)
def test_the_sizes_of_t_s_m_and_l(name, encoder, module):
    backbone = variable_shapes(plan.assumed_architecture(configs.load(name)))["params"]["backbone"]
    assert [count_parameters({"params": backbone[part]}) for part in ("encoder", "unified_template")] == [
        encoder,
        module,
    ]


def test_the_measures_tell_a_working_module_from_an_inert_one():
    module = origins.UnifiedTemplate(
        Z, 16, diffuse=True, transfer=True, tied=False, scaled=False, pooling="max"
    )
    params = random_params(module)

    def warnings():
        sown = module.apply({"params": params}, FRAMES, None, rngs=NOISE, mutable="measures")[1]["measures"]
        metrics = {name: float(value) for name, (value,) in sown.items()} | {"mean_distance": 1.0}
        health = Health(origins.Origins.inert_below)
        return [text for step in range(1, 3000) for text in health.observe(step, metrics)]

    assert warnings() == []
    for attention in ("transferring", "generating"):
        params[attention]["query"] = 1e-4 * params[attention]["query"]
    flat, still = warnings()
    assert "step 2,000" in flat and "attention is flat" in flat and "gates are the same" in still
