import types

import numpy as np
import pytest

from gaitjax.data.dataset import Split
from gaitjax.data.inputs import undo_side_cut
from gaitjax.data.pose import pose_clip, with_confidence
from gaitjax.data.walk import Walk
from gaitjax.report import dataset_report, heads, model_plots, poses
from tests.report.made_up import BODY, attention, example, showing

pytestmark = pytest.mark.filterwarnings("error")
CLIP = np.stack([BODY] * 6)


def heat_maps(figure):
    return figure.axes[0].images[1::2]


def points(figure, colour):
    """The ends [N, 2] of the bones of this colour."""
    (line,) = (line for line in figure.axes[0].lines if line.get_color() == colour)
    return line.get_xydata()[np.isfinite(line.get_xydata()).all(axis=1)]


def test_attention_is_scaled_around_each_walks_own_uniform_share():
    examples = [example(10, attention=attention(10, peak=6)), example(25, attention=attention(25))]
    peaked, flat = (image.norm(image.get_array()) for image in heat_maps(heads.attention_figure(examples)))
    assert peaked.shape == (4, 10) and peaked[0, 2] > 0.8 and peaked[0, 0] < 0.45
    assert np.allclose(peaked[1:], 0.5) and np.allclose(flat, 0.5)
    caption = heads.attention_caption(examples, "attention")
    assert "from 0.67 to 4.00 times" in caption and "flat" not in caption


def test_noise_is_called_flat_and_not_magnified():
    examples = [example(attention=attention(peak=1.03), gates=0.8 + attention(peak=1.03))]
    for figure in (heads.attention_figure(examples), heads.gates_figure(examples)):
        (image,) = heat_maps(figure)
        assert np.abs(image.norm(image.get_array()) - 0.5).max() < 0.05
    assert "practically flat" in heads.attention_caption(examples, "attention")
    assert "practically flat" in heads.gates_caption(examples, "gates")
    assert "flat" not in heads.gates_caption([example(gates=attention(peak=9))], "gates")


def test_parts_that_cancel_out_are_not_called_an_average():
    weights = np.array([[0.9, 0.1], [0.1, 0.9]])[..., None]
    caption = heads.attention_caption([example(2, attention=weights)], "attention")
    assert "single parts reach 1.80" in caption and "averages" not in caption


def test_spoilt_frames_are_boxed():
    examples = [example(attention=attention(peak=0), spoilt=np.isin(np.arange(10), [0, 2]))]
    axes = heads.attention_figure(examples).axes[0]
    step = axes.get_xlim()[1] / 10
    assert [line.get_xdata().min() / step for line in axes.lines] == pytest.approx([0, 2])
    assert "Spoilt frames get 0.89 times" in heads.attention_caption(examples, "attention")


@pytest.mark.parametrize(("shift", "percent", "fitted"), [(1, "5.0%", False), (100, "500.0%", True)])
def test_the_correction_is_measured_in_body_heights_and_stays_in_the_picture(shift, percent, fitted):
    examples = [example(joints=CLIP, refined_joints=CLIP + shift * np.array([3, 4]))]
    examples[0].arrays["joint_silhouettes"] = examples[0].arrays["silhouettes"][:6]
    assert f"is {percent} of" in poses.refinement_caption(examples, "refined_joints")
    figure = poses.refinement_figure(examples)
    axes, left = figure.axes[0], points(figure, poses.SIDE_COLOURS[-1])
    assert (left > 0).all() and (left < [axes.get_xlim()[1], axes.get_ylim()[0]]).all()
    assert any("fitted" in text.get_text() for text in axes.texts) == fitted
    assert len(axes.images) == poses.MOMENTS


@pytest.mark.parametrize("joints", [17, 18])
def test_a_pose_is_upright_with_its_sides_apart_and_no_missing_joint(joints):
    body = with_confidence(pose_clip(with_confidence(CLIP), joints, 1, normalize=False))
    frames = example(1).arrays["silhouettes"]
    figure = poses.poses_figure(frames, body)
    left, right = (points(figure, poses.SIDE_COLOURS[side]) for side in (-1, 1))
    middle = (left[:, 0].max() + right[:, 0].min()) / 2
    assert left[:, 0].min() >= middle - 1e-6 and right[:, 0].max() <= middle + 1e-6
    assert figure.axes[0].yaxis_inverted() and np.ptp(left[:, 1]) == pytest.approx(1)
    body[0, body[0, :, 0].argmax()] = 0  # The left wrist.
    assert len(points(poses.poses_figure(frames, body), poses.SIDE_COLOURS[-1])) == len(left) - 1


@pytest.mark.parametrize(
    ("kind", "arrays", "reason"),
    [
        ("attention", {"value": np.ones(10)}, "shape is [10], not [10 frames, parts, heads]"),
        ("gates", {"value": attention(5)}, "shape is [5, 2, 4]"),
        ("gates", {"value": np.ones((10, 0, 4))}, "shape is [10, 0, 4]"),
        ("gates", {"value": attention() - 1}, "not from 0 to 1"),
        ("attention", {"value": 2 * attention()}, "does not sum to one"),
        ("attention", {"value": attention(peak=np.nan)}, "not finite"),
        ("attention", {}, "not recorded"),
        ("skeleton", {"value": CLIP}, "reads no poses"),
        ("skeleton", {"value": CLIP[:, :5], "joints": CLIP}, "not [6, 17, 2]"),
        ("scatter", {"value": CLIP}, "attention, gates, skeleton"),
    ],
)
def test_a_plot_that_cannot_be_drawn_says_why(kind, arrays, reason):
    (section,) = model_plots.sections(showing(kind, example(**arrays)))
    assert reason in section and "<img" not in section


def test_inspect_draws_the_pose_of_each_frame_where_there_is_one(monkeypatch):
    item, numbers = example(8), np.arange(8)
    frames = undo_side_cut(item.arrays["silhouettes"])
    moving = with_confidence(BODY + np.arange(12)[:, None, None])
    walks = [Walk(frames, numbers + 4, moving, np.arange(12)), Walk(frames), Walk(frames, poses=0 * moving)]
    dataset = types.SimpleNamespace(
        splits={"test": Split([item.labels] * 3, [8] * 3, [12, 0, 12])},
        reader=lambda split: walks.__getitem__,
        **{"fingerprint": "f", "title": "own", "synthetic": False, "joints": 17},
    )
    drawn, draw = [], poses.poses_figure
    monkeypatch.setattr(poses, "poses_figure", lambda *both: drawn.append(both[1]) or draw(*both))
    text, page = dataset_report.inspect(dataset)
    assert np.array_equal(drawn[0], moving[4:])
    assert page.count('alt="a walk and its poses"') == 2 and page.count('alt="a walk"') == 1
    assert "<h2>Contact sheet</h2>" in page and "biometric" in page and "with poses" in text
