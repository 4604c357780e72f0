"""How a parameter is to be named, initialised and trained."""

from __future__ import annotations

import copy
import numbers
from typing import Any, TypeAlias

from paddleshim._core.namespace import export
from paddleshim.framework.initializers.base import Initializer
from paddleshim.regularizer import WeightDecayRegularizer


class ParamAttr:
    """The name, initializer, learning-rate factor and regularizer of a parameter."""

    def __init__(
        self,
        name: str | None = None,
        initializer: Any = None,
        learning_rate: float = 1.0,
        regularizer: Any = None,
        trainable: bool = True,
        do_model_average: bool = True,
        need_clip: bool = True,
    ) -> None:
        if not isinstance(name, (str, type(None))):
            raise TypeError(f"name must be a string, but received {type(name).__name__}")
        if name == "":
            raise ValueError("the name of a ParamAttr cannot be empty")
        if initializer is not None and not callable(initializer):
            raise TypeError(f"initializer must be an Initializer, but received {initializer!r}")
        if not isinstance(learning_rate, numbers.Real):
            raise TypeError(f"learning_rate must be a number, but received {learning_rate!r}")
        if not isinstance(trainable, bool):
            raise TypeError(f"trainable must be a bool, but received {trainable!r}")
        self.name: str | None = name
        self.initializer: Any = initializer
        self.learning_rate: Any = learning_rate
        self.regularizer: Any = regularizer
        self.trainable: bool = trainable
        self.do_model_average: bool = do_model_average
        self.need_clip: bool = need_clip

    def _to_kwargs(self, with_initializer: bool = False) -> dict[str, Any]:
        """The keywords for `Block.create_parameter`."""
        options = {**vars(self), "optimize_attr": {"learning_rate": self.learning_rate}}
        left_out = ("learning_rate",) if with_initializer else ("learning_rate", "initializer")
        return {name: value for name, value in options.items() if name not in left_out}

    @staticmethod
    def _to_attr(arg: Any) -> Any:
        """A new ParamAttr for any form of `weight_attr`, or False for "no parameter"."""
        if arg is None or arg is True:
            return ParamAttr()
        if arg is False:
            return False
        if isinstance(arg, ParamAttr):
            return copy.copy(arg)
        if isinstance(arg, (list, tuple)):
            return [ParamAttr._to_attr(item) for item in arg]
        if isinstance(arg, str):
            return ParamAttr(name=arg)
        if isinstance(arg, Initializer):
            return ParamAttr(initializer=arg)
        if isinstance(arg, WeightDecayRegularizer):
            return ParamAttr(regularizer=arg)
        raise TypeError(f"cannot make a ParamAttr from {type(arg).__name__}")


#: What a `weight_attr` may be. A string is the parameter's name, and False asks for no parameter.
ParamAttrLike: TypeAlias = ParamAttr | Initializer | WeightDecayRegularizer | str | bool | None


export(globals())
