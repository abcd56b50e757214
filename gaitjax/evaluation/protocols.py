"""Each benchmark's protocol, as data: which sequences are compared, and which figures come of it."""

import collections
import dataclasses
import re
from collections.abc import Sequence
from typing import Any

from gaitjax.common.errors import UserError, some
from gaitjax.data.names import canonical, natural_key
from gaitjax.data.walk import Labels


@dataclasses.dataclass(frozen=True)
class Select:
    """Sequences whose whole type matches `types` and, if `names` is given, that are in it or `outside` it."""

    types: str = ".*"
    names: frozenset[str] | None = None  # subject-type-view
    outside: bool = False

    def rows(self, labels: Sequence[Labels]) -> list[int]:
        types = {kind for kind in {item.type for item in labels} if re.fullmatch(self.types, kind, re.DOTALL)}
        return [
            row
            for row, item in enumerate(labels)
            if item.type in types and (self.names is None or ("-".join(item) in self.names) != self.outside)
        ]


@dataclasses.dataclass(frozen=True)
class Condition:
    key: str  # Its figures are `key/rank1` and so on.
    probes: Select
    gallery: Select
    across_views: bool  # The view matrix without identical views, or else retrieval from the whole gallery.
    ranks: tuple[int, ...] = (1,)  # Those that a table shows.
    precision: bool = False  # Also mAP and mINP.
    skip_unmatched: bool = False  # Leave out probes with no match in the gallery, instead of counting a miss.
    exclude_own_view: bool = False
    headline: bool = True  # Whether it enters the overall `rank1`.
    optional: bool = False  # Whether a dataset without such probes is still whole.
    least_views: int = 0  # Of a benchmark whose view matrix is full.

    @property
    def name(self) -> str:
        return self.key or "overall"

    def metric(self, figure: str) -> str:
        return f"{self.key}/{figure}" if self.key else figure


@dataclasses.dataclass(frozen=True)
class Protocol:
    name: str
    conditions: tuple[Condition, ...]
    view_of: str = ".*"  # The part of a view's name that tells cameras apart.
    submission: tuple[Select, Select] | None = None  # Unlabelled probes and their gallery.
    caveat: str = ""

    def cameras(self, labels: Sequence[Labels]) -> list[str]:
        """Each walk's camera. Spellings such as `side` and `Side`, or `90` and `090`, are one camera."""
        spelling: dict[str, str] = {}
        camera = {}
        for view, _ in collections.Counter(item.view for item in labels).most_common():
            name = re.findall(self.view_of, view, re.DOTALL)[0]
            camera[view] = spelling.setdefault(canonical(name), name)
        return [camera[item.view] for item in labels]


def _views(key: str, probes: str, gallery: str, **options: Any) -> Condition:
    return Condition(key, Select(probes), Select(gallery), across_views=True, **options)


def _retrieval(key: str, probes: Select, gallery: Select, **options: Any) -> Condition:
    usual: dict[str, Any] = {"ranks": (1, 5, 10), "precision": True, "skip_unmatched": True}
    return Condition(key, probes, gallery, across_views=False, **usual | options)


_CASIA_B = tuple(
    _views(key, probes, "nm-0[1-4]", least_views=11)
    for key, probes in {"nm": "nm-0[56]", "bg": "bg-0[12]", "cl": "cl-0[12]"}.items()
)
_CCPG = {
    "cl": ("U0_D0|U0_D0_BG", "U1_D1|U2_D2|U3_D3"),
    "up": ("U3_D3", "U0_D3"),
    "dn": ("U1_D0", "U1_D1"),
    "bg": ("U0_D0_BG", "U0_D0"),
}
_SUSTECH1K = {
    "normal": "01-nm",
    "bag": "bg",
    "clothing": "cl",
    "carrying": "cr",
    "umbrella": "ub",
    "uniform": "uf",
    "occlusion": "oc",
    "night": "nt",
}
_PSYMO = ("nm", "bg", "cl", "ph", "txt", "wsf", "wss")

FIXED = {
    protocol.name: protocol
    for protocol in (
        Protocol("casia_b", _CASIA_B),
        Protocol("synthetic", _CASIA_B),
        # Each walk is a probe against all the others. A subject has no two walks from one view.
        Protocol("synthetic_wild", (_retrieval("", Select(), Select(), exclude_own_view=True),)),
        Protocol(
            "ou_mvlp",
            (
                _views("nm", "00", "01", least_views=14),
                _views("nm_matched", "00", "01", skip_unmatched=True, headline=False),
            ),
        ),
        Protocol(
            "ccpg",
            (
                *(_views(f"gait/{key}", *types) for key, types in _CCPG.items()),
                *(
                    _retrieval(
                        f"reid/{key}", *map(Select, types), ranks=(1,), exclude_own_view=True, headline=False
                    )
                    for key, types in _CCPG.items()
                ),
            ),
            view_of="[^_]*",
        ),
        Protocol(
            "sustech1k",
            (
                *(_views(key, f".*{tag}.*", ".*00-nm.*", headline=False) for key, tag in _SUSTECH1K.items()),
                _views("overall", ".*0[1-4].*", ".*00-nm.*", ranks=(1, 5)),
            ),
        ),
        Protocol(
            "grew",
            (Condition("local", Select("02"), Select("01"), across_views=False, ranks=(1, 5, 10, 20)),),
            submission=(Select("03"), Select("0[12]")),
        ),
        Protocol(
            "psymo",
            (
                *(
                    _views(kind, f"(?!nm_0){kind}_.*", "nm_0", headline=False, optional=True)
                    for kind in _PSYMO
                ),
                _views("overall", "(?!nm_0).*", "nm_0"),
            ),
            caveat="This is gaitjax's protocol for PsyMo, not its owner's.",
        ),
    )
}
LISTED = {"gait3d": "probe_set", "ccgr_mini": "gallery_set"}
NAMES = (*FIXED, *LISTED, "folder")


