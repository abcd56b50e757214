"""What every launcher sends to its workers, and how it calls the vendor's program."""

import argparse
import dataclasses
import hashlib
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from gaitjax import config as configs
from gaitjax.commands.launch import wheel
from gaitjax.common import plugins, storage
from gaitjax.common.errors import UserError
from gaitjax.config.defaults import default_data_dir


@dataclasses.dataclass(frozen=True)
class Job:
    name: str
    files: dict[str, bytes]  # The wheel, the resolved config and the user's plugins.
    config_file: str
    workdir: str
    dry_run: bool

    @classmethod
    def of(cls, flags: argparse.Namespace) -> "Job":
        config = configs.load(flags.config, flags.overrides)
        name = flags.name or re.sub("[^a-z0-9]+", "-", f"gaitjax-{config.name.lower()}")[:40].rstrip("-")
        if not re.fullmatch("[a-z]([a-z0-9-]{0,38}[a-z0-9])?", name):
            raise UserError(
                f"--name {name!r} must be up to 40 lower-case letters, digits and hyphens, "
                "starting with a letter."
            )
        files = {wheel.NAME: wheel.build()}

        def shipped(reference: str) -> str:
            if not plugins.is_reference(reference):
                return reference
            file, attribute = plugins.split(reference)
            stem = "plugin_" + re.sub(r"\W", "_", file.stem, flags=re.ASCII)
            if files.setdefault(f"{stem}.py", file.read_bytes()) != file.read_bytes():
                raise UserError(f"Two plugin files are named like {file.name}. Rename one.")
            return f"{stem}.py:{attribute}"

        config.model.name = shipped(config.model.name)
        config.model.gaitstr.silhouette = shipped(config.model.gaitstr.silhouette)
        config.loss.extra = tuple(map(shipped, config.loss.extra))
        settings = config.to_dict()
        shared_disk = flags.target == "slurm"
        workdir = _reachable("--workdir", flags.workdir, shared_disk)
        if config.train.init_from:
            settings["train"]["init_from"] = _reachable(
                "train.init_from", config.train.init_from, shared_disk
            )
        if (config.data.name, config.data.dir) == ("synthetic", default_data_dir()):
            del settings["data"]["dir"]  # Each worker makes its own.
        else:
            settings["data"]["dir"] = _reachable("data.dir", config.data.dir, shared_disk)
        config_file = re.sub(r"\W", "_", config.name, flags=re.ASCII) + ".py"
        source = "from gaitjax.config.loading import restore\n\n\n"
        source += f"def get_config():\n    return restore({settings!r})\n"
        return cls(name, files | {config_file: source.encode()}, config_file, workdir, flags.dry_run)

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(sorted(self.files.items())).encode()).hexdigest()[:10]

    def write_files(self, folder: Path) -> None:
        for name, content in self.files.items() if not self.dry_run else ():
            storage.write(folder / name, content)

    def install_script(self, make_venv: str, extra: str) -> str:
        """For a shell in the folder of the job's files."""
        install = shlex.join(
            ["venv/bin/python", "-m", "pip", "install", "--quiet", f"./{wheel.NAME}[{extra}]"]
        )
        return f"{{ test -e installed || {{ {make_venv} && {install} && touch installed; }}; }}"

    def train_command(self, *flags: str) -> str:
        return shlex.join(
            [
                "venv/bin/python",
                "-m",
                "gaitjax.main",
                f"--config={self.config_file}",
                f"--workdir={self.workdir}",
                *flags,
            ]
        )

    def call(self, command: Sequence[str], stdin: str | None = None, check: bool = True) -> int:
        print(shlex.join(command) + (f" <<'END'\n{stdin}\nEND" if self.dry_run and stdin else ""), flush=True)
        if self.dry_run:
            return 0
        require_program(command[0])
        status = subprocess.run(command, input=stdin, text=True, check=False).returncode
        if status and check:
            raise UserError(f"{command[0]} failed with status {status}; its own message is above.")
        return status


def make_venv(python: str) -> str:
    return shlex.join([python, "-m", "venv", "venv"])


def require_program(name: str) -> None:
    if shutil.which(name) is None:
        raise UserError(f"{name} is not on the PATH. Install it, or pass --dry_run to see the commands.")


def option(name: str, value: object) -> list[str]:
    return [] if value is None else [f"--{name}={value}"]


def _reachable(what: str, location: str, shared_disk: bool) -> str:
    if not shared_disk and not storage.is_remote(location):
        raise UserError(
            f"{what} must be a gs:// path, since the workers' disks are their own and do not last; "
            f"{location} is not."
        )
    return os.fspath(storage.path(location))
