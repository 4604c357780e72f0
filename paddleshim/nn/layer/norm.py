"""Normalisation layers."""

from __future__ import annotations

import math
from typing import Any

from paddleshim._core.aliases import DTypeLike, PlaceLike, TensorLike
from paddleshim._core.dtype import as_torch, dtype_name, get_default_dtype
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._job.environment import ParallelEnv
from paddleshim._kernels import norm as kernels
from paddleshim._kernels import spatial as _spatial
from paddleshim.framework.param_attr import ParamAttr, ParamAttrLike
from paddleshim.nn import functional
from paddleshim.nn.functional import norm as F
from paddleshim.nn.initializer import Constant, Normal
from paddleshim.nn.layer.function_layer import KeywordLayer, arguments
from paddleshim.nn.layer.layers import Layer, _KeepsPrecision


class _Norm(Layer):
    #: The ranks of input that it takes, if not all.
    _ranks: tuple[int, ...] = ()
    #: The arguments that `repr` shows.
    _shown: tuple[str, ...] = ()

    def _remember(self, **options: Any) -> Any:
        """Keep arguments under Paddle's names for them, such as `_epsilon`."""
        vars(self).update({f"_{key}": value for key, value in options.items()})

    def _affine(
        self, size: int, weight_attr: Any, bias_attr: Any, dtype: Any = None, device: Any = None
    ) -> Any:
        """A scale of ones and a bias of zeros, or None where the attribute is False."""
        return (
            self.create_parameter([size], weight_attr, dtype, False, Constant(1.0), device),
            self.create_parameter([size], bias_attr, dtype, True, Constant(0.0), device),
        )

    def _check_input_dim(self, input: Any) -> Any:
        if self._ranks and _spatial.rank(input) not in self._ranks:
            wanted = " or ".join(f"{rank}-D" for rank in self._ranks)
            raise ValueError(f"expected a {wanted} input, but its shape is {list(input.shape)}")

    def extra_repr(self) -> str:
        values = {key: getattr(self, f"_{key}") for key in self._shown}
        return ", ".join(f"{key}={value}" for key, value in values.items() if value != "NCHW")


class _RunningNorm(_Norm):
    """The running statistics are frozen parameters, `_mean` and `_variance`."""

    def _build(
        self, size: int, weight_attr: Any, dtype: Any, names: Any, averaged: bool = True
    ) -> Any:
        self._dtype = "float32" if as_torch(dtype).itemsize < 4 else dtype_name(as_torch(dtype))
        self.weight, self.bias = self._affine(size, weight_attr, self._bias_attr, self._dtype)
        self._mean, self._variance = (
            self.create_parameter(
                [size],
                ParamAttr(name, Constant(start), trainable=False, do_model_average=averaged),
                self._dtype,
            )
            for name, start in zip(names, (0.0, 1.0), strict=True)
        )


class BatchNorm(_RunningNorm, _KeepsPrecision):
    """Batch normalisation of any rank, followed by the activation that `act` names."""

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        dtype: DTypeLike = "float32",
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        super().__init__()
        self._remember(**arguments(locals()))
        names = moving_mean_name, moving_variance_name
        self._build(num_channels, param_attr, dtype, names, do_model_average_for_mean_and_var)
        self.training = not is_test

    def forward(self, input: TensorLike) -> TensorLike:
        tensors = input, self._mean, self._variance, self.weight, self.bias
        options = self._momentum, self._epsilon, F._layout(input, self._data_layout)
        forced = bool(self._use_global_stats), self._trainable_statistics
        y = kernels.batch_norm(*tensors, not self.training, *options, *forced)
        return y if self._act is None else getattr(functional, self._act)(y)


