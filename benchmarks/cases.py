"""What is timed, and at which size."""

import dataclasses
from typing import Any

from gaitjax import config as configs


@dataclasses.dataclass(frozen=True)
class Case:
    work: str  # Names a function in `model_work` or `host_work`.
    config: str = ""
    overrides: dict[str, Any] = dataclasses.field(default_factory=dict)
    lengths: tuple[int, ...] = ()  # Of the sequences to embed or prepare.
    protocol: str = ""
    repeats: int = 3  # Timed calls in each process, after one that is timed as the first. 0 times that one.
    sides: tuple[str, ...] = ("ours", "baseline")

    def load_config(self) -> configs.Config:
        return configs.load(self.config, self.overrides)

    def halved(self) -> "Case | None":
        identities = self.load_config().data.identities // 2 if self.work == "step" else 0
        overrides = self.overrides | {"data.identities": identities}
        return dataclasses.replace(self, overrides=overrides) if identities >= 2 else None

    def __str__(self) -> str:
        size = f"{len(self.lengths):,} sequences, {sum(self.lengths):,} frames" if self.lengths else ""
        if self.work in ("step", "loop", "batches"):
            data = self.load_config().data
            size = f"{data.identities}×{data.sequences}×{data.frames}"
        changes = [f"{key}={value}" for key, value in self.overrides.items() if not key.startswith("data.")]
        return " ".join(filter(None, [self.work, self.config, *changes, self.protocol, size]))


def batch(identities: int, sequences: int, frames: int = 30) -> dict[str, int]:
    return {"data.identities": identities, "data.sequences": sequences, "data.frames": frames}


def mixed(count: int, shortest: int, longest: int) -> tuple[int, ...]:
    """Lengths spread evenly on a log scale, in no order."""
    return tuple(round(shortest * (longest / shortest) ** (index * 0.618034 % 1)) for index in range(count))


MSG3D = {"model.gaitstr.encoder": "msg3d"}
OTHER_MODELS = [
    ("origins_casiab", {}),
    ("origins_ccpg", {}),
    ("origins_grew", {}),
    ("gaitbase_gait3d", {}),
    ("gaitgl_casiab", {}),
    ("gaitref_casiab", MSG3D),
]
TUNED_TOO = ("ours", "baseline", "tuned")

SUITES = {
    "cpu": [
        Case("step", "origins_gait3d", batch(2, 1)),
        Case("step", "deepgaitv2_gait3d", batch(2, 1)),
        Case("step", "gaitstr_casiab", batch(2, 2)),
        Case("embed", "origins_gait3d", lengths=(90,)),
        Case("embed", "gaitstr_casiab", lengths=(90,)),
        Case("embed_command", "origins_gait3d", lengths=mixed(16, 40, 120), repeats=1),
    ],
    "host": [
        Case("batches", "deepgaitv2_gait3d", repeats=20),
        Case("prepare", lengths=mixed(1000, 40, 120), repeats=0),
        Case("score", protocol="gait3d"),
        Case("score", protocol="grew", repeats=0),
        Case("help"),
        Case("config_error"),
    ],
    "wide": [
        *(Case("step", name, batch(2, 1) | changes, repeats=2) for name, changes in OTHER_MODELS),
        *(
            Case("embed", name, changes, lengths, repeats=repeats)
            for name, changes in [("origins_gait3d", {}), *OTHER_MODELS]
            for lengths, repeats in (((1,), 5), ((47,), 2))
        ),
        *(Case("embed", name, lengths=(720,), repeats=1) for name in ("origins_gait3d", "gaitstr_casiab")),
    ],
    "gpu": [
        Case("step", "origins_gait3d", repeats=10, sides=TUNED_TOO),
        Case("step", "deepgaitv2_gait3d", repeats=10, sides=TUNED_TOO),
        Case("step", "gaitstr_casiab", repeats=10),
        Case("loop", "origins_gait3d", repeats=1),
        Case("embed_cold", "origins_gait3d", lengths=mixed(3000, 25, 400), repeats=0),
    ],
}
