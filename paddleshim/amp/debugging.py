"""`paddle.amp.debugging`: finding the operator at which a computation loses its numbers."""

from __future__ import annotations

import enum
import functools
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor
from paddleshim._kernels import numerics
from paddleshim._kernels.numerics import watcher
from paddleshim.amp import accuracy_compare

_COLUMNS = {"FP16": torch.float16, "BF16": torch.bfloat16, "FP32": torch.float32}


class DebugMode(enum.Enum):
    """What is reported: NaN and infinity, then what overflows float16 too, then every tensor."""

    CHECK_NAN_INF_AND_ABORT = numerics.ABORT
    CHECK_NAN_INF = numerics.REPORT
    CHECK_ALL_FOR_OVERFLOW = numerics.OVERFLOW
    CHECK_ALL = numerics.EVERYTHING


def check_numerics(
    tensor: TensorLike,
    op_type: str,
    var_name: str,
    debug_mode: DebugMode = DebugMode.CHECK_NAN_INF_AND_ABORT,
) -> Sequence[TensorLike]:
    """Check one tensor. Gives its counts of NaN, infinity and zero, and its max, min and mean."""
    return numerics.check_numerics(tensor, op_type, var_name, debug_mode.value)


def check_layer_numerics(func: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a layer's `forward`, to check its operators and their gradients."""

    @functools.wraps(func)
    def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not args or not isinstance(args[0], Tensor):
            raise RuntimeError("check_layer_numerics needs a Tensor as the layer's first input")
        args[0].stop_gradient = False
        with watcher.layer():
            return func(self, *args, **kwargs)

    return forward


class TensorCheckerConfig:
    """The settings of `enable_tensor_checker`. An enabled one seeds every random generator afresh.

    `debug_step` is a range `[start, stop)` of the calls of `enable_tensor_checker`. Reports go to
    a file in `output_dir`, or are printed. `stack_height_limit` is a hint: errors have a traceback.
    """

    current_step_id = 0

    def __init__(
        self,
        enable: bool,
        debug_mode: DebugMode = DebugMode.CHECK_NAN_INF_AND_ABORT,
        output_dir: str | None = None,
        checked_op_list: Sequence[str] | None = None,
        skipped_op_list: Sequence[str] | None = None,
        debug_step: Sequence[int] | None = None,
        stack_height_limit: int = 1,
    ) -> None:
        for given in (checked_op_list, skipped_op_list, debug_step):
            if not isinstance(given, (list, tuple, type(None))):
                raise ValueError(f"operators and steps are given as lists, not as {given!r}")
        if debug_step is not None and (len(debug_step) != 2 or debug_step[0] >= debug_step[1]):
            raise AssertionError(f"debug_step must be a start and a later stop, not {debug_step}")
        self.enable, self.debug_mode, self.output_dir = enable, DebugMode(debug_mode), output_dir
        self.checked_op_list, self.skipped_op_list = checked_op_list, skipped_op_list
        self.debug_step, self.stack_height_limit = debug_step, stack_height_limit
        self.initial_seed = torch.initial_seed()
        self.seed = self.initial_seed if self.initial_seed < 2**32 else 123
        if enable:
            for seed in (torch.manual_seed, np.random.seed, random.seed):
                seed(self.seed)
            torch.backends.cudnn.deterministic = True

    def update_and_check_step_id(self) -> bool:
        """Count a step, and say whether it is one to check."""
        if not self.enable or self.debug_step is None:
            return bool(self.enable)
        TensorCheckerConfig.current_step_id += 1
        return self.debug_step[0] < TensorCheckerConfig.current_step_id <= self.debug_step[1]

    def start_check_nan_inf(self) -> None:
        """Start checking, if this is enabled."""
        if self.enable:
            watcher.level, watcher.folder = self.debug_mode.value, self.output_dir
            watcher.only, watcher.skipped = self.checked_op_list or (), self.skipped_op_list or ()
            watcher.set(checking=True)

    def stop_check_nan_inf(self) -> None:
        """Stop checking."""
        disable_tensor_checker()


def enable_tensor_checker(checker_config: TensorCheckerConfig) -> None:
    """Check the results and the gradients of eager operators from now on."""
    if checker_config.update_and_check_step_id():
        checker_config.start_check_nan_inf()
    else:
        checker_config.stop_check_nan_inf()


def disable_tensor_checker() -> None:
    """Stop checking operators."""
    watcher.folder, watcher.only, watcher.skipped = None, (), ()
    watcher.set(checking=False)


def enable_operator_stats_collection() -> None:
    """Start counting the calls of each eager operator, by dtype."""
    watcher.calls.clear()
    watcher.set(counting=True)


def disable_operator_stats_collection() -> None:
    """Stop counting, and print the table of calls."""
    if not watcher.counting:
        return
    watcher.set(counting=False)
    rows: list[list[Any]] = [["Op Name", *(f"{name} Calls" for name in (*_COLUMNS, "Other"))]]
    for name, calls in sorted(watcher.calls.items()):
        counts = [calls[dtype] for dtype in _COLUMNS.values()]
        rows.append([name, *counts, calls.total() - sum(counts)])
    for name, *cells in rows:
        print(f"{name:<40}", *(f"{cell:>11}" for cell in cells), sep=" | ")
    print(f"op count: {len(watcher.calls)}")


@contextmanager
def collect_operator_stats() -> Iterator[None]:
    """Count the calls of each operator within, by dtype, and print the table."""
    enable_operator_stats_collection()
    try:
        yield
    finally:
        disable_operator_stats_collection()


def compare_accuracy(
    dump_path: str,
    another_dump_path: str,
    output_filename: str,
    loss_scale: float = 1,
    dump_all_tensors: bool = False,
) -> None:
    """Tabulate the checker's reports of a float32 run beside those of a half-precision run.

    The table is CSV if `output_filename` ends so, and otherwise a workbook, which needs xlsxwriter.
    """
    if dump_all_tensors:
        raise AssertionError("dump_all_tensors=True is not supported, nor is it in Paddle")
    rows = accuracy_compare.compared(dump_path, another_dump_path, loss_scale)
    accuracy_compare.write_table(list(rows), output_filename)


export(globals())