class _BatchNormBase(_RunningNorm):
    _formats: tuple[str, ...] = ("NC", *_spatial.ALL_FORMATS)
    _shown = ("num_features", "momentum", "epsilon", "data_format")

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._remember(**arguments(locals()))
        names = (None, None) if name is None else (f"{name}_mean", f"{name}_variance")
        self._build(num_features, weight_attr, get_default_dtype(), names)

    def _check_data_format(self, input: Any) -> Any:
        check_choice("data_format", input, self._formats)

    def forward(self, input: TensorLike) -> TensorLike:
        self._check_data_format(self._data_format)
        self._check_input_dim(input)
        tensors = input, self._mean, self._variance, self.weight, self.bias
        options = self._momentum, self._epsilon, self._data_format, self._use_global_stats
        return F.batch_norm(*tensors, self.training, *options)


class BatchNorm1D(_BatchNormBase):
    """Batch normalisation of vectors or sequences."""

    _ranks, _formats = (2, 3), ("NC", "NCL", "NLC", "NCHW", "NHWC")

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCL",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(**arguments(locals()))


class BatchNorm2D(_BatchNormBase):
    """Batch normalisation of images."""

    _ranks, _formats = (4,), ("NCHW", "NHWC")


class BatchNorm3D(_BatchNormBase):
    """Batch normalisation of volumes."""

    _ranks, _formats = (5,), ("NCDHW", "NDHWC", "NCHW", "NHWC")

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCDHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(**arguments(locals()))


class SyncBatchNorm(_BatchNormBase):
    """Batch normalisation over the batches of every process. It trains in one process only."""

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(**arguments(locals()))
        for key, start in (("weight", 1.0), ("bias", 0.0)):
            if getattr(self, key) is None:  # Paddle keeps a frozen one, and checkpoints have it
                frozen = ParamAttr(initializer=Constant(start), trainable=False)
                parameter = self.create_parameter(
                    [num_features], frozen, self._dtype, key == "bias"
                )
                setattr(self, key, parameter)

    def forward(self, x: TensorLike) -> TensorLike:
        if not self.training or self._use_global_stats or ParallelEnv().world_size == 1:
            return super().forward(x)
        from paddleshim._kernels.sync_norm import sync_batch_norm  # few need it

        state = self._mean, self._variance, self.weight, self.bias
        return sync_batch_norm(x, *state, self._momentum, self._epsilon, self._data_format)

    @classmethod
    def convert_sync_batchnorm(cls, layer: Any) -> Any:
        """`layer`, with a SyncBatchNorm over the same parameters for each BatchNorm1D, 2D or 3D."""
        result = layer
        if isinstance(layer, _BatchNormBase):
            result = SyncBatchNorm(
                layer._num_features,
                layer._momentum,
                layer._epsilon,
                False if layer.weight is None else None,
                False if layer.bias is None else None,
                layer._data_format,
            )
            result._remember(
                weight_attr=layer._weight_attr,
                bias_attr=layer._bias_attr,
                use_global_stats=layer._use_global_stats,
                name=layer._name,
            )
            result.training = layer.training
            for name, parameter in layer.named_parameters(include_sublayers=False):
                setattr(result, name, parameter)
        for name, child in layer.named_children():
            result.add_sublayer(name, cls.convert_sync_batchnorm(child))
        return result


class LayerNorm(_Norm):
    """Normalisation over the last axes. The weight and the bias are flat."""

    _shown = ("normalized_shape", "epsilon")

    @public(aliases=F._EPS)
    @_spatial.positional(3, ("weight_attr", "bias_attr", "name"))
    def __init__(
        self,
        normalized_shape: Any,
        epsilon: float = 1e-05,
        *,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype or get_default_dtype())
        shape = (
            list(normalized_shape) if hasattr(normalized_shape, "__len__") else [normalized_shape]
        )
        self._normalized_shape, self._epsilon = shape, epsilon
        self._weight_attr = weight_attr if elementwise_affine else False
        self._bias_attr = bias_attr if elementwise_affine and bias else False
        self.weight, self.bias = self._affine(
            math.prod(shape), self._weight_attr, self._bias_attr, dtype, device
        )

    def forward(self, input: TensorLike) -> TensorLike:
        return F.layer_norm(input, self._normalized_shape, self.weight, self.bias, self._epsilon)


