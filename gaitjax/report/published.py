"""Figures as published in the Origins and GaitSTR papers, in percent. We have not reproduced them."""

_CASIA_B = ("nm/rank1", "bg/rank1", "cl/rank1", "rank1")
_CCPG_CONDITIONS = ("cl", "up", "dn", "bg")
_CCPG = (
    *(f"gait/{key}/rank1" for key in _CCPG_CONDITIONS),
    "rank1",
    *(f"reid/{key}/rank1" for key in _CCPG_CONDITIONS),
)
_SUSTECH1K_CONDITIONS = (
    "normal",
    "bag",
    "clothing",
    "carrying",
    "umbrella",
    "uniform",
    "occlusion",
    "night",
    "overall",
)
_SUSTECH1K = (*(f"{key}/rank1" for key in _SUSTECH1K_CONDITIONS), "overall/rank5")

_TABLES: dict[str, tuple[tuple[str, ...], dict[str, tuple[float | None, ...]]]] = {
    "casia_b": (
        _CASIA_B,
        {
            "Origins-T": (99.3, 97.4, 90.3, 95.7),
            "GaitSTR": (98.4, 96.2, 89.6, 94.7),
            "GaitRef": (98.1, 95.9, 88.0),
            "GaitMix": (97.7, 95.2, 85.8),
            "GaitGL": (97.3, 94.4, 83.5),
            "GaitBase": (97.6, 94.0, 77.4, 89.8),
            "DeepGaitV2": (None, None, None, 89.6),
        },
    ),
    "ou_mvlp": (("nm/rank1",), {"GaitSTR": (90.8,), "GaitBase": (90.6,)}),
    "gait3d": (
        ("rank1", "rank5", "map", "minp"),
        {
            "Origins-M": (75.8, 86.8, 67.0),
            "GaitSTR": (65.1, 81.3, 55.59, 36.84),
            "DeepGaitV2": (74.4, 88.0, 65.8),
            "GaitBase": (64.6,),
        },
    ),
    "grew": (
        ("server/rank1", "server/rank5", "server/rank10", "server/rank20"),
        {
            "Origins-L": (80.8, 89.6, 92.1),
            "GaitSTR": (64.0, 78.5, 83.2, 86.3),
            "DeepGaitV2": (77.7, 88.9, 91.8),
            "GaitBase": (60.1, 75.5, 80.4, 84.1),
        },
    ),
    "ccpg": (
        _CCPG,
        {
            "Origins-S": (84.3, 90.2, 86.4, 93.6, 88.6, 93.4, 97.6, 94.6, 97.6),
            "DeepGaitV2": (78.6, 84.8, 80.7, 89.2, 83.3, 90.5, 96.3, 91.4, 96.7),
            "GaitBase": (71.6, 75.0, 76.8, 78.6, 75.5, 88.5, 92.7, 93.4, 93.2),
        },
    ),
    "sustech1k": (
        _SUSTECH1K,
        {
            "Origins-S": (91.4, 88.1, 64.8, 86.0, 89.8, 88.9, 92.8, 29.6, 86.9, 94.2),
            "DeepGaitV2": (87.4, 84.1, 53.4, 81.3, 86.1, 84.8, 88.5, 28.8, 82.3, 92.5),
            "GaitBase": (81.5, 77.5, 49.6, 75.8, 75.5, 76.7, 81.4, 25.9, 76.1, 89.4),
        },
    ),
    "ccgr_mini": (
        ("rank1", "map", "minp"),
        {
            "Origins-M": (41.45, 38.31, 24.71),
            "DeepGaitV2": (39.37, 36.01, 16.77),
            "GaitBase": (26.99, 24.89, 9.72),
        },
    ),
}


def published(protocol: str) -> dict[str, dict[str, float]]:
    """Each method's figures, under the keys of `results.json`."""
    keys, rows = _TABLES.get(protocol, ((), {}))
    return {
        f"{method} (published)": {
            key: value for key, value in zip(keys, row, strict=False) if value is not None
        }
        for method, row in rows.items()
    }
