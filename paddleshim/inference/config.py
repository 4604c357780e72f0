"""`Config`: which model a predictor runs, and where."""

from __future__ import annotations

import enum
import os
from collections.abc import Iterable
from typing import Any

import torch

from paddleshim import _hints
from paddleshim._core import errors
from paddleshim._core.autocast import Policy
from paddleshim._core.namespace import export
from paddleshim._core.place import as_device
from paddleshim._formats.model_files import read_program
from paddleshim._ir.program import Program
from paddleshim._kernels import torch_private
from paddleshim._unsupported import Unsupported, hint, refuse
from paddleshim.static import io
from paddleshim.static.executor import Executor


class PrecisionType(enum.IntEnum):
    """The precisions that a predictor can be asked for. `Int8` is refused."""

    Float32 = 0
    Int8 = 1
    Half = 2
    Bfloat16 = 3


class PlaceType(enum.IntEnum):
    """The kinds of device."""

    UNK = -1
    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM = 4


#: Methods that would change the numbers, or need other hardware, or promise a file.
_REFUSED = """
    enable_mkldnn_int8 enable_onednn_int8
    enable_xpu enable_ipu enable_custom_device collect_shape_range_info
"""
_AS_SAVED = "a predictor runs the model as it was saved, on the CPU or a GPU"


HALVES = {PrecisionType.Half: torch.float16, PrecisionType.Bfloat16: torch.bfloat16}


def _half(precision: Any) -> torch.dtype | None:
    if PrecisionType(precision) is PrecisionType.Int8:
        refuse("the precision Int8", _AS_SAVED)
    return HALVES.get(precision)


def _or_other_format(path: str) -> str:
    """Scripts name the program's file for one release, and it may be written for another."""
    stem, suffix = os.path.splitext(path)
    other = stem + {".json": ".pdmodel", ".pdmodel": ".json"}.get(suffix, suffix)
    return other if not os.path.exists(path) and os.path.exists(other) else path


