"""An embedding depends on its own sequence alone, however it is padded, batched, windowed or exported."""

import jax
import numpy as np
import pytest
import torch

from benchmarks.torch_baseline import Baseline
from gaitjax.data.inputs import side_cut
from gaitjax.inference import embedder, stablehlo
from gaitjax.inference.embedder import Clip, Embedder, inference_variables, padded_length, scaled
from gaitjax.layers import pooling
from gaitjax.models import Batch
from gaitjax.models.build import build
from gaitjax.runtime import devices
from tests.golden.cases import relative_error
from tests.tiny_models import MODELS, random_batch, random_model, tiny_config


def embedding_function(stored):
    network, variables = (
        build(stored.architecture),
        inference_variables(stored.architecture, stored.variables),
    )
    return devices.jit(lambda *inputs: network.apply(variables, scaled(Batch(*inputs), np.float32)), "cpu")


@pytest.mark.parametrize("name", MODELS)
def test_padding_batch_size_and_neighbours_change_nothing(name):
    stored = random_model(tiny_config(*MODELS[name]))
    lengths = np.int32([1, 2, 7, 11])  # GaitGL's stride of 3 drops the last frame of 3n + 1.
    batch = random_batch(stored, frames=11)  # The padding is noise, not zeros.
    silhouettes, joints = side_cut(batch["silhouettes"]), batch.get("joints")
    together = embedding_function(stored)(silhouettes, lengths, joints).embeddings
    assert min(relative_error(together[0], other) for other in together[1:]) > 1e-3

    exported, baseline = (
        jax.export.deserialize(stablehlo.serialise(stored)),
        Baseline(stored.architecture, stored.variables),
    )
    for row, length in enumerate(lengths):
        own = [
            silhouettes[row : row + 1, :length],
            lengths[row : row + 1],
            *([] if joints is None else [joints[row : row + 1]]),
        ]
        assert relative_error(exported.call(*own)[0], together[row]) < 1e-5
        if not stored.architecture.model["head"]["free_lunch"]:  # PyTorch's form has no masks at all.
            with torch.no_grad():
                unpadded = baseline(torch.tensor(own[0]) / 255, *map(torch.tensor, own[2:]))[0]
            assert relative_error(unpadded[0], together[row]) < 1e-5


@pytest.mark.parametrize("name", ["origins with bottlenecks and Free Lunch", "deepgaitv2 3d", "gaitgl"])
def test_a_long_sequence_in_windows_gives_the_same(name, monkeypatch):
    stored = random_model(tiny_config(*MODELS[name]))
    inputs = side_cut(random_batch(stored, 2, 40)["silhouettes"]), np.int32([40, 14])
    whole = embedding_function(stored)(*inputs).embeddings
    monkeypatch.setattr(pooling, "WINDOW", 6)
    windowed = embedding_function(stored)
    assert relative_error(windowed(*inputs).embeddings, whole) < 1e-5


def test_memory_hardly_grows_with_the_length():
    stored = random_model(tiny_config("deepgaitv2_gait3d", {"model.encoder.widths": (64, 64)}))

    def working_memory(frames):
        shapes = jax.ShapeDtypeStruct((1, frames, 64, 44), np.uint8), jax.ShapeDtypeStruct((1,), np.int32)
        return embedding_function(stored).lower(*shapes).compile().memory_analysis().temp_size_in_bytes

    assert working_memory(8192) < 1.5 * working_memory(1024)


@pytest.mark.parametrize("classes", [5, 30])
def test_free_lunch_has_the_distances_of_the_logits(classes):
    stored = random_model(tiny_config("origins_grew"), classes)
    outputs = embedding_function(stored)(
        side_cut(random_batch(stored)["silhouettes"]), np.int32([1, 2, 3, 3])
    )
    assert outputs.embeddings.shape[-1] == 8
    by_descriptor, by_logits = (np.linalg.norm(x[:, None] - x, axis=-1) for x in map(np.float64, outputs[:2]))
    np.testing.assert_allclose(by_descriptor, by_logits, atol=1e-5)


def test_sequences_come_back_in_order_from_batches_by_length(monkeypatch):
    stored = random_model(tiny_config("origins_gait3d"))
    frames = random_batch(stored, 1, 16)["silhouettes"][0]
    clips = [Clip(frames[:length]) for length in (16, 5, 9, 7, 6, 13, 8, 15, 10)]
    model = Embedder(stored.architecture, stored.variables)
    alone = np.concatenate([model.embed([clip], alone=True) for clip in clips])
    monkeypatch.setattr(model, "_platform", "gpu")
    monkeypatch.setattr(embedder, "FRAMES_PER_ACCELERATOR", 4 * 32)
    assert max(map(relative_error, model.embed(clips), alone)) < 1e-5


@pytest.mark.parametrize(("platform", "most"), [("cpu", 34), ("gpu", 6)])
def test_few_lengths_are_compiled(platform, most):
    padded = {frames: padded_length(frames, platform) for frames in range(1, 721)}
    assert all(length >= frames for frames, length in padded.items())
    assert len(set(padded.values())) <= most


def test_a_cpu_pads_by_less_than_a_quarter():
    assert all(padded_length(frames, "cpu") < 1.25 * frames for frames in range(1, 10_001))
