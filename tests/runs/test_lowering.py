"""What the real step becomes on hardware that is not here."""

import re

import pytest
from jax.sharding import AbstractMesh

from gaitjax import config as configs
from gaitjax.config.loading import built_in
from gaitjax.runs import plan
from tests.running import gaitjax


def lowered_for_tpu(name):
    config = configs.load(name)
    mesh = AbstractMesh((8 if config.data.name.startswith("synthetic") else 32,), ("data",))
    return (
        plan.trace(config, plan.assumed_architecture(config), mesh, "tpu")
        .lower(lowering_platforms=("tpu",))
        .as_text()
    )


@pytest.mark.parametrize("name", built_in())
@pytest.mark.slow
def test_every_config_lowers_for_a_pod_with_its_precision_chosen(name):
    text = lowered_for_tpu(name)
    products = [
        line for line in text.splitlines() if re.search(r"stablehlo\.(dot_general|convolution)", line)
    ]
    in_float32 = [line for line in products if "xf32>" in line]
    assert in_float32 and all("HIGHEST" in line for line in in_float32)
    convolutions = [line for line in products if "stablehlo.convolution" in line]
    assert convolutions and all("xbf16>" in line or re.search(r"x2xf32>", line) for line in convolutions)
    if name == "gaitstr_casiab":  # The silhouette feature is never repeated over 60 frames and the nodes.
        assert "8322x384" in text and not re.search(r"60x1[78]x(8322|8192)x", text)


def test_plan_counts_and_says_how(capsys):
    gaitjax("plan", "--config", "deepgaitv2_gait3d", "--devices", "8")
    printed = capsys.readouterr().out
    pixels = {64: 64 * 44, 128: 32 * 22, 256: 16 * 11, 512: 16 * 11}
    per_frame = 18 * 64 * 64 * pixels[64]
    for width, depth in ((128, 4), (256, 4), (512, 1)):  # A first block's input is half as wide.
        per_frame += pixels[width] * width**2 * (21 * depth - 4.5 + 0.5)
    assert float(re.search(r"([\d.]+) TFLOP", printed)[1]) == pytest.approx(
        6 * per_frame * 128 * 30 / 1e12, rel=0.01
    )
    assert "25,492,160" in printed and "estimated" in printed and "lowers for TPU and for CUDA" in printed


def test_rematerialisation_brings_origins_m_under_24_gb_by_the_estimate():
    plain, recomputed = (configs.load("origins_gait3d", {"train.remat": remat}) for remat in (False, True))
    architecture = plan.assumed_architecture(plain)
    assert (
        plan.estimated_bytes(recomputed, architecture, 1)
        < 20e9
        < plan.estimated_bytes(plain, architecture, 1)
    )
