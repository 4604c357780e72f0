"""Inference programs as `.pt2` and `.onnx` files, which run without paddleshim."""

from __future__ import annotations

import dataclasses
import functools
import importlib.util
import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch

from paddleshim._core import errors
from paddleshim._core.mode import mode
from paddleshim._core.nest import listed
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import describe
from paddleshim._formats import model
from paddleshim._formats.atomic import replacing
from paddleshim._ir.program import Program
from paddleshim._ir.state import read_state
from paddleshim._runtime.codegen import Code
from paddleshim._runtime.plan import Plan
from paddleshim.interop._replay import ExportError, Replay

_CPU = torch.device("cpu")
#: Sizes to try for the axes after the first that may vary. Images usually need a multiple of 32.
_SIZES = (128, 48, 224, 640, 37, 5, 3, 2)
#: The batches, and the other sizes for each of the example's, that an export is checked with.
_TRIALS: list[tuple[int, Callable[[int], int]]] = [
    (1, lambda size: size),
    (3, lambda size: 2 * size),
    (2, lambda size: size + size // 2 + 1),
    (2, lambda size: size * 3 // 8 or 1),
    (2, lambda size: 1),
]
#: The oldest operator set that torch writes.
OLDEST_OPSET = 18

_Inputs = tuple[torch.Tensor, ...]
_Runner = Callable[[_Inputs], Sequence[Any]]


class _Module(torch.nn.Module):
    """A program with its state, on the CPU."""

    def __init__(self, program: Program) -> None:
        super().__init__()
        self.replay = replay = Replay(program)
        self.keys: dict[str, str] = {}
        for variable in model.stored_variables(program):
            key = self.keys[variable.name] = f"state_{len(self.keys)}"
            tensor = read_state(variable).detach().to(_CPU, copy=True)
            if model.is_parameter(variable) and tensor.is_floating_point():
                self.register_parameter(key, torch.nn.Parameter(tensor, False))
            else:
                self.register_buffer(key, tensor)
        plan, inputs = Plan.of(replay.block, replay.fetches), [*replay.feeds, *replay.state]
        self.code = Code(dataclasses.replace(plan, inputs=inputs, in_place=False))

    def expected(self, inputs: _Inputs) -> list[torch.Tensor]:
        """What the executor computes."""
        return self.code([*inputs, *(getattr(self, key) for key in self.keys.values())])

    def forward(self, *inputs: torch.Tensor) -> Any:
        results = self.replay(inputs, {name: getattr(self, key) for name, key in self.keys.items()})
        return results[0] if len(results) == 1 else tuple(results)


def _random_inputs(module: _Module, shapes: Sequence[Sequence[int]], seed: int) -> _Inputs:
    """Integers may be ids or lengths, so they are all 1."""
    generator = torch.Generator().manual_seed(seed)
    return tuple(
        torch.randn(list(shape), generator=generator, device=_CPU).to(feed.spec.dtype)
        if feed.spec.dtype.is_floating_point
        else torch.ones(list(shape), dtype=feed.spec.dtype, device=_CPU)
        for feed, shape in zip(module.replay.feeds, shapes, strict=True)
    )


def _results(module: _Module, inputs: _Inputs) -> list[torch.Tensor] | None:
    """What the program computes, or None if it does not accept the inputs."""
    try:
        return module.expected(inputs)
    except (ValueError, RuntimeError, IndexError):
        return None


def _example(
    module: _Module, batch: int, sizes: Sequence[int], given: Mapping[str, Sequence[int]]
) -> _Inputs:
    """Inputs that the program accepts."""
    tried, first_error = [], None
    for size in sizes:
        shapes = [
            given.get(feed.name)
            or [
                n if n != UNKNOWN else size if at else batch for at, n in enumerate(feed.spec.shape)
            ]
            for feed in module.replay.feeds
        ]
        if shapes not in tried:
            tried.append(shapes)
            try:
                module.expected(inputs := _random_inputs(module, shapes, size + batch))
                return inputs
            except (ValueError, RuntimeError, IndexError) as error:
                first_error = first_error or error
    raise ExportError(f"the model runs on none of the input shapes {tried}: {first_error}")


def _trials(module: _Module, example: _Inputs, fixed: set[tuple[int, int]]) -> Iterator[_Inputs]:
    """The example, and inputs of other sizes that the model accepts."""
    yield example
    for batch, grow in _TRIALS:
        shapes = [
            [
                n if declared != UNKNOWN or (which, at) in fixed else grow(n) if at else batch
                for at, (declared, n) in enumerate(zip(feed.spec.shape, x.shape, strict=True))
            ]
            for which, (feed, x) in enumerate(zip(module.replay.feeds, example, strict=True))
        ]
        yield _random_inputs(module, shapes, batch)


def _may_grow(module: _Module, example: _Inputs, axis: int) -> bool:
    """Whether the program runs with this axis doubled, in each input that leaves it open."""
    shapes = [
        [
            2 * n if at == axis and feed.spec.shape[at] == UNKNOWN else n
            for at, n in enumerate(x.shape)
        ]
        for feed, x in zip(module.replay.feeds, example, strict=True)
    ]
    return _results(module, _random_inputs(module, shapes, 0)) is not None


def _traced(module: _Module, example: _Inputs) -> torch.export.ExportedProgram:
    def trace(may_vary: Callable[[int], bool]) -> torch.export.ExportedProgram:
        varying = tuple(
            {
                axis: torch.export.Dim.AUTO
                for axis, size in enumerate(feed.spec.shape)
                if size == UNKNOWN and may_vary(axis)
            }
            for feed in module.replay.feeds
        )
        options: Any = {"strict": False, "prefer_deferred_runtime_asserts_over_guards": True}
        with importlib.import_module("torch.fx.experimental._config").patch(
            backed_size_oblivious=True
        ):
            return torch.export.export(module, example, dynamic_shapes=(varying,), **options)

    try:
        return trace(lambda _: True)
    except NotImplementedError:  # torch cannot solve for a size that the model as good as fixes
        return trace(functools.partial(_may_grow, module, example))


def _fixed_axes(module: _Module, traced: torch.export.ExportedProgram) -> set[tuple[int, int]]:
    """The inputs and axes that were declared to vary, and that the trace has one size for."""
    nodes = {node.name: node for node in traced.graph.nodes}
    fixed = set()
    for which, name in enumerate(traced.graph_signature.user_inputs):
        feed = module.replay.feeds[which]
        for axis, size in enumerate(nodes[name].meta["val"].shape):
            if feed.spec.shape[axis] == UNKNOWN and str(size).isdigit():
                errors.warn(f"axis {axis} of {feed.name} can only be exported with size {size}")
                fixed.add((which, axis))
    return fixed


def _close(got: Any, expected: torch.Tensor) -> bool:
    found = torch.as_tensor(got, device=_CPU)
    if found.shape != expected.shape:
        return False
    if not expected.is_floating_point():
        return bool((found != expected).sum() <= 0.01 * expected.numel())  # near ties
    tolerance = max(1e-3, 10 * torch.finfo(expected.dtype).eps)
    scale = float(expected.nan_to_num(0, 0, 0).abs().max()) if expected.numel() else 0
    return torch.allclose(found, expected, tolerance, tolerance * scale + 1e-6, equal_nan=True)


def _check(module: _Module, run: _Runner, trials: Iterable[_Inputs]) -> None:
    """A trace takes one side of each test on a size, so it is run at others before it is kept."""
    for position, inputs in enumerate(trials):
        if (expected := _results(module, inputs)) is None:
            continue
        shapes = [list(x.shape) for x in inputs]
        try:
            got = run(inputs)
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            if not position:
                raise ExportError(f"the exported model does not run: {reason}") from error
            if position < len(_TRIALS):  # the last are too small to be missed
                errors.warn(f"the exported model refuses inputs of the shapes {shapes}: {reason}")
            continue
        is_random = not all(map(_close, module.expected(inputs), expected))
        if not (is_random or all(map(_close, got, expected))):
            raise ExportError(
                f"the exported model would give other results for inputs of the shapes {shapes}; "
                "declare fixed sizes"
            )


def _editing(traced: torch.export.ExportedProgram) -> Iterator[Any]:
    """Each node, in branches and loops too."""
    for part in traced.graph_module.modules():
        if isinstance(part, torch.fx.GraphModule):
            yield from list(part.graph.nodes)
            part.recompile()


def _allow_size_one(traced: torch.export.ExportedProgram) -> None:
    """Torch asserts that a size is not 1 wherever it would have given a result other strides."""
    for node in _editing(traced):
        if node.target is torch.ops.aten._assert_scalar.default and " Ne(" in node.args[1]:
            node.graph.erase_node(node)


def _spell_out_axes(traced: torch.export.ExportedProgram) -> None:
    """Torch's ONNX writer needs the axes of a maximum or minimum, even if they are all."""
    for node in _editing(traced):
        is_extreme = node.target in (torch.ops.aten.amax.default, torch.ops.aten.amin.default)
        if is_extreme and not any(node.args[1:2]):
            x = node.args[0]
            node.args = (x, list(range(x.meta["val"].ndim or 1)), *node.args[2:])


def _as_pt2(traced: torch.export.ExportedProgram) -> tuple[bytes, _Runner]:
    _allow_size_one(traced)
    torch.export.save(traced, file := io.BytesIO())
    loaded = torch.export.load(io.BytesIO(file.getvalue())).module()
    return file.getvalue(), lambda inputs: listed(loaded(*inputs))


def _as_onnx(traced: Any, program: Program, opset: int) -> tuple[bytes, _Runner]:
    onnxruntime = importlib.import_module("onnxruntime")
    _spell_out_axes(traced)
    names: Any = {"input_names": program.feed_names}
    names["output_names"] = [f"fetch_name_{at}" for at in range(len(program.fetch_names))]
    try:
        converted: Any = torch.onnx.export(traced, opset_version=opset, verbose=False, **names)
    except RuntimeError as error:
        raise ExportError(
            f"torch cannot write the model as ONNX: {error.__cause__ or error}"
        ) from error
    data = converted.model_proto.SerializeToString()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
    session = functools.cache(
        lambda: onnxruntime.InferenceSession(data, options, ["CPUExecutionProvider"])
    )

    def run(inputs: _Inputs) -> Any:
        feed = {name: x.numpy() for name, x in zip(program.feed_names, inputs, strict=True)}
        return session().run(None, feed)

    return data, run


def _check_request(program: Program, suffix: str, shapes: Mapping[str, Sequence[int]]) -> None:
    if suffix not in (".pt2", ".onnx"):
        raise ValueError(f"the file to write must end in .pt2 or .onnx, not {suffix!r}")
    for package in ("onnx", "onnxscript", "onnxruntime") if suffix == ".onnx" else ():
        if importlib.util.find_spec(package) is None:
            raise ImportError(f"writing ONNX needs {package}: pip install {package}")
    for name, shape in shapes.items():
        if name not in program.feed_names:
            raise ValueError(f"the model has no input {name!r}, only {program.feed_names}")
        if not (spec := program.global_block().vars[name].versions[0].spec).admits(shape):
            raise ValueError(f"{name} is {describe(spec)}, and cannot have the shape {list(shape)}")


def export_program(
    program: Program,
    path: str | os.PathLike[str],
    shapes: Mapping[str, Sequence[int]] | None = None,
    opset: int = OLDEST_OPSET,
) -> None:
    """Write an inference program as a `.pt2` or an `.onnx`, if that gives the same results.

    Unknown sizes stay variable. `shapes` gives, by name, inputs to trace with.
    """
    suffix = os.path.splitext(path)[1]
    _check_request(program, suffix, shapes or {})
    with mode.using(recorder=None, autocast=None, device=_CPU), torch.no_grad():
        module = _Module(program).eval()
        example = _example(module, 2, _SIZES, shapes or {})
        traced = _traced(module, example)
        trials = _trials(module, example, _fixed_axes(module, traced))
        data, run = _as_pt2(traced) if suffix == ".pt2" else _as_onnx(traced, program, opset)
        _check(module, run, trials)
    with replacing(path) as file:
        file.write(data)
