"""Reading a PyTorch checkpoint, and telling what a file or a checkpoint is when it is not one of ours."""

import contextlib
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from gaitjax.common.errors import UserError, some

Entries = dict[str, np.ndarray]

# What a file is, by its first bytes.
_IMPOSTORS = {
    rb"version https://git-lfs": "a Git LFS pointer, not the checkpoint itself. "
    "Run `git lfs install` and `git lfs pull` in its repository, or download the file from its page",
    rb"(\.\./)*\.?(git)?/annex/objects/": "a git-annex pointer, not the checkpoint. Run `git annex get`",
    rb"(?i)\s*<(!doctype|html|head|\?xml)": "a web page, not a checkpoint. "
    "The download gave a sign-in or error page, so fetch the file with a browser",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!|BZh|\xfd7zXZ|(?s:.{257})ustar\x00": "an archive. Extract it first",
    rb'(?s).{8}\{"': "a safetensors file. Load it and save its tensors with torch.save",
    rb"\x89HDF": "an HDF5 file, not a PyTorch checkpoint",
    rb"\x93NUMPY": "a NumPy array, not a PyTorch checkpoint",
    rb"[\t\r\n -~]+\Z": "a text file, not a checkpoint. Name the .pt file",
    rb"\Z": "empty. Download it again",
}
# A key that only this architecture has. The first that matches names it.
_OTHERS = {
    r"set_block1\.|set_layer1\.": "GaitSet",
    r"TFA\.": "GaitPart",
    r"sil_stage_0\.": "GLN",
    r"map_layer0\.": "SkeletonGait++",
    r"part1_layer0\.": "MultiGait++",
    r"GLConvA0\.\d\.|conv3d\.2\.": "the deeper GaitGL of OU-MVLP and GREW",
    r"transformer\.": "SwinGait",
    r"ResGCN\.": "GaitGraph",
    r"backbone\.\d+\.st\.": "GaitTR",
    r"st_gcn_networks_lowSemantic\.": "MSGG",
    r"gcn_(fine|coarse)\.": "ParsingGait",
    r"Mask_Branch\.": "BigGait or BiggerGait",
    r"sa1\.": "LidarGait++",
    r"flow_self\.": "DenoisingGait",
    r"projector\.|teacher_backbone\.": "GaitSSB or FoundationGait",
    r"fc3\.": "SMPLGait",
    r"Backbone\.forward_block\.feature\.": "OpenGait's baseline with the plain backbone",
}
_OURS = r"layer0\.forward_block\.|Backbone\.forward_block\.(conv1|layer1)\.|GLConvA0\."


def read_checkpoint(path: Path) -> tuple[Entries, int | None, list[Entries]]:
    """The tensors, the iteration and each parameter's optimiser state, without running the file's code."""
    if not path.is_file():
        raise UserError(
            f"{path} is a folder. Name the .pt file in it." if path.is_dir() else f"{path} does not exist."
        )
    if what := _impostor(path):
        raise UserError(f"{path} is {what}.")
    try:
        import torch
    except ImportError:
        raise UserError("Reading a .pt file needs PyTorch. Install it with `pip install torch`.") from None
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # PyTorch has no one type for a damaged or refused file.
        if refused := re.search(r"GLOBAL (\S+)", str(error)):
            raise UserError(
                f"{path} holds more than tensors and plain values ({refused[1]}), and loading it could run "
                "code. Save its `model` entry alone with torch.save."
            ) from error
        raise UserError(
            f"{path} is damaged or cut short, or is not a PyTorch checkpoint ({type(error).__name__}). "
            "Download it again."
        ) from error
    tensors = checkpoint.get("model", checkpoint) if isinstance(checkpoint, dict) else None
    if not isinstance(tensors, dict) or not all(torch.is_tensor(value) for value in tensors.values()):
        raise UserError(f"{path} holds no `model` dictionary of tensors.")
    entries = {key.removeprefix("module."): value.detach().float().numpy() for key, value in tensors.items()}
    iteration = checkpoint.get("iteration")
    moments = []
    with contextlib.suppress(KeyError, TypeError, AttributeError):  # The weights alone are a checkpoint too.
        state, groups = (checkpoint["optimizer"][key] for key in ("state", "param_groups"))
        moments = [
            {
                name: torch.as_tensor(value).float().numpy()
                for name, value in state.get(index, {}).items()
                if value is not None
            }
            for group in groups
            for index in group["params"]
        ]
    return entries, iteration if isinstance(iteration, int) else None, moments


def other_architecture(keys: Iterable[str]) -> str | None:
    """The name of a checkpoint's architecture if gaitjax lacks it, or None if gaitjax has it."""
    keys = list(keys)
    for pattern, name in _OTHERS.items():
        if any(re.match(pattern, key) for key in keys):
            return name
    if any(re.match(_OURS, key) for key in keys):
        return None
    modules = sorted({key.split(".")[0] for key in keys})
    return f"an unknown architecture (its modules: {some(modules, 4) or 'none'})"


def _impostor(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(512)
    if start.startswith(b"PK") and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
        if any(member.endswith("data.pkl") for member in members):
            return None
        if all(member.endswith(".npy") for member in members):
            return "a NumPy .npz file, not a PyTorch checkpoint. A gaitjax model needs no importing"
        return "a zip archive. Extract the .pt file from it first"
    return next((what for pattern, what in _IMPOSTORS.items() if re.match(pattern, start)), None)
