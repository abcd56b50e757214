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
from gaitjax.config.loading import as_handed_over
from gaitjax.data.dataset import GENERATED

CONFIG_FILE = "config.json"


@dataclasses.dataclass(frozen=True)
class Job:
    name: str
    files: dict[str, bytes]  # The wheel, the resolved config and the user's plugins.
    flags: list[str]  # Of the training command.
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
            file, attribute = plugins.split(reference)
            stem = "plugin_" + re.sub(r"\W", "_", file.stem, flags=re.ASCII)
            if files.setdefault(f"{stem}.py", file.read_bytes()) != file.read_bytes():
                raise UserError(f"Two plugin files are named like {file.name}. Rename one.")
            return f"{stem}.py:{attribute}"

        settings = plugins.replaced(config.to_dict(), shipped)
        shared_disk = flags.target == "slurm"
        workdir = _reachable("--workdir", flags.workdir, shared_disk)
        if config.train.init_from:
            settings["train"]["init_from"] = _reachable(
                "train.init_from", config.train.init_from, shared_disk
            )
        if config.data.name in GENERATED and config.data.dir == default_data_dir():
            del settings["data"]["dir"]  # Each worker makes its own.
        else:
            settings["data"]["dir"] = _reachable("data.dir", config.data.dir, shared_disk)
        files[CONFIG_FILE] = as_handed_over(settings).encode()
        # Only milestones given as a flag bind a run that resumes.
        milestones = config.train.milestones
        chosen = [f"--config.train.milestones={','.join(map(str, milestones))}"] * milestones.chosen
        return cls(name, files, [f"--config={CONFIG_FILE}", f"--workdir={workdir}", *chosen], flags.dry_run)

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
        return shlex.join(["venv/bin/python", "-m", "gaitjax.main", *self.flags, *flags])

    def call(self, command: Sequence[str], stdin: str | None = None, check: bool = True) -> int:
        print(shlex.join(command) + (_here_document(stdin) if self.dry_run and stdin else ""), flush=True)
        if self.dry_run:
            return 0
        require_program(command[0])
        status = subprocess.run(command, input=stdin, text=True, check=False).returncode
        if status and check:
            raise UserError(f"{command[0]} failed with status {status}; its own message is above.")
        return status


def _here_document(text: str) -> str:
    """No line of the text, whatever the user named things, may be the one that ends it."""
    end = "END"
    while end in text:
        end += "_"
    return f" <<'{end}'\n{text}\n{end}"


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
