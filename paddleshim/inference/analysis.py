"""The predictor's interface before Paddle 2.0, whose names `core` still has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from paddleshim.inference.config import Config
from paddleshim.inference.predictor import DataType, Predictor

AnalysisConfig, PaddleDType = Config, DataType


class PaddleBuf:
    """The bytes of a `PaddleTensor`. Python's floats become float32, and its integers int64."""

    def __init__(self, data: ArrayLike = 0) -> None:
        self.resize(data) if isinstance(data, int) else self.reset(data)

    def reset(self, data: ArrayLike) -> None:
        """Hold a copy of these numbers."""
        self._bytes = _typed(data).tobytes()

    def resize(self, length: int) -> None:
        """Hold so many bytes of zeros."""
        self._bytes = bytes(length)

    def length(self) -> int:
        """The number of bytes."""
        return len(self._bytes)

    def empty(self) -> bool:
        """Whether there are none."""
        return not self._bytes

    def tolist(self, dtype: str) -> list[Any]:
        """The bytes, read as numbers of this dtype."""
        return np.frombuffer(self._bytes, dtype).tolist()

    def float_data(self) -> list[float]:
        """The bytes, read as float32."""
        return self.tolist("float32")

    def int64_data(self) -> list[int]:
        """The bytes, read as int64."""
        return self.tolist("int64")

    def int32_data(self) -> list[int]:
        """The bytes, read as int32."""
        return self.tolist("int32")


def _typed(data: ArrayLike) -> np.ndarray:
    """The numbers in one of the three dtypes that this interface has."""
    array = np.asarray(data)
    return array if array.dtype in (np.int32, np.int64) else array.astype("float32")


class PaddleTensor:
    """An input or an output of `run`: bytes, with a name, a dtype, a shape and the LoD offsets."""

    def __init__(
        self,
        data: ArrayLike | None = None,
        name: str = "",
        lod: Sequence[Sequence[int]] = (),
        copy: bool = True,
    ) -> None:
        array = _typed(np.zeros(0) if data is None else data)
        self.name, self.lod, self.data = name, [list(level) for level in lod], PaddleBuf(array)
        self.shape = [] if data is None else list(array.shape)
        self.dtype = DataType[array.dtype.name.upper()]

    def as_ndarray(self) -> np.ndarray:
        """A copy of the elements."""
        dtype = np.dtype(DataType(self.dtype).name.lower())
        if self.data.length() != np.prod(self.shape) * dtype.itemsize:
            raise ValueError(
                f"(InvalidArgument) the tensor {self.name!r} has {self.data.length()} bytes, "
                f"which are not {dtype}{list(self.shape)}"
            )
        return np.frombuffer(self.data._bytes, dtype).reshape(self.shape).copy()


class NativeConfig:
    """Names a model by `model_dir`, or by `prog_file` and `param_file`."""

    def __init__(self) -> None:
        self.model_dir = self.prog_file = self.param_file = ""
        self.use_gpu, self.device, self.specify_input_name = False, 0, False
        self.fraction_of_gpu_memory, self._threads = -1.0, 1

    set_cpu_math_library_num_threads = Config.set_cpu_math_library_num_threads
    cpu_math_library_num_threads = Config.cpu_math_library_num_threads

    def _as_config(self) -> Config:
        config = Config(self.model_dir)
        config.set_prog_file(self.prog_file)
        config.set_params_file(self.param_file)
        config.switch_specify_input_names(self.specify_input_name)
        if self.use_gpu:
            config.enable_use_gpu(0, self.device)
        return config


class AnalysisPredictor(Predictor):
    """Runs a list of `PaddleTensor`s, or with `zero_copy_run` what the input tensors hold."""

    def __init__(self, config: Config | NativeConfig) -> None:
        config = config._as_config() if isinstance(config, NativeConfig) else config
        super().__init__(config)
        self._by_name = config.specify_input_name()
        self._saved_shapes = {name: handle.shape() for name, handle in self._inputs.items()}

    get_input_tensor, get_output_tensor = Predictor.get_input_handle, Predictor.get_output_handle

    def get_input_tensor_shape(self) -> dict[str, list[int]]:
        """The shape that each input was saved with."""
        return dict(self._saved_shapes)

    def zero_copy_run(self) -> bool:
        """Run on what the input tensors hold."""
        super().run()
        return True

    def run(self, inputs: Sequence[Any] | None = None) -> Any:
        """A `PaddleTensor` for each output. Inputs go by order, or by name if the config says."""
        if inputs is None:
            return super().run()
        names = [tensor.name for tensor in inputs] if self._by_name else self.get_input_names()
        if len(inputs) != len(names) or sorted(names) != sorted(self._inputs):
            given = names if self._by_name else len(inputs)
            raise ValueError(f"the model takes the inputs {list(self._inputs)}, not {given}")
        for name, tensor in zip(names, inputs, strict=True):
            self._inputs[name].copy_from_cpu(tensor.as_ndarray())
            self._inputs[name].set_lod(tensor.lod)
        super().run()
        handles = [(name, self._outputs[name]) for name in self._output_names]
        return [PaddleTensor(handle.copy_to_cpu(), name, handle.lod()) for name, handle in handles]


PaddlePredictor = AnalysisPredictor


def create_paddle_predictor(config: Config | NativeConfig) -> AnalysisPredictor:
    """Load the model that `config` names."""
    return AnalysisPredictor(config)