def build(description: dict[str, Any], labels: Sequence[Labels]) -> Protocol:
    """From what a prepared dataset stores: a `name`, and the lists that the protocol needs."""
    name = description["name"]
    if name != "folder" and (description.get("gallery") or description.get("scoring", "auto") != "auto"):
        raise UserError(f"Only the folder protocol takes a gallery or a way of scoring; {name} has its own.")
    if name in FIXED:
        return FIXED[name]
    if name == "folder":
        return _folder(labels, description.get("gallery", ()), description.get("scoring", "auto"))
    if name == "first_walk" and "gallery_set" in description:
        return _listed(name, "gallery_set", description)
    if name not in LISTED:
        raise UserError(f"There is no protocol {name!r}. Choose one of {', '.join(NAMES)}.")
    if LISTED[name] not in description:
        raise UserError(
            f"{name}'s protocol needs the {LISTED[name].upper()} list of its partition file. "
            "Pass --partition FILE."
        )
    return _listed(name, LISTED[name], description)


def for_validation(description: dict[str, Any], labels: Sequence[Labels]) -> dict[str, Any]:
    """The dataset's own protocol if held-out training subjects have walks for all of it.

    Otherwise each subject's first walk is the gallery, from which the others are retrieved.
    """
    if description["name"] not in LISTED:
        conditions = [condition for condition in build(description, labels).conditions if condition.headline]
        if all(condition.probes.rows(labels) and condition.gallery.rows(labels) for condition in conditions):
            return description
    first = {item.subject: "-".join(item) for item in reversed(labels)}
    return {"name": "first_walk", "gallery_set": list(first.values())}


def require_types(gallery: Sequence[str], labels: Sequence[Labels]) -> None:
    types = sorted({item.type for item in labels})
    if labels and (unknown := sorted(set(gallery) - set(types))):
        raise UserError(
            f"--gallery names {some(unknown)}, but the test subjects' types are {some(types, 12)}."
        )


def _folder(labels: Sequence[Labels], gallery_types: Sequence[str], scoring: str) -> Protocol:
    first: dict[str, str] = {}
    for item in sorted(labels, key=lambda item: natural_key(item.type)):
        first.setdefault(item.subject, item.type)
    in_gallery = [item.type in (gallery_types or [first[item.subject]]) for item in labels]
    names = frozenset("-".join(item) for item, chosen in zip(labels, in_gallery, strict=True) if chosen)
    across_views = _shares_cameras(labels) if scoring == "auto" else scoring == "matrix"

    def condition(key: str, types: str, **options: Any) -> Condition:
        sides = Select(types, names, outside=True), Select(names=names)
        return (
            Condition(key, *sides, across_views=True, **options)
            if across_views
            else _retrieval(key, *sides, **options)
        )

    # Types that differ only in a trailing number, such as bg-01 and bg-02, are also scored as a group.
    groups = sorted(
        {
            item.type.rstrip("0123456789-_")
            for item, chosen in zip(labels, in_gallery, strict=True)
            if not chosen
        }
    )
    by_group = [
        condition(group, re.escape(group) + "[0-9_-]*", ranks=(1,), precision=False, headline=False)
        for group in groups
        if group not in ("", "overall", "reference", "verification") and 1 < len(groups) <= 8
    ]
    return Protocol("folder", (condition("", ".*"), *by_group))


def _listed(name: str, key: str, description: dict[str, Any]) -> Protocol:
    listed = frozenset(description[key])
    inside, outside = Select(names=listed), Select(names=listed, outside=True)
    return Protocol(
        name, (_retrieval("", *((inside, outside) if key == "probe_set" else (outside, inside))),)
    )


def _shares_cameras(labels: Sequence[Labels]) -> bool:
    """Whether the views are cameras that saw most subjects, as a view matrix supposes."""
    seen = set(zip(Protocol("", ()).cameras(labels), (item.subject for item in labels), strict=True))
    subjects, counts = len({subject for _, subject in seen}), collections.Counter(view for view, _ in seen)
    rare = sorted(view for view, count in counts.items() if 2 * count <= subjects)
    common = sorted(counts.keys() - set(rare))
    if len(common) > 1 and rare:
        raise UserError(
            f"Most subjects have the views {some(common)}, but at most half have "
            f"{some(list(map(repr, rare)))}, which would distort a view matrix. If those are misspelt, "
            "rename them. Otherwise choose `retrieval`, which ignores views, or `matrix`, with "
            "--config.eval.scoring or the --scoring of `gaitjax score`."
        )
    return len(common) > 1
