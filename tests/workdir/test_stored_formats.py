"""What each format version stored still opens whole. The files in `stored/` are synthetic and fixed."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import gaitjax as package
from gaitjax.data import dataset
from gaitjax.runs.stored import open_model
from gaitjax.workdir import checkpoints, model_file
from tests.golden.cases import relative_error
from tests.running import logged, same_weights, train, weights
from tests.trees import read_prepared

STORED = Path(__file__).parents[1] / "stored"
pytestmark = pytest.mark.smoke


def test_the_current_versions_have_stored_files():
    version = max(module.FORMAT_VERSION for module in (dataset, checkpoints, model_file))
    assert (STORED / f"v{version}").is_dir()


@pytest.mark.parametrize("folder", sorted(STORED.glob("v*")), ids=lambda folder: folder.name)
def test_the_dataset_reads_the_model_embeds_and_the_run_goes_on(folder, tmp_path):
    expected, walks = np.load(folder / "expected.npz"), read_prepared("sticks", folder / "data")
    assert [f"{split}/{labels}" for split, labels in walks] == expected["names"].tolist()
    for key in ("silhouettes", "silhouette_frames", "poses", "pose_frames"):
        np.testing.assert_array_equal([getattr(walk, key) for walk in walks.values()], expected[key])

    embeddings = package.load(folder / "run/model.npz").embed_many(expected["silhouettes"], align=False)
    assert relative_error(embeddings, expected["embeddings"]) < 1e-4
    posed = package.load(folder / "gaitstr.npz").embed(
        expected["silhouettes"][0], expected["poses"][0], align=False
    )
    assert relative_error(posed, expected["gaitstr_embedding"]) < 1e-4
    assert same_weights(weights(folder / "run"), weights(folder / "run/model.npz"))

    workdir = shutil.copytree(folder / "run", tmp_path / "run")
    flags = ["--config.data.name=sticks", f"--config.data.dir={folder / 'data'}", "--config.train.steps=6"]
    train(workdir, *flags, config="origins_demo")
    # The second of these depends on the stored momentum.
    assert [line["loss"] for line in logged(workdir)[4:]] == pytest.approx(expected["next_losses"], rel=1e-3)
    assert (
        open_model(workdir).was_trained_on(dataset.Dataset("sticks", folder / "data").sketches("train")).all()
    )


@pytest.mark.parametrize(("widths", "stride"), [((4,), 1), ((4, 4, 4), 2)])
def test_format_1_keeps_the_stride_and_the_offsets_that_it_really_had(widths, stride, tmp_path):
    arrays = dict(np.load(STORED / "v1/gaitstr.npz"))
    metadata = json.loads(str(arrays["metadata"]))
    metadata["model"]["gaitstr"] |= {"encoder_stride": 2, "encoder_widths": widths}
    np.savez(tmp_path / "m.npz", **arrays | {"metadata": json.dumps(metadata)})
    options = model_file.read(tmp_path / "m.npz").architecture.model["gaitstr"]
    assert (options["encoder_stride"], options["offset_scale"]) == (stride, 1)


def test_a_run_from_before_a_default_changed_resumes_as_it_began_every_time(gaitstr_run, tmp_path):
    """Its checkpoint is made to look like format 1's, which had no offset_scale."""
    workdir = shutil.copytree(gaitstr_run, tmp_path / "run")
    file = workdir / "checkpoints/4/_CHECKPOINT_METADATA"
    content = json.loads(file.read_text())
    metadata = content["custom_metadata"]
    metadata["format_version"] = 1
    del metadata["config"]["optimizer"]["schedule"]
    for part in ("config", "model"):
        del metadata[part]["model"]["gaitstr"]["offset_scale"]
    file.write_text(json.dumps(content))
    for steps, flags in ((5, []), (6, []), (7, ["--config.model.gaitstr.offset_scale=1"])):
        train(workdir, f"--config.train.steps={steps}", *flags, config="gaitstr_demo")
        for model in (
            open_model(workdir).architecture.model,
            json.loads((workdir / "config.json").read_text())["model"],
        ):
            assert model["gaitstr"]["offset_scale"] == 1