class GroupNorm(_Norm):
    """Normalisation of each group of channels in each sample."""

    _shown = ("num_groups", "num_channels", "epsilon")

    @public(aliases=F._EPS)
    @_spatial.positional(4, ("weight_attr", "bias_attr", "data_format", "name"))
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-05,
        *,
        affine: bool = True,
        device: PlaceLike = None,
        dtype: DTypeLike = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype or get_default_dtype())
        check_choice("data_format", data_format, _spatial.ALL_FORMATS)
        self._num_groups, self._num_channels, self._epsilon = num_groups, num_channels, epsilon
        self._data_format = F._LAYOUTS[data_format]
        weight_attr, bias_attr = (weight_attr, bias_attr) if affine else (False, False)
        self._remember(weight_attr=weight_attr, bias_attr=bias_attr)
        self.weight, self.bias = self._affine(num_channels, weight_attr, bias_attr, dtype, device)
        for parameter in self.parameters():
            parameter.stop_gradient |= parameter.optimize_attr["learning_rate"] == 0

    def forward(self, input: TensorLike) -> TensorLike:
        options = self._epsilon, self.weight, self.bias, self._data_format
        return F.group_norm(input, self._num_groups, *options)


class _InstanceNormBase(_Norm):
    _shown = ("num_features", "epsilon")

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-05,
        momentum: float = 0.9,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._remember(**arguments(locals()))
        if (weight_attr is False) != (bias_attr is False):
            raise AssertionError("weight_attr and bias_attr must both be False, or neither")
        self.scale, self.bias = self._affine(num_features, weight_attr, bias_attr)

    def forward(self, input: TensorLike) -> TensorLike:
        self._check_input_dim(input)
        return F.instance_norm(
            input,
            weight=self.scale,
            bias=self.bias,
            eps=self._epsilon,
            data_format=self._data_format,
        )


class InstanceNorm1D(_InstanceNormBase):
    """Normalisation of each channel of each sequence."""

    _ranks = (2, 3)

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-05,
        momentum: float = 0.9,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(**arguments(locals()))


class InstanceNorm2D(_InstanceNormBase):
    """Normalisation of each channel of each image."""

    _ranks = (4,)


class InstanceNorm3D(_InstanceNormBase):
    """Normalisation of each channel of each volume."""

    _ranks = (5,)

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-05,
        momentum: float = 0.9,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(**arguments(locals()))


class LocalResponseNorm(KeywordLayer):
    """Normalisation by the mean square of nearby channels."""

    def __init__(
        self,
        size: int,
        alpha: float = 0.0001,
        beta: float = 0.75,
        k: float = 1.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(F.local_response_norm, locals())


class SpectralNorm(_Norm):
    """Divides a weight by its largest singular value. Every call iterates from the same vectors."""

    def __init__(
        self,
        weight_shape: Any,
        dim: int = 0,
        power_iters: int = 1,
        eps: float = 1e-12,
        dtype: Any = "float32",
    ) -> None:
        super().__init__()
        self._remember(**arguments(locals()))
        if dim >= len(weight_shape) or min(weight_shape) < 1:
            raise AssertionError(f"{weight_shape} must be positive sizes, and have an axis {dim}")
        rows, frozen = weight_shape[dim], ParamAttr(initializer=Normal(), trainable=False)
        self.weight_u = self.create_parameter([rows], frozen, dtype)
        self.weight_v = self.create_parameter([math.prod(weight_shape) // rows], frozen, dtype)

    def forward(self, x: TensorLike) -> TensorLike:
        options = self._dim, self._power_iters, self._eps
        return kernels.spectral_norm(x, self.weight_u, self.weight_v, *options)


export(globals())
