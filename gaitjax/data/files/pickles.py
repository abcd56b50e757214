"""Reading OpenGait's pickles without running anything in them.

NumPy's own constructors are not admitted either, because crafted arguments can make them read arbitrary
memory. Stand-ins collect the shape, type and bytes, and the array is built from those.
"""

import pickle
from typing import Any

import numpy as np

from gaitjax.common.errors import UserError


class _Dtype:
    def __init__(self, code: str, *_: Any) -> None:
        self.code = code
        self.order: Any = "="

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.order = state[1]


class _Array:
    def __init__(self, *_: Any) -> None:
        self.state: tuple[Any, ...] = ()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.state = state[-4:]


def _from_buffer(
    data: bytes, dtype: _Dtype, shape: tuple[int, ...], order: str, axes: Any = None
) -> np.ndarray:
    array = np.frombuffer(data, np.dtype(dtype.code).newbyteorder(dtype.order))
    if array.dtype.kind not in "biuf":
        raise pickle.UnpicklingError(f"an array of {array.dtype}")
    return array.reshape(shape, order="F" if order == "F" else "C").transpose(axes or range(len(shape)))


class _ArrayUnpickler(pickle.Unpickler):
    path: str

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("_codecs", "encode"):  # How protocol 2 spells bytes.
            return lambda text, _: text.encode("latin1")
        if module.split(".")[0] == "numpy":
            if name in ("ndarray", "_reconstruct"):
                return lambda *_: _Array()
            if name == "dtype":
                return lambda *arguments: _Dtype(*arguments)
            if name == "_frombuffer":
                return lambda *arguments: _from_buffer(*arguments)
        raise UserError(
            f"{self.path} holds a {module}.{name}, but only NumPy arrays are unpickled. Remove the file."
        )


def _build(value: Any, may_be_list: bool = True) -> Any:
    if isinstance(value, _Array):
        shape, dtype, fortran, value = value.state
        if not isinstance(value, list):
            data = value.encode("latin1") if isinstance(value, str) else value
            return _from_buffer(data, dtype, shape, "F" if fortran else "C")
    if isinstance(value, list) and may_be_list:  # CCPG's script leaves None for an empty frame.
        frames = [_build(frame, False) for frame in value if frame is not None]
        return frames if len({frame.shape for frame in frames}) > 1 else np.stack(frames)
    if isinstance(value, np.ndarray):
        return value
    raise pickle.UnpicklingError(f"a {type(value).__name__}, not an array")


def load_array(path: str) -> np.ndarray | list[np.ndarray]:
    """An array, or a list of frames that differ in size.

    Raises UserError for a forbidden object, and UnpicklingError for a damaged file.
    """
    with open(path, "rb") as file:
        unpickler = _ArrayUnpickler(file, encoding="latin1")
        unpickler.path = path
        try:
            return _build(unpickler.load())
        except UserError:
            raise
        except Exception as error:  # Damaged bytes can raise almost anything.
            raise pickle.UnpicklingError(str(error)) from error
