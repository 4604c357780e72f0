"""`LayerHelper`: what hand-written layers use to make variables and append operators by name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from paddleshim._core import unique_name
from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.nest import listed
from paddleshim._core.tensor import Tensor
from paddleshim._ir.program import Program, default_main_program, default_startup_program
from paddleshim._ir.recorder import in_dynamic_mode, recording
from paddleshim.framework.param_attr import ParamAttr
from paddleshim.framework.parameter import make_parameter


class LayerHelper:
    """The builder of one layer. `kwargs` are the layer's own arguments, usually `**locals()`."""

    def __init__(self, layer_type: str, /, **kwargs: Any) -> None:
        self.layer_type, self.kwargs = layer_type, kwargs
        self.name = kwargs["name"] = kwargs.get("name") or unique_name.generate(layer_type)

    @property
    def main_program(self) -> Program:
        return default_main_program()

    @property
    def startup_program(self) -> Program:
        return default_startup_program()

    # The layer's arguments

    @property
    def param_attr(self) -> Any:
        return ParamAttr._to_attr(self.kwargs.get("param_attr"))

    @property
    def bias_attr(self) -> Any:
        return ParamAttr._to_attr(self.kwargs.get("bias_attr"))

    def multiple_input(self, input_param_name: str = "input") -> list[Any]:
        """The tensors in an argument, as a list."""
        return list(listed(self.kwargs.get(input_param_name, [])))

    def input(self, input_param_name: str = "input") -> TensorLike:
        """The one tensor in an argument."""
        inputs = self.multiple_input(input_param_name)
        if len(inputs) != 1:
            raise ValueError(f"{self.layer_type} takes one {input_param_name}, not {len(inputs)}")
        return inputs[0]

    def input_dtype(self, input_param_name: str = "input") -> Any:
        """The dtype that the tensors in an argument share."""
        dtypes = {tensor.dtype for tensor in self.multiple_input(input_param_name)}
        if len(dtypes) > 1:
            raise ValueError(f"the inputs of {self.layer_type} differ in dtype: {dtypes}")
        return next(iter(dtypes), None)

    # Variables

    def create_parameter(
        self,
        attr: Any,
        shape: Sequence[int],
        dtype: Any = None,
        is_bias: bool = False,
        default_initializer: Any = None,
        stop_gradient: bool = False,
    ) -> Any:
        """A parameter named after the layer, or None if `attr` is False."""
        parameter = make_parameter(self.name, shape, dtype, attr, is_bias, default_initializer)
        if stop_gradient and parameter is not None:
            parameter.stop_gradient = True
        return parameter

    def get_parameter(self, name: str) -> TensorLike:
        """The main program's parameter of that name."""
        for parameter in self.main_program.all_parameters():
            if parameter.name == name:
                return parameter
        raise ValueError(f"there is no parameter named {name!r}")

    def create_variable(self, *args: Any, **kwargs: Any) -> Any:
        """`create_var` in the current block."""
        return self.main_program.current_block().create_var(*args, **kwargs)

    def create_global_variable(self, persistable: bool = False, **kwargs: Any) -> Any:
        """`create_var` at the top level."""
        return self.main_program.global_block().create_var(persistable=persistable, **kwargs)

    def create_variable_for_type_inference(
        self, dtype: DTypeLike, stop_gradient: bool = False, shape: Sequence[int] | None = None
    ) -> Any:
        """An output for `append_op` to fill."""
        if in_dynamic_mode():
            return Tensor()
        name = unique_name.generate(f"{self.name}.tmp")
        return self.create_variable(name, shape, dtype, stop_gradient=stop_gradient)

    def set_variable_initializer(self, var: Any, initializer: Any) -> None:
        """Fill `var` now, or when the startup program runs."""
        block = self.startup_program.global_block()
        if isinstance(var, Tensor):
            initializer(var, block)
            return
        with recording(block):
            initializer(block.create_var(var.name, var.shape, var.dtype, persistable=True), block)

    # Operators

    def append_op(self, *args: Any, **kwargs: Any) -> Any:
        """`append_op` in the current block."""
        return self.main_program.current_block().append_op(*args, **kwargs)

    def _apply(self, operator: str, attributes: Mapping[str, Any], **inputs: Any) -> Any:
        out = self.create_variable_for_type_inference(inputs["X"].dtype)
        self.append_op(operator, inputs, {"Out": out}, attributes)
        return out

    def append_bias_op(self, input_var: Any, dim_start: int = 1, dim_end: int | None = None) -> Any:
        """Add a bias that spans these axes, unless the layer's `bias_attr` is False."""
        shape = input_var.shape[dim_start:dim_end]
        bias = self.create_parameter(self.bias_attr, shape, input_var.dtype, is_bias=True)
        if bias is None:
            return input_var
        return self._apply("elementwise_add", {"axis": dim_start}, X=input_var, Y=bias)

    def append_activation(self, input_var: TensorLike) -> TensorLike:
        """Apply the operator that the layer's `act` names, if any."""
        act = self.kwargs.get("act")
        if not isinstance(act, (str, type(None))):
            raise TypeError(f"act must be the name of an operator, but received {act!r}")
        return input_var if act is None else self._apply(act, {}, X=input_var)


export(globals())
