"""`Predictor`: a loaded model, with a handle for each input and output."""

from __future__ import annotations

import copy
import enum
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from paddleshim import version
from paddleshim._core import convert, unique_name
from paddleshim._core import tensor as eager
from paddleshim._core.dtype import as_torch, dtype_name
from paddleshim._core.lod import Level, Lod, lod_of, offsets_of
from paddleshim._core.mode import mode, outside_torch_autocast
from paddleshim._core.namespace import export
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._ir.scope import DenseTensor, Scope, private_scope
from paddleshim._passes.folding import fold
from paddleshim._passes.fusing import fuse
from paddleshim._passes.mixed_precision import narrow_model
from paddleshim._runtime import compiling
from paddleshim._runtime.run import Run
from paddleshim.inference.config import Config


class DataType(enum.IntEnum):
    """The dtype of a handle."""

    FLOAT32 = 0
    INT64 = 1
    INT32 = 2
    UINT8 = 3
    INT8 = 4
    FLOAT16 = 5
    BOOL = 6
    FLOAT64 = 7
    BFLOAT16 = 8


class Tensor:
    """A handle on an input or an output of a predictor."""

    def __init__(self, name: str, spec: Spec) -> None:
        self._name, self._spec = name, spec
        self._held: torch.Tensor | None = None
        self._lod: Lod = ()

    def _tensor(self) -> torch.Tensor:
        if self._held is None:
            raise RuntimeError(
                f"(PreconditionNotMet) {self._name} holds no data; "
                "call copy_from_cpu on every input, and then run"
            )
        return self._held

    def _hold(self, tensor: torch.Tensor) -> None:
        self._held, self._spec = tensor, Spec(tuple(tensor.shape), tensor.dtype)

    def reshape(self, shape: Sequence[int]) -> None:
        """Announce the shape of the next data, which brings its own in any case."""
        self._spec = self._spec.with_shape(shape)

    def copy_from_cpu(self, data: np.ndarray) -> None:
        """Hold a copy of an array."""
        if not isinstance(data, np.ndarray):
            raise TypeError(f"copy_from_cpu takes a numpy array, not {type(data).__name__}")
        self._hold(convert.view_numpy(np.array(data, order="C")))

    def share_external_data(self, data: eager.Tensor | DenseTensor) -> None:
        """Hold a tensor's own memory."""
        if not isinstance(data, (eager.Tensor, DenseTensor)):
            raise TypeError(f"share_external_data takes a Tensor, not {type(data).__name__}")
        self._hold(data._t.detach())
        if isinstance(data, DenseTensor) and data._lod:
            self._lod = data._lod

    def copy_to_cpu(self) -> np.ndarray:
        """A copy of the elements."""
        return convert.to_numpy(self._tensor())

    def shape(self) -> list[int]:
        """The sizes."""
        return list(self._spec.shape)

    def type(self) -> DataType:
        """The dtype."""
        return DataType[dtype_name(self._spec.dtype).upper()]

    def lod(self) -> list[list[int]]:
        """For each level, the offset at which each sequence starts, and last the end."""
        return offsets_of(self._lod)

    def set_lod(self, x: Sequence[Sequence[int]]) -> None:
        """Group the rows of an input by these offsets, until others are set."""
        self._lod = tuple(map(Level, x))

    def _feed(self) -> DenseTensor:
        feed = DenseTensor(self._tensor())
        feed._lod = self._lod
        return feed


def _handle(handles: dict[str, Tensor], name: str) -> Tensor:
    if name not in handles:
        raise RuntimeError(f"(PreconditionNotMet) {name!r} is not among {list(handles)}")
    return handles[name]


