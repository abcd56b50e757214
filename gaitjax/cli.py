"""The `gaitjax` command. It parses and prints; each command imports its work only once it runs."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gaitjax
from gaitjax import config as configs
from gaitjax.common.errors import UserError, exit_on_user_error
from gaitjax.config.defaults import default_data_dir
from gaitjax.config.loading import split_overrides
from gaitjax.runtime.huge_pages import restart_with_huge_pages

if TYPE_CHECKING:
    from gaitjax.inference.model import EmbeddedFolder, Model

Flags = argparse.Namespace


def prepare(flags: Flags) -> None:
    """Build a dataset from the owner's files, OpenGait's pickles or your own folder."""
    from gaitjax.data_builders.base import Options
    from gaitjax.runs.prepare import prepare

    options = Options(**{name: getattr(flags, name) for name in Options.__dataclass_fields__})
    print(prepare(flags.dataset, options, flags.data_dir, flags.name, flags.overwrite))


def inspect(flags: Flags) -> None:
    """Show a prepared dataset's counts and lengths, and write a page with a contact sheet."""
    from gaitjax.common import storage
    from gaitjax.report import dataset_report
    from gaitjax.runs import preflight

    text, page = dataset_report.inspect(preflight.open_dataset(flags.dataset, flags.data_dir))
    out = flags.out or f"{flags.dataset}.html"
    storage.write(out, page)
    print(f"{text}\nContact sheet: {out}")


def export(flags: Flags) -> None:
    """Write a run's weights as model.npz, and beside it as a StableHLO program."""
    from gaitjax.common import storage
    from gaitjax.inference import stablehlo
    from gaitjax.workdir import model_file

    model, out = model_file.read(flags.workdir, flags.step), storage.path(flags.out)
    if out.suffix == ".stablehlo":
        raise UserError("--out names the .npz file. The .stablehlo file is written beside it.")
    runnable = model.with_plugin(flags.plugin)
    model_file.write(out, model)
    storage.write(out.with_suffix(".stablehlo"), stablehlo.serialise(runnable))
    print(f"Wrote {out} and {out.with_suffix('.stablehlo')}")


def import_(flags: Flags) -> None:
    """Turn an OpenGait, GaitRef or GaitSTR checkpoint into model.npz."""
    config = configs.load(flags.config, flags.overrides)
    from gaitjax.inference import opengait
    from gaitjax.workdir import model_file

    model = opengait.import_checkpoint(flags.checkpoint, config)
    model_file.write(flags.out, model)
    print(f"Wrote {flags.out}: {config.name} with {model.architecture.classes:,} classes.")


def embed(flags: Flags) -> None:
    """Embed every walk under a folder."""
    from gaitjax.evaluation import embeddings_file

    found = _embed_folder(_load(flags), flags.folder, flags.poses, flags.pattern, flags)
    embeddings_file.write(flags.out, found.embeddings, found.labels)
    print(f"Wrote {flags.out}: {len(found.labels):,} embeddings of shape {found.embeddings.shape[1:]}.")


def match(flags: Flags) -> None:
    """List the nearest gallery walks of each probe."""
    from gaitjax.report.tables import as_text

    if flags.top < 1:
        raise UserError(f"--top must be at least 1, not {flags.top}.")
    model = _load(flags)
    if model.needs_poses and not (flags.gallery_poses and flags.probe_poses):
        raise UserError(
            "This model reads poses too. Name their folders with --gallery_poses and --probe_poses."
        )
    gallery = _embed_folder(model, flags.gallery, flags.gallery_poses, flags.pattern, flags)
    probes = _embed_folder(
        model, flags.probes, flags.probe_poses, flags.probe_pattern or flags.pattern, flags
    )
    rows = [["probe", "rank", "gallery", "distance"]]
    for probe, *matches in zip(
        probes.labels, *model.nearest(probes.embeddings, gallery.embeddings, flags.top), strict=True
    ):
        for rank, (index, distance) in enumerate(zip(*matches, strict=True), start=1):
            rows.append([str(probe), str(rank), str(gallery.labels[index]), f"{distance:.4f}"])
    print(as_text(rows))


