"""Synthetic walkers: articulated 3-D figures whose proportions and gait belong to the identity.

Lengths are in metres, along x forwards, y up and z to the walker's left.
"""

import dataclasses

import cv2
import numpy as np

from gaitjax.data.align import align, stack
from gaitjax.data.walk import Labels, Note, Walk

TYPES = (*(f"nm-0{run}" for run in range(1, 7)), "bg-01", "bg-02", "cl-01", "cl-02")
VIEWS = ("018", "054", "090", "144")  # Degrees between the walking direction and the camera.
HEIGHT, WIDTH, PIXELS_PER_METRE = 128, 112, 56

# The range that each trait is drawn from, once per identity. Angles are in radians.
TRAITS = {
    "thigh": (0.36, 0.52),
    "shank": (0.34, 0.50),
    "trunk": (0.44, 0.62),
    "neck": (0.02, 0.12),
    "head": (0.08, 0.13),
    "arm": (0.24, 0.36),
    "shoulders": (0.14, 0.23),
    "hips": (0.07, 0.12),
    "chest": (0.08, 0.15),
    "belly": (0.07, 0.17),
    "arm_girth": (0.03, 0.06),
    "leg_girth": (0.05, 0.10),
    "lean": (-0.05, 0.16),
    "stride": (0.25, 0.50),
    "knee_bend": (0.5, 1.2),
    "arm_swing": (0.10, 0.60),
    "elbow_bend": (0.1, 0.8),
    "arm_spread": (0.02, 0.22),
    "period": (10.0, 15.0),  # Frames per stride.
}

Blob = tuple[np.ndarray, tuple[float, float, float]]  # An ellipsoid's centre [T, 3] and radii.


@dataclasses.dataclass(frozen=True, slots=True)
class WalkerSource:
    labels: Labels

    def stamp(self) -> str:
        return str(self.labels)

    def read(self, notes: list[Note]) -> Walk:
        subject, kind, view = int(self.labels.subject), TYPES.index(self.labels.type), int(self.labels.view)
        traits = draw_traits(np.random.default_rng([subject]))
        rng = np.random.default_rng([subject, kind + 1, view + 1])
        masks, clean = film(traits, self.labels.type[:2], view, (20, 24), rng)
        frames = np.arange(len(masks), dtype=np.int32)
        silhouettes = stack(frame for mask in masks if (frame := align(mask)) is not None)
        # A detector is a little off on every joint, and now and then far off with less confidence.
        slipped = rng.random((*clean.shape[:2], 1)) < 0.04
        detected = clean + rng.normal(size=clean.shape) * np.where(slipped, 5.0, 0.8)
        confidence = np.where(slipped, 0.4, 0.9)
        poses = np.concatenate([detected, confidence], axis=-1, dtype=np.float32)
        truth = np.concatenate([clean, np.ones_like(confidence)], axis=-1, dtype=np.float32)
        return Walk(silhouettes, frames, poses, frames, truth)


def draw_traits(rng: np.random.Generator) -> dict[str, float]:
    return {name: rng.uniform(*bounds) for name, bounds in TRAITS.items()}