class Predictor:
    """Runs the model that a `Config` names. Its parameters are in a scope of its own."""

    def __init__(self, config: Config) -> None:
        if not isinstance(config, Config):
            raise TypeError(f"a predictor is made from a Config, not {type(config).__name__}")
        self._scope, self._device = Scope(), config._device()
        with (
            private_scope(self._scope),
            unique_name.private(),
            outside_torch_autocast(),
            mode.using(device=self._device),  # a predictor for the CPU must not start a GPU
        ):
            program = config._load()
            if config.ir_optim():
                fold(program)
            if policy := config._policy():
                narrow_model(program, policy)
            elif config.ir_optim() and self._device.type == "cpu":
                fuse(program)
        variables = program.global_block().vars
        feeds = [variables[name].versions[0] for name in program.feed_names]
        fetches = [variables[name] for name in program.fetch_names]
        self._inputs = {value.name: Tensor(value.name, value.spec) for value in feeds}
        self._outputs = {v.name: Tensor(v.name, v._spec) for v in fetches}
        self._output_names = list(program.fetch_names)
        for value in feeds:  # Paddle takes other sizes than those that were saved
            value.spec = value.spec.with_shape([UNKNOWN] * value.spec.ndim)
        packed = any(node.kernel.opaque for node in program.global_block().nodes)
        compiled = compiling.is_wanted(
            config._compiles or (config._asked_for_onednn and not packed)
        )
        self._run = Run(program, program.feed_names, fetches, compiled=compiled)

    def get_input_names(self) -> list[str]:
        """The names of the inputs, in order."""
        return list(self._inputs)

    def get_output_names(self) -> list[str]:
        """The names of the outputs, in order."""
        return list(self._output_names)

    def get_input_handle(self, name: str) -> Tensor:
        """The input of that name."""
        return _handle(self._inputs, name)

    def get_output_handle(self, name: str) -> Tensor:
        """The output of that name. It holds the result of the latest run."""
        return _handle(self._outputs, name)

    def run(self, inputs: Sequence[eager.Tensor] | None = None) -> Any:
        """Run on what the input handles hold. Given a list of tensors instead, return a list."""
        if inputs is not None:
            if len(inputs) != len(self._inputs):
                names = self.get_input_names()
                raise ValueError(f"the model takes the inputs {names}, but received {len(inputs)}")
            for handle, tensor in zip(self._inputs.values(), inputs, strict=True):
                handle.share_external_data(tensor)
        feed = {name: handle._feed() for name, handle in self._inputs.items()}
        results = self._run([feed], self._scope, self._device)
        for name, result in zip(self._output_names, results, strict=True):
            self._outputs[name]._hold(result)
            self._outputs[name]._lod = lod_of(result)
        if inputs is None:
            return None
        return [eager.wrap(item.clone(memory_format=torch.contiguous_format)) for item in results]

    def clone(self) -> Predictor:
        """A predictor with the same parameters and its own handles, for another thread."""
        twin = copy.copy(self)
        twin._inputs, twin._outputs = (
            {name: Tensor(name, handle._spec) for name, handle in handles.items()}
            for handles in (self._inputs, self._outputs)
        )
        return twin

    def clear_intermediate_tensor(self) -> None:
        """A hint: a run frees each tensor after its last use."""

    def try_shrink_memory(self) -> None:
        """Hand the GPU memory that is cached and unused back to the device."""
        torch.cuda.empty_cache()


class PredictorPool:
    """`size` predictors that share one model's parameters."""

    def __init__(self, config: Config, size: int = 1) -> None:
        if size < 1:
            raise ValueError(f"(InvalidArgument) size must be at least 1, but is {size}")
        first = Predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, index: int) -> Predictor:
        """The predictor with this number."""
        return self._predictors[index]


def create_predictor(config: Config) -> Predictor:
    """Load the model that `config` names."""
    return Predictor(config)


def get_num_bytes_of_data_type(dtype: DataType) -> int:
    """The size of one element."""
    return as_torch(DataType(dtype).name.lower()).itemsize


def get_version() -> str:
    """The release of Paddle that is stood in for, as Paddle prints it."""
    return f"version: {version.full_version}\ncommit: {version.commit[:7]}\nbranch: HEAD\n"


export(globals())
