"""`OpTest`. This module is what a test file's `op_test` or `eager_op_test` import gives."""

from __future__ import annotations

import random
import unittest
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from paddleshim._core.place import CPUPlace, Place
from paddleshim._core.versions import release
from paddleshim._unsupported import Unsupported, check_options
from paddleshim.framework.flags import get_flags, set_flags
from paddleshim.testing import _comparing
from paddleshim.testing._case import Case, named
from paddleshim.testing._gradients import GradientCheck, output_weights
from paddleshim.testing._running import Route
from paddleshim.testing.helpers import *  # noqa: F403
from paddleshim.testing.helpers import get_places, skip_check_grad_ci

#: These choose among Paddle's compilers and kernel libraries, or limit its own checks.
_HINTS = """check_prim check_prim_pir only_check_prim check_cinn check_auto_parallel
check_pir_onednn check_symbol_infer inplace_atol numeric_place atol"""

skip_check_inplace_ci = skip_check_grad_ci
get_numeric_gradient = Unsupported("get_numeric_gradient", "check_grad takes finite differences")


def _set_use_system_allocator(value: bool | None = None) -> bool:
    """Set that flag, which is a hint, and return what it was."""
    (before,) = get_flags("FLAGS_use_system_allocator").values()
    set_flags({"FLAGS_use_system_allocator": before if value is None else value})
    return before


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class OpTest(unittest.TestCase):
    """A test of one of Paddle's operators, given by its legacy name, slots and attributes.

    `setUp` assigns `op_type`, the arrays of `inputs`, any `attrs`, and the expected `outputs`.
    The checks call the operator in a program and eagerly, and also call `python_api` if the test
    has one, on the CPU and on a GPU if there is one. They leave the mode as they found it.
    """

    op_type: str
    inputs: Mapping[str, Any]
    attrs: Mapping[str, Any]
    outputs: Mapping[str, Any]
    dtype: Any = None
    _generators: ClassVar[tuple[Any, Any] | None] = None

    @classmethod
    def setUpClass(cls) -> None:
        """Seed NumPy and `random` as Paddle does, so that a test draws the same data."""
        cls._generators = np.random.get_state(), random.getstate()
        cls.dtype, cls.outputs = None, {}
        np.random.seed(123)
        random.seed(124)

    @classmethod
    def tearDownClass(cls) -> None:
        if cls._generators is not None:
            np.random.set_state(cls._generators[0])
            random.setstate(cls._generators[1])

    # What a test may ask

    @staticmethod
    def np_dtype_to_base_dtype(input: np.ndarray) -> np.ndarray:
        """The array itself."""
        return input

    np_dtype_to_fluid_dtype = np_value_to_base_value = np_dtype_to_base_dtype
    np_value_to_fluid_value = np_dtype_to_base_dtype

    def is_bfloat16_op(self) -> bool:
        """Whether `dtype` is uint16, which holds the bits of bfloat16."""
        return self.dtype in (np.uint16, "uint16")

    def is_float16_op(self) -> bool:
        """Whether `dtype` is float16."""
        return self.dtype in (np.float16, "float16")

    def is_mkldnn_op(self) -> bool:
        """Whether the test asks for oneDNN, which is a hint."""
        return bool(getattr(self, "attrs", {}).get("use_mkldnn", getattr(self, "use_mkldnn", 0)))

    def get_sequence_batch_size_1_input(self, lod: Any = None, shape: Any = None) -> Any:
        """Random rows that are one sequence, with their lengths."""
        return np.random.uniform(0.1, 1, shape or [13, 23]).astype("float32"), lod or [[13]]

    def get_sequence_instance_size_0_input(self, lod: Any = None, shape: Any = None) -> Any:
        """Random rows with empty sequences at both ends and between, with their lengths."""
        lengths = lod or [[0, 0, 4, 0, 3, 0, 0, 5, 0, 0]]
        return self.get_sequence_batch_size_1_input(lengths, shape or [12, 10])

    def _get_places(self) -> list[Place]:
        """As in Paddle, float16 is tested on a GPU only. Paddle 2 overlooks it if given by name."""
        places = get_places()[: 1 if getattr(self, "_cpu_only", False) else None]
        is_overlooked = isinstance(self.dtype, str) and not release.pir
        return places[1:] if self.is_float16_op() and not is_overlooked else places

    def _places_or_skip(self) -> list[Place]:
        if not (places := self._get_places()):
            self.skipTest("there is no device for this test")
        return places

    # Running

    def _case(self) -> Case:
        inputs, attrs, outputs = (
            getattr(self, name, None) or {} for name in ("inputs", "attrs", "outputs")
        )
        function = getattr(self, "python_api", None), getattr(self, "python_out_sig", None)
        return Case(self.op_type, inputs, attrs, outputs, *function)

    def _routes(
        self, case: Case, place: Place, check_dygraph: bool = False, **options: Any
    ) -> list[Route]:
        """The ways to call the operator that a check asks for. The first is a program, by name."""
        check_options("a check", options, "check_eager check_pir check_new_ir", hints=_HINTS)
        routes = [Route(f"{case.op_type} in a program", case.by_name, place, "legacy")]
        if any(data.lengths for _, _, data in (*named(case.inputs), *named(case.outputs))):
            return routes  # sequences are for programs
        if check_dygraph:
            routes.append(Route(f"{case.op_type} in eager mode", case.by_name, place, "eager"))
        if case.python_api is not None:
            if options.get("check_eager", check_dygraph and not release.has_fluid):
                routes.append(Route("python_api in eager mode", case.through_api, place, "eager"))
            if options.get("check_pir") or options.get("check_new_ir"):
                routes.append(Route("python_api in a program", case.through_api, place, "pir"))
        return routes

    def _calc_output(
        self, place: Place, parallel: bool = False, no_check_set: Collection[str] | None = None
    ) -> tuple[list[Any], list[str]]:
        """The outputs of a program, and their names. `parallel` is a hint."""
        case, skipped = self._case(), no_check_set or ()
        slots = case.output_names or {slot.legacy: [slot.legacy] for slot in case.schema.outputs}
        names = [name for slot, given in slots.items() if slot not in skipped for name in given]
        results = self._routes(case, place)[0].forward(case.feed, names)(case.feed)
        return list(results.values()), list(results)

    def calc_output(self, place: Place | None = None) -> list[Any]:
        """The outputs of a program, in the order of `outputs`."""
        return self._calc_output(place or CPUPlace())[0]

    # Checking outputs

    def check_output(self, atol: float = 1e-5, *args: Any, **options: Any) -> None:
        """`check_output_with_place` at each place."""
        for place in self._places_or_skip():
            OpTest.check_output_with_place(self, place, atol, *args, **options)

    def check_output_with_place(
        self,
        place: Place,
        atol: float = 0,
        rtol: Any = 0,
        no_check_set: Collection[str] | None = None,
        equal_nan: bool = False,
        check_dygraph: bool = True,
        **options: Any,
    ) -> None:
        """Compare each of `outputs` but those in `no_check_set` with what the operator gives."""
        if isinstance(rtol, Collection):  # before Paddle 2.5 there was no `rtol`
            rtol, no_check_set = 0, rtol
        case, skipped = self._case(), no_check_set or ()
        expected = {n: x for slot, n, x in named(case.outputs) if {slot, n}.isdisjoint(skipped)}
        # Tests state an empty array for state that the operator leaves alone.
        state = [slot.legacy for slot in case.schema.outputs if slot.into]
        expected = {n: x for n, x in expected.items() if x.array.size or n not in state}
        self.assertTrue(
            expected or case.outputs.keys() & state, "the test states no output to compare"
        )
        rtol, atol = (  # a test may also keep an operator's own inputs under these names
            max(given or 0, own if isinstance(own := getattr(self, name, 0), float) else 0)
            for name, given in (("rtol", rtol), ("atol", atol))
        )
        for route in self._routes(case, place, check_dygraph, **options):
            results = route.forward(case.feed, list(expected))(case.feed)
            if route.call == case.by_name and (lacking := sorted(expected.keys() - results.keys())):
                self.fail(f"{route} does not give {lacking}")
            for name, result in results.items():
                what = f"{name} of {route}"
                _comparing.assert_output(what, result, expected[name], rtol, atol, equal_nan)

    def check_output_customized(
        self, checker: Callable[..., object], custom_place: Place | None = None, **options: Any
    ) -> None:
        """`check_output_with_place_customized` at each place."""
        for place in [*self._places_or_skip(), *filter(None, [custom_place])]:
            self.check_output_with_place_customized(checker, place, **options)

    def check_output_with_place_customized(
        self, checker: Callable[..., object], place: Place, check_pir: bool = False
    ) -> None:
        """Give `checker` the outputs as arrays, the shortest first. `check_pir` is a hint."""
        arrays = map(np.array, self.calc_output(place))
        checker(sorted(arrays, key=lambda array: len(np.atleast_1d(array))))

    # Checking gradients

    def check_grad(self, *args: Any, **options: Any) -> None:
        """`check_grad_with_place` at each place."""
        for place in self._places_or_skip():
            OpTest.check_grad_with_place(self, place, *args, **options)

    def _check_grad_helper(self) -> None:
        """Take `dtype` from the widest floating input, unless the test is of half precision."""
        floats = [x.array.dtype for _, _, x in named(self.inputs) if x.array.dtype.kind in "fc"]
        if floats and not (self.is_float16_op() or self.is_bfloat16_op()):
            self.dtype = np.result_type(*floats)

    def check_grad_with_place(
        self,
        place: Place,
        inputs_to_check: str | Iterable[str],
        output_names: str | Iterable[str],
        no_grad_set: Collection[str] | None = None,
        numeric_grad_delta: float = 0.005,
        in_place: bool = False,
        max_relative_error: float = 0.005,
        user_defined_grads: Sequence[np.ndarray] | None = None,
        user_defined_grad_outputs: Any = None,
        check_dygraph: bool = True,
        **options: Any,
    ) -> None:
        """Compare the gradients at some inputs with the test's own, or with finite differences.

        The test's own are those of the outputs' mean, unless it gives the outputs' gradients.
        Inputs that are not checked take no gradient, so `no_grad_set` and `in_place` are hints.
        """
        case, sources = self._case(), _listed(inputs_to_check)
        routes = self._routes(case, place, check_dygraph, **options)
        if lacking := [name for name in sources if name not in case.feed]:
            self.fail(f"{lacking} are not among the inputs {list(case.feed)}")
        targets = [n for name in _listed(output_names) for n in case.output_names.get(name, [name])]
        results = routes[0].forward(case.feed, targets)(case.feed)
        if lacking := [name for name in targets if name not in results]:
            self.fail(f"{routes[0]} does not give {lacking}")
        weights = output_weights(results, user_defined_grad_outputs, user_defined_grads is not None)
        stated = dict(zip(sources, user_defined_grads or (), strict=False))
        check = GradientCheck(routes[0], case.feed, weights, numeric_grad_delta, max_relative_error)
        for route in routes:
            for name, found in route.gradients(case.feed, sources, weights).items():
                check(f"the gradient at {name} of {route}", name, found, stated.get(name))