def film(
    traits: dict[str, float], clothes: str, view: float, lengths: tuple[int, int], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """One walk, of a length in that range: uint8 masks [T, H, W] and the true joints [T, 17, 2]."""
    traits = dict(traits)
    for name in ("stride", "arm_swing", "period"):  # Nobody walks the same way twice.
        traits[name] *= rng.uniform(0.94, 1.06)
    frames = np.arange(rng.integers(lengths[0], lengths[1] + 1), dtype=np.int32)
    body = _pose(traits, rng.uniform(0, 2 * np.pi) + 2 * np.pi * frames / traits["period"])
    camera = _camera(np.radians(view + rng.uniform(-4, 4)), elevation=rng.uniform(0.02, 0.12))
    masks = _render(_limbs(body, traits, clothes, rng), camera, len(frames), rng)
    return masks, _project(_coco_joints(body, traits), camera)


def _down(length: float, forward: np.ndarray, sideways: float = 0.0) -> np.ndarray:
    """[T, 3]: a limb that hangs down, swung forwards and sideways."""
    return length * np.stack([np.sin(forward), -np.cos(forward), np.full_like(forward, sideways)], axis=-1)


def _pose(traits: dict[str, float], phase: np.ndarray) -> dict[str, np.ndarray]:
    """Each landmark's path [T, 3], on a treadmill."""
    lean = np.full_like(phase, -traits["lean"])
    body = {"pelvis": np.zeros((len(phase), 3))}
    body["neck"] = -_down(traits["trunk"], lean)
    body["head"] = body["neck"] - _down(traits["neck"] + traits["head"], 2 * lean)
    for side, sign, cycle in (("left", 1, phase), ("right", -1, phase + np.pi)):
        thigh = traits["stride"] * np.sin(cycle) + 0.08
        shank = thigh - 0.1 - traits["knee_bend"] * np.maximum(np.cos(cycle + 0.6), 0) ** 2
        swing = -traits["arm_swing"] * np.sin(cycle)
        hip = body["pelvis"] + [0, 0, sign * traits["hips"]]
        knee = hip + _down(traits["thigh"], thigh)
        ankle = knee + _down(traits["shank"], shank)
        toe = ankle + _down(0.15, 0.6 * shank + 1.35)
        shoulder = body["neck"] + [0, -0.04, sign * traits["shoulders"]]
        elbow = shoulder + _down(traits["arm"], swing, sign * traits["arm_spread"])
        wrist = elbow + _down(
            traits["arm"], 1.3 * swing + traits["elbow_bend"], sign * traits["arm_spread"] / 2
        )
        limbs = {
            "hip": hip,
            "knee": knee,
            "ankle": ankle,
            "toe": toe,
            "shoulder": shoulder,
            "elbow": elbow,
            "wrist": wrist,
        }
        body |= {f"{side}_{name}": path for name, path in limbs.items()}
    ground = np.minimum(body["left_ankle"], body["right_ankle"]) * [0, 1, 0]
    return {name: path - ground for name, path in body.items()}


def _coco_joints(body: dict[str, np.ndarray], traits: dict[str, float]) -> np.ndarray:
    """[T, 17, 3]."""
    face = [(0.9, -0.1, 0), (0.75, 0.2, 0.35), (0.75, 0.2, -0.35), (0, 0.05, 0.8), (0, 0.05, -0.8)]
    joints = [body["head"] + traits["head"] * np.array(offset) for offset in face]
    for name in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle"):
        joints += [body[f"left_{name}"], body[f"right_{name}"]]
    return np.stack(joints, axis=1)


def _limbs(
    body: dict[str, np.ndarray], traits: dict[str, float], condition: str, rng: np.random.Generator
) -> list[tuple[Blob, Blob]]:
    """The figure as the convex hulls of pairs of ellipsoids."""

    def ball(name: str, radius: float) -> Blob:
        return body[name], (radius, radius, radius)

    coat = rng.uniform(0.015, 0.035) if condition == "cl" else 0.0
    arm, leg, head = traits["arm_girth"] + coat / 2, traits["leg_girth"], traits["head"]
    chest: Blob = body["neck"] - [0, 0.1, 0], (traits["chest"] + coat, 0.11, traits["shoulders"] + coat)
    belly: Blob = body["pelvis"] + [0, 0.08, 0], (traits["belly"] + coat, 0.14, traits["hips"] + leg + coat)
    skull: Blob = body["head"], (0.9 * head, head, 0.8 * head)
    limbs = [(chest, belly), (ball("neck", 0.045), ball("head", 0.045)), (skull, skull)]
    for side in ("left", "right"):
        for start, end, radii in (
            ("hip", "knee", (leg, 0.72 * leg)),
            ("knee", "ankle", (0.72 * leg, 0.5 * leg)),
            ("ankle", "toe", (0.045, 0.03)),
            ("shoulder", "elbow", (arm, 0.85 * arm)),
            ("elbow", "wrist", (0.85 * arm, 0.7 * arm)),
        ):
            limbs.append((ball(f"{side}_{start}", radii[0]), ball(f"{side}_{end}", radii[1])))
    if condition == "cl":
        limbs.append(
            (belly, (body["pelvis"] - [0, rng.uniform(0.05, 0.2), 0], (belly[1][0], 0.03, belly[1][2])))
        )
    if condition == "bg":
        size = rng.uniform(0.08, 0.12)
        on_back = rng.random() < 0.5
        top = chest[0] - [traits["chest"] + 0.03, 0.05, 0] if on_back else body["right_wrist"] - [0, 0.1, 0]
        bag = (size, 0.05, 0.13 if on_back else 0.05)
        limbs.append(((top, bag), (top - [0, 2 * size, 0], bag)))
    return limbs


def _camera(azimuth: float, elevation: float) -> np.ndarray:
    """[3, 2]: metres to pixels, orthographic."""
    right = [-np.sin(azimuth), 0, np.cos(azimuth)]
    down = [np.sin(elevation) * np.cos(azimuth), -np.cos(elevation), np.sin(elevation) * np.sin(azimuth)]
    return PIXELS_PER_METRE * np.transpose([right, down])


def _project(points: np.ndarray, camera: np.ndarray) -> np.ndarray:
    return points @ camera + [WIDTH / 2, HEIGHT - 10]


def _render(
    limbs: list[tuple[Blob, Blob]], camera: np.ndarray, frames: int, rng: np.random.Generator
) -> np.ndarray:
    """uint8 [T, H, W], with edges as ragged as a segmenter's."""
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    masks = np.zeros((frames, HEIGHT, WIDTH), np.uint8)
    for limb in limbs:
        rings = [
            _project(centre, camera)[:, None] + circle * np.linalg.norm(camera.T * radii, axis=1)
            for centre, radii in limb
        ]
        outlines = np.rint(16 * np.concatenate(rings, axis=1)).astype(np.int32)
        for mask, outline in zip(masks, outlines, strict=True):
            cv2.fillConvexPoly(mask, cv2.convexHull(outline), 255, shift=4)
    thresholds = rng.integers(30, 226, (frames, HEIGHT // 8, WIDTH // 8), np.uint8)
    for mask, threshold in zip(masks, thresholds, strict=True):
        cv2.compare(cv2.blur(mask, (3, 3)), cv2.resize(threshold, (WIDTH, HEIGHT)), cv2.CMP_GT, mask)
    return masks
