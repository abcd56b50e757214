"""The COCO-17 and OpenPose-18 skeletons, and the graphs derived from their edges."""

import dataclasses

import numpy as np


@dataclasses.dataclass(frozen=True)
class Skeleton:
    edges: tuple[tuple[int, int], ...]  # In the order of the bones. Bone (a, b) is joint b − joint a.
    centre: int

    def joint_links(self) -> np.ndarray:
        """[V, V]: 1 between neighbouring joints and on the diagonal."""
        return _linked(self._incidence().T)

    def bone_links(self) -> np.ndarray:
        """[B, B]: 1 between bones that share a joint and on the diagonal."""
        return _linked(self._incidence())

    def joint_adjacency(self) -> np.ndarray:
        """[3, V, V]: ST-GCN's spatial partition as GaitSTR computes it.

        Distance to the centre is known only up to one hop, so most links are equally far and fall into
        the second slice. The third holds the links that lead away from the centre.
        """
        links = self.joint_links()
        distance = np.where(links[self.centre] > 0, 1, np.inf)
        distance[self.centre] = 0
        outward = distance[:, None] < distance[None, :]
        itself = np.eye(len(links), dtype=bool)
        return np.stack([itself, ~itself & ~outward, outward]) * (links / links.sum(axis=0))

    def bone_adjacency(self) -> np.ndarray:
        """[1, B, B]: the uniform partition."""
        links = self.bone_links()
        return (links / links.sum(axis=0))[None]

    def _incidence(self) -> np.ndarray:
        """[B, V]."""
        return np.eye(np.max(self.edges) + 1)[np.array(self.edges)].sum(axis=1)


def _linked(incidence: np.ndarray) -> np.ndarray:
    return np.minimum(incidence @ incidence.T, 1)


COCO = Skeleton(
    ((0, 1), (0, 2), (1, 3), (2, 4), (3, 5), (4, 6), (5, 6), (5, 7), (7, 9), (6, 8), (8, 10), (5, 11),
     (6, 12), (11, 12), (11, 13), (13, 15), (12, 14), (14, 16)),
    centre=0,
)  # fmt: skip
OPENPOSE = Skeleton(
    ((4, 3), (3, 2), (7, 6), (6, 5), (13, 12), (12, 11), (10, 9), (9, 8), (11, 5), (8, 2), (5, 1), (2, 1),
     (0, 1), (15, 0), (14, 0), (17, 15), (16, 14)),
    centre=1,
)  # fmt: skip
BY_JOINT_COUNT = {17: COCO, 18: OPENPOSE}
_PAIRS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
COCO_NAMES = ("nose", *(f"{side}_{joint}" for joint in _PAIRS for side in ("left", "right")))
COCO_IN_OPENPOSE = [0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10]