class Config:
    """Takes a program's file and its parameters', a folder and their prefix, or just a folder.

    Options that tune Paddle's engine are hints. Those that would change numbers are refused.
    """

    Precision = PrecisionType
    Float32, Int8, Half, Bfloat16 = PrecisionType
    #: The dtype that was asked for on each kind of device, if it is not the model's own.
    _gpu_half: torch.dtype | None = None
    _cpu_half: torch.dtype | None = None
    _kept_in_float32: frozenset[str] = frozenset()

    _compiles = _asked_for_onednn = _by_name = False

    def __init__(self, *model: Any) -> None:
        self._folder = self._program = self._parameters = ""
        self._buffers: tuple[bytes, bytes] | None = None
        self._gpu: int | None = None
        self._threads = 1
        self._ir_optim = self._new_ir = self._onednn = self._logs = True
        if len(model) == 1 and isinstance(model[0], Config):
            vars(self).update(vars(model[0]))
        elif model:
            self.set_model(*model)

    # The model

    def set_model(self, model: Any, params: Any = None) -> None:
        """Name the model, in any of the ways that the constructor takes."""
        self._folder = self._program = self._parameters = ""
        self._buffers = None
        if params is None:
            self._folder = os.fspath(model)
        elif os.path.isdir(model):
            prefix = os.path.join(model, params)
            self._program, self._parameters = prefix + ".json", prefix + ".pdiparams"
        else:
            self._program, self._parameters = os.fspath(model), os.fspath(params)

    def set_prog_file(self, path: Any) -> None:
        """Name the program's file."""
        self._program = os.fspath(path)

    def set_params_file(self, path: Any) -> None:
        """Name the parameters' file."""
        self._parameters = os.fspath(path)

    def set_model_buffer(
        self, program: bytes, program_size: int, params: bytes, params_size: int
    ) -> None:
        """Give the contents of the two files."""
        self._buffers = program[:program_size], params[:params_size]

    def model_dir(self) -> str:
        """The folder, if the model was named by one."""
        return self._folder

    def prog_file(self) -> str:
        """The program's file."""
        return _or_other_format(self._program)

    def params_file(self) -> str:
        """The parameters' file."""
        return self._parameters

    def model_from_memory(self) -> bool:
        """Whether `set_model_buffer` gave the model."""
        return self._buffers is not None

    def _device(self) -> torch.device:
        return as_device("cpu" if self._gpu is None else f"gpu:{self._gpu}")

    def _load(self) -> Program:
        """Read the model, with its parameters going to the current scope."""
        executor = Executor(self._device())
        if self._buffers is not None:
            program = io.deserialize_program(self._buffers[0])
            io.deserialize_persistables(program, self._buffers[1], executor)
        elif self._program:
            program = read_program(path := self.prog_file())
            folder = None if self._parameters else os.path.dirname(path)
            io.load_vars(executor, folder, program, filename=self._parameters or None)
        elif self._folder:
            program = io.load_inference_model(self._folder, executor)[0]
        else:
            raise ValueError("(InvalidArgument) the Config names no model")
        return program

    def switch_specify_input_names(self, x: bool = True) -> None:
        """Whether the `PaddleTensor`s of Paddle 1's `run` go by their names, or by their order."""
        self._by_name = bool(x)

    def specify_input_name(self) -> bool:
        """What was asked for."""
        return self._by_name

    # The device

    def enable_use_gpu(
        self, memory_pool_init_size_mb: int, device_id: int = 0, precision_mode: Any = Float32
    ) -> None:
        """Run on a GPU. As in Paddle, where there is none it says so and stays on the CPU."""
        self._gpu_half = _half(precision_mode) or self._gpu_half
        if torch.cuda.is_available():
            self._gpu = device_id
        else:
            errors.warn("there is no GPU, so the predictor runs on the CPU")

    def enable_mkldnn_bfloat16(self) -> None:
        """Compute in bfloat16 on the CPU. As in Paddle, one without it stays in float32."""
        if torch_private.has_onednn_bfloat16():
            self._cpu_half = torch.bfloat16
        else:
            errors.warn("this processor has no bfloat16, so the predictor stays in float32")

    enable_onednn_bfloat16 = enable_mkldnn_bfloat16

    def exp_disable_mixed_precision_ops(self, ops: Iterable[str]) -> None:
        """Keep these operators in float32."""
        self._kept_in_float32 = frozenset(ops)

    def _policy(self) -> Policy | None:
        half = self._cpu_half if self._device().type == "cpu" else self._gpu_half
        return None if half is None else Policy(half, "O2", True, (), self._kept_in_float32)

    def disable_gpu(self) -> None:
        """Run on the CPU, which is the default."""
        self._gpu = None

    def use_gpu(self) -> bool:
        """Whether it runs on a GPU."""
        return self._gpu is not None

    def gpu_device_id(self) -> int:
        """The number of the GPU."""
        return self._gpu or 0

    def enable_tensorrt_engine(
        self,
        workspace_size: int = 1 << 30,
        max_batch_size: int = 1,
        min_subgraph_size: int = 3,
        precision_mode: Any = Float32,
        use_static: bool = False,
        use_calib_mode: bool = True,
        use_cuda_graph: bool = False,
    ) -> None:
        """Ask for the compiled tier, and on a GPU for a precision. The rest are hints."""
        self._gpu_half = _half(precision_mode) or self._gpu_half
        self._compiles = True

    def enable_cinn(self) -> None:
        """Ask for the compiled tier."""
        self._compiles = True

    def tensorrt_engine_enabled(self) -> bool:
        """It never is."""
        return False

    # Hints that can be read back

    def set_cpu_math_library_num_threads(self, threads: int) -> None:
        """A hint: the process's own number of threads is used."""
        self._threads = threads

    def cpu_math_library_num_threads(self) -> int:
        """What was asked for."""
        return self._threads

    def switch_ir_optim(self, x: bool = True) -> None:
        """Whether operators are folded and fused into convolutions, as they are by default."""
        self._ir_optim = bool(x)

    def ir_optim(self) -> bool:
        """What was asked for."""
        return self._ir_optim

    def enable_new_ir(self, x: bool = True) -> None:
        """A hint."""
        self._new_ir = bool(x)

    def new_ir_enabled(self) -> bool:
        """What was asked for."""
        return self._new_ir

    def enable_onednn(self) -> None:
        """Ask for the compiled tier, unless oneDNN runs the model's convolutions already."""
        self._onednn = self._asked_for_onednn = True

    def disable_onednn(self) -> None:
        """Undo `enable_onednn`."""
        self._onednn = self._asked_for_onednn = False

    def onednn_enabled(self) -> bool:
        """What was asked for."""
        return self._onednn

    enable_mkldnn, disable_mkldnn, mkldnn_enabled = enable_onednn, disable_onednn, onednn_enabled

    def disable_glog_info(self) -> None:
        """A hint: nothing is logged in any case."""
        self._logs = False

    def glog_info_disabled(self) -> bool:
        """What was asked for."""
        return not self._logs

    def summary(self) -> str:
        """The model and the device, as text."""
        return f"model: {self.prog_file() or self._folder}\ndevice: {self._device()}\n"


for _name in _hints.CONFIG_METHODS:
    setattr(Config, _name, hint)
for _name in _REFUSED.split():
    setattr(Config, _name, Unsupported(f"Config.{_name}", _AS_SAVED))

export(globals())
