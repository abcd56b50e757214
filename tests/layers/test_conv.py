"""Every route through the convolution layer gives XLA's own result and gradients."""

import jax
import numpy as np
import pytest
from jax import lax
from jax.sharding import AbstractMesh, NamedSharding, PartitionSpec

from gaitjax.layers.conv import Conv
from gaitjax.layers.cpu.conv import convolve
from gaitjax.layers.native_conv import Window, native
from gaitjax.models import Batch
from gaitjax.models.build import build
from gaitjax.runtime import devices
from tests.golden.cases import relative_error
from tests.tiny_models import random_model, tiny_config

CASES = {
    "winograd": ((2, 5, 16, 11, 6), (1, 3, 3, 6, 4), (1, 1, 1), (0, 1, 1)),
    "winograd in chunks": ((2, 6, 30, 22, 64), (1, 3, 3, 64, 8), (1, 1, 1), (0, 1, 1)),
    "winograd in time": ((3, 7, 9, 13, 96), (3, 3, 3, 96, 5), (1, 1, 1), (1, 1, 1)),
    "winograd on single frames": ((5, 1, 12, 10, 3), (3, 3, 3, 3, 2), (1, 1, 1), (1, 1, 1)),
    "few pixels": ((1, 2, 4, 5, 3), (1, 3, 3, 3, 3), (1, 1, 1), (0, 1, 1)),
    "stem": ((2, 4, 16, 12, 1), (3, 3, 3, 1, 4), (1, 1, 1), (1, 1, 1)),
    "strided": ((2, 3, 16, 11, 3), (3, 3, 3, 3, 5), (1, 2, 2), (1, 1, 1)),
    "strided point": ((2, 3, 8, 11, 3), (1, 1, 1, 3, 5), (1, 2, 2), (0, 0, 0)),
    "temporal": ((2, 5, 4, 3, 4), (9, 1, 1, 4, 4), (1, 1, 1), (4, 0, 0)),
    "temporal stride 2": ((2, 7, 4, 1, 4), (9, 1, 1, 4, 4), (2, 1, 1), (4, 0, 0)),
    "temporal stride 3": ((2, 8, 4, 3, 4), (3, 1, 1, 4, 2), (3, 1, 1), (0, 0, 0)),
}


def plain(x, kernel, window):
    padding = [(pad, pad) for pad in window.padding]
    numbers = ("NDHWC", "DHWIO", "NDHWC")
    return lax.conv_general_dilated(
        x, kernel, window.strides, padding, dimension_numbers=numbers, precision="highest"
    )


@pytest.mark.parametrize("case", CASES)
def test_values_and_gradients(case):
    x_shape, kernel_shape, *window = CASES[case]
    window, rng = Window(*window), np.random.default_rng(0)
    x, kernel = (rng.normal(size=shape).astype(np.float32) for shape in (x_shape, kernel_shape))
    gradient = rng.normal(size=jax.eval_shape(lambda: plain(x, kernel, window)).shape).astype(np.float32)

    def everything(route):
        def run(x, kernel, gradient):
            y, pull_back = jax.vjp(lambda x, kernel: route(x, kernel, window), x, kernel)
            return y, *pull_back(gradient)

        return jax.jit(run)(x, kernel, gradient)

    expected = everything(plain)
    for route in (convolve, native):
        for actual, wanted in zip(everything(route), expected, strict=True):
            assert actual.shape == wanted.shape
            assert relative_error(actual, wanted) < 1e-5


@pytest.mark.parametrize(("size", "strides"), [((3, 3, 3), (1, 1, 1)), ((9, 1, 1), (2, 1, 1))])
def test_a_single_frame_meets_the_middle_of_the_kernel(size, strides):
    rng = np.random.default_rng(0)
    x, kernel = (rng.normal(size=shape).astype(np.float32) for shape in ((2, 1, 6, 5, 3), (*size, 3, 4)))
    actual = jax.jit(Conv(4, size, strides).apply)({"params": {"kernel": kernel}}, x)
    assert relative_error(actual, plain(x, kernel, Window(strides, tuple(n // 2 for n in size)))) < 1e-5


@pytest.mark.parametrize(("platform", "is_native"), [("cpu", False), ("cuda", True), ("tpu", True)])
def test_only_a_cpus_program_has_the_cpus_route(platform, is_native):
    x, kernel = (jax.ShapeDtypeStruct(shape, np.float32) for shape in CASES["winograd in time"][:2])

    def loss(x, kernel):
        return Conv(5, (3, 3, 3)).apply({"params": {"kernel": kernel}}, x).sum() ** 2

    assert ("custom_vjp" in str(devices.jit(loss, platform).trace(x, kernel).jaxpr)) != is_native
    traced = devices.jit(jax.grad(loss, (0, 1)), platform).trace(x, kernel)
    text = traced.lower(lowering_platforms=(platform,)).as_text()
    assert ("stablehlo.convolution" in text) == is_native
    assert ("stablehlo.while" in text) != is_native


def test_xla_accepts_every_tuning_option():
    """One that it does not is dropped without a word, which only a benchmark would show."""
    assert {platform: devices._tuning(platform) for platform in devices.TUNING} == devices.TUNING


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_an_accelerators_program_takes_jvp_and_a_mesh_of_two_axes(platform):
    stored = random_model(tiny_config("origins_gait3d"))
    mesh = AbstractMesh((2, 4), ("data", "model"))

    def tangent(clips):
        return jax.jvp(
            lambda x: build(stored.architecture).apply(stored.variables, Batch(x))[0], (clips,), (clips,)
        )[1]

    clips = jax.ShapeDtypeStruct(
        (2, 3, 64, 44), np.float32, sharding=NamedSharding(mesh, PartitionSpec("data"))
    )
    with jax.sharding.use_abstract_mesh(mesh):
        text = devices.jit(tangent, platform).trace(clips).lower(lowering_platforms=(platform,)).as_text()
    assert "stablehlo.convolution" in text and "manual_computation" not in text