def score(flags: Flags) -> None:
    """Score anybody's embeddings by a benchmark's protocol."""
    from gaitjax.evaluation import embeddings_file
    from gaitjax.report import tables

    results = embeddings_file.score_file(
        flags.embeddings, flags.protocol, flags.partition, flags.gallery, flags.out
    )
    print(tables.results_text(results))


def report(flags: Flags) -> None:
    """Rebuild a run's report.html, or compare several runs in one."""
    from gaitjax.common import storage
    from gaitjax.report import run_report
    from gaitjax.report.tables import as_text

    folders = [storage.path(workdir) for workdir in flags.workdirs]
    out = storage.path(
        flags.out or (folders[0] / run_report.FILE if len(folders) == 1 else "comparison.html")
    )
    for heading, cells, _ in run_report.comparisons(run_report.write(folders, out)):
        print(f"{heading}\n{as_text(cells)}")
    print(f"Report: {out}")


def sweep(flags: Flags) -> None:
    """Train the rows of one of the papers' ablation tables, and compare them."""
    from gaitjax.runs.sweep import sweep

    print(sweep(flags.config, flags.overrides, flags.table, flags.rows, flags.seeds, flags.workdir))


def plan(flags: Flags) -> None:
    """Print a config's parameters, FLOPs and memory, without data or an accelerator."""
    config = configs.load(flags.config, flags.overrides)
    import jax

    from gaitjax.runs.plan import plan

    jax.config.update("jax_platforms", "cpu")  # Leave any accelerator to the run that is using it.
    print(plan(config, flags.devices, flags.classes, flags.gpu_spec))


def launch(flags: Flags) -> None:
    """Start a run on a TPU VM slice, on TPUs in GKE, or under Slurm."""
    from gaitjax.commands.launch import launch

    launch(flags)


def _load(flags: Flags) -> "Model":
    from gaitjax.runtime import devices

    devices.enable_compilation_cache()
    return gaitjax.load(flags.model, plugin=flags.plugin, precision=flags.precision)


def _embed_folder(
    model: "Model", folder: Path, poses: Path | None, pattern: str | None, flags: Flags
) -> "EmbeddedFolder":
    from gaitjax.data.notes import summarise

    found = model.embed_folder(folder, poses, pattern, clean=not flags.no_clean)
    for line in summarise(found.notes):
        print(line, file=sys.stderr)
    return found


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(dict.fromkeys(map(int, _names(text))))


