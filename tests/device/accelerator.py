"""A fake accelerator: it has shapes and dtypes but no values, and is as strict as the real ones.

It refuses mixed devices, and what CUDA's or Apple's kernels refuse but the CPU's take. Its tensors
say `is_cuda`, so the code that paddleshim keeps for GPUs runs. Registering it changes torch for the
whole process, so whatever uses it runs in a process of its own.
"""

from contextlib import contextmanager

import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode, unset_fake_temporarily
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("fake")
DEVICE = torch.device("fake", 0)
FAKE = FakeTensorMode()
FakeTensor.is_cuda = property(lambda tensor: tensor.device == DEVICE)
_library = torch.library.Library("aten", "IMPL")  # torch has no shape rule for this one
_library.impl("_fused_sgd_", lambda *args, **kwargs: None, "Meta")
torch.autograd.set_multithreading_enabled(False)


class Refused(RuntimeError):
    """A real GPU would not run this call."""


def demand(condition, function, what):
    if not condition:
        raise Refused(f"on a GPU, {function} needs {what}")


def tensors(tree):
    return [x for x in tree_leaves(tree) if isinstance(x, torch.Tensor)]


#: cuBLAS, cuDNN and the pooling kernels have no integers, and do not promote.
PRODUCTS = {"mm", "addmm", "bmm", "baddbmm", "mv", "addmv", "dot", "convolution"}
POOLS = {f"{kind}{rank}d" for kind in ("avg_pool", "_adaptive_avg_pool") for rank in (2, 3)}
POOLS |= {"max_pool2d_with_indices", "max_pool3d_with_indices"}
#: cuSOLVER has no half precision.
SOLVERS = {"_linalg_svd", "_linalg_eigh", "_linalg_det", "_linalg_solve_ex", "linalg_qr"}
SOLVERS |= {"linalg_inv_ex", "linalg_cholesky_ex", "linalg_lu_factor_ex"}
#: These write with their first operand's device, and torch's shape rules do not compare the others.
SCATTERS = {"index_add", "index_copy", "scatter", "scatter_add", "gather", "index_select"}


def check_kernel(name, args, kwargs):
    given = tensors((args, kwargs))
    floats = all(x.is_floating_point() or x.is_complex() for x in given)
    if name in PRODUCTS or name in POOLS:
        demand(floats and len({x.dtype for x in given}) == 1, name, "floats of one dtype")
    if name in SOLVERS:
        demand(given[0].dtype not in (torch.float16, torch.bfloat16), name, "32 bits or more")
    if name.rstrip("_") in SCATTERS:
        demand(all(x.device == DEVICE for x in given), name, "every operand on the device")
    if name.startswith("_fused_") and name.endswith("_"):  # an optimiser
        lists = [each for each in args if isinstance(each, list) and each]
        demand(all(x.device == DEVICE for x in tensors(lists)), name, "its lists on the device")
        for row in zip(*(lists if "sgd" in name else lists[:-1]), strict=True):
            layouts = {(x.dtype, x.shape, x.is_contiguous() or x.stride()) for x in row}
            demand(len(layouts) == 1, name, "a parameter and its state in one dtype and layout")
    if generator := kwargs.get("generator"):
        demand(generator.device.type != "cpu", name, "a generator of the device")


def as_fake(tensor):
    if isinstance(tensor, FakeTensor):
        return tensor
    return FAKE.from_tensor(tensor, static_shapes=True)


class Kernels(TorchDispatchMode):
    """Checks each call that involves the accelerator, and keeps all others real."""

    def __init__(self, float64):
        super().__init__()
        self.float64 = float64

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        leaves = tree_leaves((args, kwargs))
        devices = [x.device for x in tensors(leaves)]
        devices += [x for x in leaves if isinstance(x, torch.device)]
        if DEVICE in devices:
            check_kernel(function.overloadpacket.__name__, args, kwargs)
        elif not any(isinstance(x, FakeTensor) for x in leaves):
            with unset_fake_temporarily():
                return function(*args, **kwargs)
        args, kwargs = tree_map_only(torch.Tensor, as_fake, (args, kwargs))
        results = function(*args, **kwargs)
        for x in () if self.float64 else tensors(results):
            wide = x.dtype in (torch.float64, torch.complex128) and x.device == DEVICE
            demand(not wide, function, "float64, which Apple's lack")
        return results


class Cudnn(TorchFunctionMode):
    """Checks a recurrent network before torch takes it apart, as it does on any other device."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function in (torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu) and args[0].is_cuda:
            dense = all(state.is_contiguous() for state in tensors(args[1]))
            demand(dense, function.__name__, "a contiguous first state")
        return function(*args, **(kwargs or {}))


def attention(query, key, value, attn_mask=None, dropout_p=0.0, is_causal=False, **options):
    """One fused kernel where CUDA has one. Torch would take it apart too."""
    operands = query, key, value
    fusable = all(x.is_cuda and x.ndim == 4 and x.stride(-1) == 1 for x in operands)
    if attn_mask is not None or options.get("enable_gqa") or not fusable:
        return PLAIN_ATTENTION(*operands, attn_mask, dropout_p, is_causal, **options)
    fused = torch.ops.aten._scaled_dot_product_efficient_attention
    return fused(*operands, None, True, dropout_p, is_causal, scale=options.get("scale"))[0]


PLAIN_ATTENTION = torch.nn.functional.scaled_dot_product_attention
torch.nn.functional.scaled_dot_product_attention = attention


@contextmanager
def running(float64=True):
    """Within it, `DEVICE` works. Without `float64` it is also as strict as Apple's GPUs."""
    with FAKE, Kernels(float64), Cudnn():
        yield
