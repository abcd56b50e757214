"""Weights and sequences in, embeddings out: for evaluation, the command line and Python alike."""

import collections
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from gaitjax.common.errors import UserError, some
from gaitjax.common.trees import Variables, flatten
from gaitjax.data.inputs import side_cut
from gaitjax.data.pose import pose_clip
from gaitjax.models import Batch
from gaitjax.models.architecture import Architecture
from gaitjax.models.build import build, gathered
from gaitjax.models.heads import free_lunch_basis
from gaitjax.runtime import devices

FRAMES_PER_ACCELERATOR = 2048  # In one batch. One sequence already fills a CPU, so a CPU does not batch.


class Clip(NamedTuple):
    silhouettes: np.ndarray  # Aligned uint8 [S, size, size]
    poses: np.ndarray | None = None  # [T, V, 3]: x, y, confidence


def padded_length(frames: int, platform: str) -> int:
    """The next of a few lengths. Padding costs a CPU more than compiling, and an accelerator less."""
    power = 1 << (frames - 1).bit_length()
    if platform != "cpu":
        return 768 if 512 < frames <= 768 else max(32, power)
    step = max(1, power // 8)
    return -(-frames // step) * step


def inference_variables(architecture: Architecture, variables: Variables) -> Variables:
    if not architecture.model["head"]["free_lunch"]:
        return variables
    basis = free_lunch_basis(np.asarray(variables["params"]["head"]["classifier"]))
    return {**variables, "free_lunch": {"head": {"basis": basis}}}


def require_finite(variables: Variables) -> None:
    if broken := [name for name, value in flatten(variables).items() if not np.isfinite(value).all()]:
        raise UserError(
            f"The model has weights that are not finite, in {some(broken, 3)}. Use another checkpoint."
        )


def scaled(batch: Batch, dtype: DTypeLike) -> Batch:
    """Silhouettes travel as uint8."""
    return batch._replace(silhouettes=jax.tree.map(lambda x: (x / 255).astype(dtype), batch.silhouettes))


class Embedder:
    """Pads sequences to a few lengths, so that few programs are compiled, and masks the padding."""

    def __init__(
        self, architecture: Architecture, variables: Variables | None, precision: str = "auto"
    ) -> None:
        self._architecture = architecture
        self._model = build(architecture)
        self._mesh = devices.data_mesh(jax.local_devices())
        self._platform = jax.default_backend()
        self._dtype = devices.compute_dtype(precision, self._platform)
        self._embed = devices.jit(self._embeddings, self._platform)
        self._inspect = devices.jit(self._intermediates, self._platform)
        if variables:
            self.use(variables)

    def use(self, variables: Variables) -> None:
        """Swap in other weights of the same architecture, keeping the compiled programs."""
        require_finite(variables)
        variables = inference_variables(self._architecture, variables)
        self._variables = jax.device_put(variables, devices.replicated(self._mesh))

    def embed(self, clips: Iterable[Clip], alone: bool = False) -> np.ndarray:
        """float32 [N, P, dim], in the order given. `alone` keeps batches as small as they can be."""
        waiting: dict[int, dict[int, Clip]] = collections.defaultdict(dict)
        running: collections.deque[tuple[list[int], Array]] = collections.deque()
        done: dict[int, np.ndarray] = {}

        def collect(leave: int) -> None:
            while len(running) > leave:
                indices, embeddings = running.popleft()
                done.update(zip(indices, np.array(embeddings), strict=False))

        def start(length: int) -> None:
            group = waiting.pop(length)
            running.append((list(group), self._run(self._embed, list(group.values()), length, alone)))
            collect(leave=1)  # The device works on one batch while the host reads the next.

        for index, clip in enumerate(clips):
            length = self._length(clip)
            waiting[length][index] = clip
            if len(waiting[length]) == self._rows(length, alone):
                start(length)
        for length in list(waiting):
            start(length)
        collect(leave=0)
        embeddings = np.array([done[index] for index in range(len(done))], np.float32)
        if not np.isfinite(embeddings.sum(dtype=np.float64)):
            raise UserError("The model gives embeddings that are not finite, so its weights are unusable.")
        return embeddings

    def intermediates(self, clip: Clip) -> dict[str, np.ndarray]:
        """What the model records on the way, such as `attention` or `refined_joints`, for one sequence."""
        recorded = self._run(self._inspect, [clip], self._length(clip), alone=True)
        values = {name.rpartition("/")[2]: np.asarray(value[0]) for name, value in flatten(recorded).items()}
        values = {name: value[0] if value.ndim else value for name, value in values.items()}
        by_frame = [
            name for name, plot in gathered(self._architecture, "plots").items() if plot.kind != "skeleton"
        ]
        return {
            name: value[: len(clip.silhouettes)] if name in by_frame else value
            for name, value in values.items()
        }

    def joints(self, clip: Clip) -> np.ndarray:
        """The skeleton clip [T, V, 2] that the model sees."""
        assert clip.poses is not None
        return pose_clip(clip.poses, self._architecture.joints, **self._architecture.model["pose"])

    def _embeddings(self, variables: Variables, batch: Batch) -> Array:
        outputs: Any = self._model.apply(variables, scaled(batch, self._dtype))
        return outputs.embeddings

    def _intermediates(self, variables: Variables, batch: Batch) -> dict[str, Any]:
        return dict(self._model.apply(variables, scaled(batch, self._dtype), mutable="intermediates")[1])

    def _length(self, clip: Clip) -> int:
        return padded_length(
            len(clip.silhouettes) if self._architecture.reads_silhouettes else 1, self._platform
        )

    def _rows(self, length: int, alone: bool) -> int:
        per_device = 1 if alone or self._platform == "cpu" else max(1, FRAMES_PER_ACCELERATOR // length)
        return per_device * self._mesh.size

    def _run(self, function: Any, clips: Sequence[Clip], length: int, alone: bool) -> Any:
        rows, inputs = self._rows(length, alone), self._architecture.inputs
        silhouettes = lengths = joints = None
        if self._architecture.reads_silhouettes:
            silhouettes, lengths = (
                np.zeros((rows, length, inputs.size, inputs.width), np.uint8),
                np.ones(rows, np.int32),
            )
            for row, clip in enumerate(clips):
                lengths[row] = len(clip.silhouettes)
                silhouettes[row, : lengths[row]] = side_cut(clip.silhouettes)
        if self._architecture.joints:
            joints = np.stack([self.joints(clip) for clip in clips])
            joints = np.resize(joints, (rows, *joints.shape[1:]))
        batch = jax.device_put((silhouettes, lengths, joints), devices.split_by_batch(self._mesh))
        with jax.set_mesh(self._mesh):
            return function(self._variables, Batch(*batch))