def _folder(text: str) -> Path:
    if "://" in text:
        raise argparse.ArgumentTypeError(f"{text} must be local: copy it here, or mount the bucket")
    return Path(text).expanduser()


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        "gaitjax",
        description="Gait recognition in JAX. To train, run: python -m gaitjax.main --config=origins_demo",
    )
    root.add_argument("--version", action="version", version=f"gaitjax {gaitjax.__version__}")
    commands = root.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[Flags], None], under: Any = commands, name: str = "", text: str = "") -> Any:
        text = text or run.__doc__ or ""
        subparser = under.add_parser(
            name or run.__name__.rstrip("_"), help=text, description=text, allow_abbrev=False
        )
        subparser.set_defaults(run=run)
        return subparser.add_argument

    def takes_config(flag: Any) -> None:
        flag(
            "--config",
            required=True,
            help="a config file or built-in name; --config.KEY=VALUE overrides a key",
        )

    def takes_model(flag: Any) -> None:
        flag("model", help="a model.npz or a workdir")
        flag("--pattern", help=pattern_help)
        flag("--no_clean", action="store_true", help=clean_help)
        flag("--precision", default="auto", help="auto, float32 or bfloat16")
        flag("--plugin", metavar="FILE.py:NAME", help=plugin_help)

    pattern_help = "where the labels are in a path, such as {subject}/{view}_{type} (default: by depth)"
    clean_help = "align the masks as they are, without removing haze, specks and other people"
    plugin_help = "the code of a model that is defined outside gaitjax"
    data_dir = {
        "default": default_data_dir(),
        "help": "a local or gs:// folder of prepared datasets (default: %(default)s)",
    }

    flag = command(prepare)
    flag(
        "dataset",
        help="casia_b, ou_mvlp, gait3d, grew, ccpg, sustech1k, ccgr_mini, psymo, synthetic, "
        "folder or FILE.py:CLASS",
    )
    flag("--manual_dir", type=_folder, help="the extracted silhouettes")
    flag("--poses", type=_folder, help="the extracted poses, if they are elsewhere")
    flag("--partition", type=_folder, help="a JSON file with TRAIN_SET and TEST_SET")
    flag("--data_dir", **data_dir)
    flag("--name", help="the prepared dataset's name, which folder needs")
    flag("--pattern", help=f"folder: {pattern_help}")
    flag(
        "--train_subjects",
        type=int,
        help="folder, psymo, synthetic: how many subjects train (default: 60%%; synthetic: 48)",
    )
    flag("--test_subjects", type=int, help="synthetic: how many subjects test (default: 16)")
    flag(
        "--gallery",
        type=_names,
        metavar="TYPE,TYPE",
        help="folder: the gallery's types (default: each subject's first)",
    )
    flag(
        "--overwrite",
        action="store_true",
        help="replace a dataset that was prepared from other files or options",
    )

    flag("--no_clean", action="store_true", help=clean_help)

    flag = command(inspect)
    flag("dataset", help="a prepared dataset's name")
    flag("--data_dir", **data_dir)
    flag("--out", help="the page (default: DATASET.html)")

    flag = command(export)
    flag("workdir", help="a workdir, or a model.npz")
    flag("--out", required=True, help="the model.npz to write")
    flag("--step", type=int, help="a checkpoint's step (default: the newest)")
    flag("--plugin", metavar="FILE.py:NAME", help=plugin_help)

    flag = command(import_)
    flag("checkpoint", type=_folder, help="a .pt file")
    takes_config(flag)
    flag("--out", required=True, help="the model.npz to write")

    flag = command(embed)
    takes_model(flag)
    flag("folder", type=_folder, help="the silhouettes")
    flag("--poses", type=_folder, help="the poses, for a model that reads them")
    flag("--out", required=True, help="the embeddings.npz to write")

    flag = command(match)
    takes_model(flag)
    flag("--gallery", type=_folder, required=True, help="walks of known people")
    flag("--probes", type=_folder, required=True, help="walks to identify, or one folder of frames")
    flag("--gallery_poses", type=_folder, help="the gallery's poses, for a model that reads them")
    flag("--probe_poses", type=_folder, help="the probes' poses")
    flag("--probe_pattern", help="the probes' pattern, if it is not --pattern")
    flag("--top", type=int, default=5, help="matches per probe (default: 5)")

    flag = command(score)
    flag("embeddings", help="an embeddings.npz")
    flag("--protocol", required=True, help="a dataset's name, or folder")
    flag("--partition", help="the partition file, which gait3d and ccgr_mini need")
    flag("--gallery", type=_names, default=(), metavar="TYPE,TYPE", help="folder: the gallery's types")
    flag("--out", help="the results.json to write")

    flag = command(report)
    flag("workdirs", nargs="+", metavar="WORKDIR")
    flag("--out", help="the page (default: WORKDIR/report.html, or comparison.html for several)")

    flag = command(sweep)
    takes_config(flag)
    flag("--table", required=True, help="origins_8, origins_9, or gaitstr_5 to gaitstr_9")
    flag("--rows", type=_names, default=(), metavar="ROW,ROW", help="only these rows")
    flag(
        "--seeds",
        type=_numbers,
        default=(),
        metavar="0,1,2",
        help="a run for each (default: the config's seed)",
    )
    flag("--workdir", help="the folder of all the runs (default: runs/CONFIG-sweep)")

    flag = command(plan)
    takes_config(flag)
    flag("--devices", type=int, default=1, help="how many accelerators (default: 1)")
    flag("--classes", type=int, help="the number of training subjects, for a dataset of your own")
    flag(
        "--gpu_spec",
        metavar="FILE",
        help="XLA's description of a GPU, to compile for it instead of estimating memory",
    )

    launching = commands.add_parser("launch", help=launch.__doc__, description=launch.__doc__)
    targets = launching.add_subparsers(required=True, dest="target")

    def target(name: str, text: str) -> Any:
        flag = command(launch, targets, name, text)
        takes_config(flag)
        flag("--workdir", required=True, help="a folder that outlives the workers")
        flag("--name", help="the job's name (default: from the config's)")
        flag("--dry_run", action="store_true", help="print what would be run, and run nothing")
        return flag

    flag = target(
        "tpu", "Run on every worker of a TPU VM slice, and make the slice again after a preemption."
    )
    flag("--zone", required=True)
    flag("--project")
    flag("--accelerator_type", required=True, help="such as v5litepod-16")
    flag("--runtime_version", required=True, help="such as v2-alpha-tpuv5-lite")
    flag("--spot", action="store_true", help="ask for Spot capacity when making the slice")
    flag("--python", help="a Python of 3.11 or later on the workers (default: fetch one with uv)")
    flag("--restarts", type=int, default=20, help="how many preemptions to outlive (default: 20)")

    flag = target("gke", "Submit a JobSet to the cluster that kubectl points at.")
    flag("--accelerator", required=True, help="the node label's value, such as tpu-v5-lite-podslice")
    flag("--topology", required=True, help="such as 4x4")
    flag("--chips_per_host", type=int, default=4)
    flag("--namespace")
    flag("--service_account", help="a Kubernetes service account that can reach the bucket")
    flag("--spot", action="store_true", help="run on Spot nodes")
    flag("--image", default="python:3.12", help="an image with Python 3.11 or later")
    flag("--restarts", type=int, default=20, help="how many preemptions to outlive (default: 20)")

    flag = target("slurm", "Submit a job with one task for each GPU, which is requeued after a preemption.")
    flag("--nodes", type=int, default=1)
    flag("--gpus_per_node", type=int, default=8)
    flag("--cpus_per_task", type=int, default=8)
    flag("--time", default="24:00:00", help="the limit of one attempt")
    flag("--partition")
    flag("--account")
    flag("--python", default="python3", help="a Python of 3.11 or later on the nodes")
    flag("--extra", default="cuda", choices=("cuda", "cuda12"), help="which JAX to install")
    return root


def _require_new_output(flags: Flags) -> None:
    out = getattr(flags, "out", None)
    for name in ("model", "embeddings", "checkpoint", "partition"):
        if out and (source := getattr(flags, name, None)) and Path(source).resolve() == Path(out).resolve():
            raise UserError(f"--out would replace {source}, which this command reads. Choose another name.")


def run(arguments: Sequence[str]) -> None:
    overrides, others = split_overrides(arguments)
    flags = parser().parse_args(others, argparse.Namespace(overrides=overrides))
    if overrides and "config" not in flags:
        raise UserError(f"--config.{next(iter(overrides))} belongs to a command that takes --config.")
    _require_new_output(flags)
    flags.run(flags)


def main() -> None:
    if sys.argv[1:2] in (["embed"], ["match"]):
        restart_with_huge_pages()
    with exit_on_user_error():
        run(sys.argv[1:])


if __name__ == "__main__":
    main()
