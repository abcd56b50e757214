"""What only a GPU can show: `make test-gpu`. It needs neither TFDS nor Grain."""

import dataclasses
import os

import jax
import numpy as np
import pytest

from gaitjax.inference import opengait
from gaitjax.inference.model import Model
from gaitjax.training.loop import Hooks, train
from gaitjax.training.step import TrainStep
from tests.golden.cases import load_case, relative_error
from tests.tiny_models import MODELS, random_batch, random_model, tiny_config

pytestmark = pytest.mark.skipif(not os.environ.get("GAITJAX_TEST_GPU"), reason="run by `make test-gpu`")


def test_there_is_an_accelerator():
    assert jax.default_backend() != "cpu"


@pytest.mark.parametrize("name", ["deepgaitv2_p3d", "gaitstr"])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.05)])
def test_golden_embeddings_alone_and_in_a_padded_batch(name, precision, tolerance):
    case, entries, config = load_case(name)
    model = Model(opengait.convert(entries, config, {}), precision=precision)
    silhouettes, joints, expected = (
        [case.get(f"eval/{index}/{key}") for index in range(2)]
        for key in ("silhouettes", "joints", "embedding")
    )
    assert relative_error(model.embed(silhouettes[0], joints[0], align=False), expected[0]) < tolerance
    assert relative_error(model.embed_many(silhouettes, joints, align=False), expected) < tolerance


@pytest.mark.parametrize("name", ["origins_str", "gaitgl"])
def test_the_loop_starts_in_bfloat16_as_in_float32_and_learns_a_batch(name):
    config = tiny_config(*MODELS[name])
    config.train.update(steps=60, milestones=())
    config.optimizer.learning_rate = 0.01
    config.augment.update(perspective=0.0, flip=0.0, rotate=0.0)
    stored = random_model(config)
    batches = [random_batch(stored, size=4 * jax.device_count())] * config.train.steps
    step, first = TrainStep.of(config, stored.architecture, jax.default_backend()), []
    for dtype in (np.float32, jax.numpy.bfloat16):
        rows, state = {}, jax.device_get(step.initial_state(stored.variables))
        function = dataclasses.replace(step, dtype=dtype)
        state = train(config, function, state, batches, 0, Hooks(rows.__setitem__, lambda *_: None))[1]
        assert rows[60]["loss"] < 0.7 * rows[1]["loss"]
        assert {leaf.dtype.name for leaf in jax.tree.leaves((state.params, state.batch_stats))} == {"float32"}
        first.append(rows[1]["loss"])
    assert first[1] == pytest.approx(first[0], rel=0.05)
