"""Quantising a saved model with scales that are found by running sample data through it."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._ir.editor import editing
from paddleshim._ir.node import Value
from paddleshim._ir.program import Program
from paddleshim._ir.scope import global_scope, private_scope
from paddleshim._passes.constants import constant
from paddleshim._passes.quantization import Taps, round_weight
from paddleshim._unsupported import refuse_given, require
from paddleshim.static.io import load_inference_model, save_inference_model
from paddleshim.static.quantization._calibration import ALGORITHMS, Calibration
from paddleshim.static.quantization.quant_config import (
    SUPPORT_ACT_QUANTIZATION_OP_DICT,
    SUPPORT_QUANTIZATION_OP_DICT,
    SUPPORT_WEIGHT_QUANTIZATION_OP_DICT,
)


def _check_among(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise AssertionError(f"{name} must be among {', '.join(map(str, choices))}, not {value!r}")


def _type_of(op: Any) -> str:
    """Paddle has an operator of its own for a convolution with a group for each channel."""
    is_grouped = op.type == "conv2d" and op.attr("groups") > 1
    return "depthwise_conv2d" if is_grouped and op._node["filter"].spec.shape[1] == 1 else op.type


class PostTrainingQuantization:
    """Call `quantize`, and then `save_quantized_model`.

    The inputs of the operators in `quantizable_op_type`, by default convolutions and matrix
    products, are rounded. `algo` finds each activation's scale from `batch_nums` batches of
    `data_loader`, and `scale_dict` gives scales by name instead. `onnx_format` rounds halves to
    even and has one more negative level. `learning_rate`, `batch_size`, `is_use_cache_file` and
    `cache_dir` are hints: Paddle reads them only for what is refused here, or not at all.
    """

    def __init__(
        self,
        executor: Any,
        model_dir: str | None,
        scope: Any = None,
        model_filename: str | None = None,
        params_filename: str | None = None,
        batch_generator: Any = None,
        sample_generator: Any = None,
        data_loader: Any = None,
        batch_size: int = 10,
        batch_nums: int | None = None,
        algo: str = "KL",
        hist_percent: float = 0.99999,
        quantizable_op_type: Sequence[str] = (),
        round_type: str = "round",
        learning_rate: float = 0.001,
        is_full_quantize: bool = False,
        bias_correction: bool = False,
        activation_bits: int = 8,
        weight_bits: int = 8,
        activation_quantize_type: str = "range_abs_max",
        weight_quantize_type: str = "channel_wise_abs_max",
        onnx_format: bool = False,
        freeze_model: bool = True,
        optimize_model: bool = False,
        is_use_cache_file: bool = False,
        skip_tensor_list: Sequence[str] | None = None,
        same_scale_tensor_list: Any = None,
        cache_dir: str | None = None,
        scale_dict: Mapping[str, float] | None = None,
        return_graph: bool = False,
        deploy_backend: str | None = None,
    ) -> None:
        if data_loader is None:
            raise AssertionError("data_loader must give the sample data")
        _check_among("algo", algo, (*ALGORITHMS, "min_max", "ptf"))
        _check_among("round_type", round_type, ("round", "adaround"))
        _check_among(
            "weight_quantize_type", weight_quantize_type, ("abs_max", "channel_wise_abs_max")
        )
        kinds = ("range_abs_max", "moving_average_abs_max", "abs_max")
        _check_among("activation_quantize_type", activation_quantize_type, kinds)
        for name in quantizable_op_type:
            _check_among("quantizable_op_type", name, list(SUPPORT_QUANTIZATION_OP_DICT))
        require(algo in ALGORITHMS, f"algo={algo!r}")
        require(round_type == "round", f"round_type={round_type!r}")
        require(onnx_format or activation_quantize_type != "abs_max", "a scale for each batch")
        require(freeze_model, "freeze_model=False")
        refuse_given(
            batch_generator=batch_generator,
            sample_generator=sample_generator,
            bias_correction=bias_correction,
            optimize_model=optimize_model,
            same_scale_tensor_list=same_scale_tensor_list or None,
            return_graph=return_graph,
            deploy_backend=deploy_backend,
        )
        self._executor, self._scope = executor, global_scope() if scope is None else scope
        self._model_dir = model_dir
        self._files = {"model_filename": model_filename, "params_filename": params_filename}
        self._data_loader, self._batch_nums = data_loader, batch_nums or None
        self._calibration = algo, activation_bits, hist_percent, onnx_format
        self._activation_bits, self._weight_bits = activation_bits, weight_bits
        self._by_channel = weight_quantize_type == "channel_wise_abs_max"
        self._onnx_format = onnx_format
        self._types = set(
            SUPPORT_QUANTIZATION_OP_DICT
            if is_full_quantize
            else quantizable_op_type or SUPPORT_WEIGHT_QUANTIZATION_OP_DICT
        )
        self._skipped, self._scale_dict = set(skip_tensor_list or ()), dict(scale_dict or {})
        self._program: Any = None
        self._feed_list: Sequence[str] = ()
        self._fetch_list: Sequence[Any] = ()

    def quantize(self) -> Program:
        """Load the model, find the scales, and return the program that rounds."""
        with private_scope(self._scope):
            if self._program is None:
                loaded = load_inference_model(self._model_dir, self._executor, **self._files)
                self._program, self._feed_list, self._fetch_list = loaded
            inner = (op.type for block in self._program.blocks[1:] for op in block.ops)
            require(self._types.isdisjoint(inner), "quantising operators in a branch or loop")
            with editing(self._program.global_block()) as edit:
                taps, weights = Taps(edit), []
                for op in [op for op in edit.block.ops if _type_of(op) in self._types]:
                    weights += self._tap(op, taps)
                taps.round(self._scales(taps), self._onnx_format)
                for node, value, axis in weights:
                    round_weight(edit, node, value, axis, self._weight_bits)
        return self._program

    def _tap(self, op: Any, taps: Taps) -> list[tuple[Any, Value, int]]:
        """Tap an operator's activations. Returns its node with each weight and its channel axis."""
        slots = [
            slot for slot in SUPPORT_QUANTIZATION_OP_DICT[op.type][0] if slot in op.input_names
        ]
        names = {name for slot in slots for name in op.input(slot)}
        if names & self._skipped or "skip_quant" in op.all_attrs().get("op_namescope", ""):
            return []
        node = op._node
        operands = [value for value in dict.fromkeys(node.operands) if value.name in names]
        if not all(value.spec.dtype.is_floating_point for value in operands):
            return []
        weights = [value for value in operands if constant(value) is not None]
        if weights and op.type in SUPPORT_WEIGHT_QUANTIZATION_OP_DICT:
            for value in (value for value in operands if value not in weights):
                taps.add(node, value, self._activation_bits)
            is_rows = op.type in ("conv2d", "depthwise_conv2d") or op.all_attrs().get("trans_y")
            axis = (0 if is_rows else 1) if self._by_channel else -1
            return [(node, value, min(axis, value.spec.ndim - 1)) for value in weights]
        computed = [value for value in operands if not value.variable.is_state]
        if op.type in SUPPORT_ACT_QUANTIZATION_OP_DICT and (
            self._onnx_format or computed == operands
        ):
            for value in computed:
                taps.add(
                    node, value, 8
                )  # Paddle keeps `activation_bits` for operators with weights
        return []

    def _samples(self, taps: Taps) -> Iterator[tuple[Value, Any]]:
        copies = {value: copy.variable for (value, _), copy in taps.copies.items()}
        loader = self._data_loader() if callable(self._data_loader) else self._data_loader
        batch = None
        for batch in itertools.islice(loader, self._batch_nums):
            is_named = isinstance(batch, Mapping) or isinstance(batch[0], Mapping)
            feed = batch if is_named else dict(zip(self._feed_list, batch, strict=True))
            results = self._executor.run(self._program, feed, [*copies.values()], scope=self._scope)
            yield from ((x, array) for x, array in zip(copies, results, strict=True) if array.size)
        if batch is None:
            raise ValueError("data_loader gave no batch; the algorithms KL and hist read it twice")

    def _scales(self, taps: Taps) -> dict[Value, float]:
        found = {value: Calibration(*self._calibration) for value, _ in taps.copies}
        steps: list[Callable[[Calibration, Any], None]] = [Calibration.measure]
        steps += [Calibration.count] * any(each.needs_histogram for each in found.values())
        for step in steps:
            for value, array in self._samples(taps):
                step(found[value], array)
        return {x: self._scale_dict.get(x.name) or each.scale() for x, each in found.items()}

    def save_quantized_model(
        self,
        save_model_path: str,
        model_filename: str | None = None,
        params_filename: str | None = None,
    ) -> None:
        """Write the model in a folder. As in Paddle, `model_filename` names both of its files."""
        if self._program is None:
            raise RuntimeError("call quantize() before save_quantized_model()")
        prefix = os.path.join(save_model_path, (model_filename or "model").removesuffix(".pdmodel"))
        feeds = [self._program.global_block().var(name) for name in self._feed_list]
        with private_scope(self._scope):
            save_inference_model(prefix, feeds, self._fetch_list, None, program=self._program)


class PostTrainingQuantizationProgram(PostTrainingQuantization):
    """The same for a program whose parameters are in the scope. It is copied, not changed."""

    def __init__(
        self,
        executor: Any,
        program: Program,
        feed_list: Sequence[str] | None = None,
        fetch_list: Sequence[Any] | None = None,
        scope: Any = None,
        *options: Any,
        return_graph: bool = True,
        **named: Any,
    ) -> None:
        if feed_list is None or fetch_list is None:
            raise AssertionError("feed_list and fetch_list must name the inputs and the results")
        named["return_graph"] = return_graph
        super().__init__(executor, None, scope, None, None, *options, **named)
        self._program, self._feed_list = program.clone(for_test=True), feed_list
        block = self._program.global_block()
        self._fetch_list = [block.var(getattr(item, "name", item)) for item in fetch_list]


export(globals())
