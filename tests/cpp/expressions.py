"""C++ expressions, each with the Python that must give the same tensor.

`x` and `y` are float32[2, 3], between 0 and 1, and `i` is the int64 vector [1, 0].
"""

UNARY = """abs acos asin asinh assign atan atanh ceil conj cos cosh digamma erf erfinv exp expm1
floor isfinite isinf isnan lgamma log log10 log1p log2 logical_not nonzero reciprocal round rsqrt
sign sin sinh sqrt square tan tanh max mean min sum tril triu"""
BINARY = """add atan2 divide dot equal equal_all floor_divide fmax fmin greater_equal greater_than
kron less_equal less_than logical_and logical_or logical_xor maximum minimum multiply not_equal
remainder subtract"""
ALIKE = """x + y; 2 - x; x * 3; 1 / x; -x; x < y; x >= y; x == y; x != y; i & i; i | i * 2; i ^ i;
~i; x.abs(); x.exp(); x.floor(); x.log(); x.pow(2); x.maximum(y); x.minimum(y); x.max(); x.sum();
acosh(x + 1); all(x > y); any(x > y); argmax(x, 1); argmin(x, 0); clip(x, 0.3, 0.6); cumsum(x, 1);
flatten(x, 0, 1); gather(x, i); gather_nd(x, i); index_select(x, i, 1); masked_select(x, x > y);
pow(x, 3); scale(x, 2, 1); scatter(x, i, y); where(x > y, x, y); zeros_like(i); ones_like(x);
full_like(i, 2.5)"""

EXPRESSIONS = {
    **{f"paddle::{name}(x)": f"{name}(x)" for name in UNARY.split()},
    **{f"paddle::{name}(x, y)": f"{name}(x, y)" for name in BINARY.split()},
    **{f"{n}(x)": f"nn.functional.{n}(x)" for n in ("relu", "relu6", "sigmoid", "silu", "gelu")},
    **{text.strip(): text.strip() for text in ALIKE.split(";")},
    "(i + 6) / 2": "to_tensor([3, 3])",
    "real(x.cast(DataType::COMPLEX64))": "x",
    "imag(cast(x, DataType::COMPLEX64))": "x * 0",
    "elementwise_pow(x, y)": "x ** y",
    "index_sample(x, stack({i, i}))": "x[:, [1, 0]]",
    "mv(x, reshape(y.slice(0, 1), {3}))": "x @ y[0]",
    "x.matmul(y, true)": "x.T @ y",
    "addmm(matmul(x, y, false, true), x, transpose(y, {1, 0}), 2, 3)": "5 * x @ y.T",
    "experimental::sum(x, {0}, DataType::FLOAT64, true)": "x.sum(0, 'float64', True)",
    "expand(i, {2, 2})": "i.expand([2, 2])",
    "flip(x, {1})": "x.flip(1)",
    "roll(x, {1}, {1})": "x.roll(1, 1)",
    "tile(x, {2, 1})": "x.tile([2, 1])",
    "squeeze(unsqueeze(x, {0, 1}), {0})": "x[None]",
    "concat({x, y}, 1)": "concat([x, y], 1)",
    "split(x, {1, 2}, 1)[1]": "x[:, 1:]",
    "unbind(x, 1)[2]": "x[:, 2]",
    "slice(x, {1}, {1}, {3}, {}, {})": "x[:, 1:]",
    "std::get<1>(argsort(x, 1, true))": "argsort(x, 1, True)",
    "std::get<0>(topk(x, 2))": "topk(x, 2)[0]",
    "one_hot(i, 3)": "nn.functional.one_hot(i, 3)",
    "softmax(x, 0)": "nn.functional.softmax(x, 0)",
    "scatter_nd_add(x, unsqueeze(i, {1}), y)": "x + y.flip(0)",
    "take_along_axis(x, stack({i, i}), 1)": "x[:, [1, 0]]",
    "experimental::fill(x, 5)": "full([2, 3], 5.0)",
    "full({1}, 9007199254740993, DataType::INT64)": "to_tensor([2**53 + 1])",
    "ones({2}, DataType::BOOL)": "ones([2], 'bool')",
    "x.copy_to(CPUPlace(), true)": "x",
    "full({}, transpose(x, {1, 0}).data<float>()[1])": "x[1, 0]",
    "full({}, x.strides()[0] * product(x.dims()), DataType::INT64)": "to_tensor(18)",
    "[&] { Tensor t = x + 0; t.reshape({2, 2}); return t; }()": "x.flatten()[:4].reshape([2, 2])",
    "[&] { Tensor t; t.copy_(y, y.place(), true); return t; }()": "y",
}
