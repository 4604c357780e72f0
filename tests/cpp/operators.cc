// Operators for the tests, all in one file so that the header is compiled once.
#include <thread>

#include "paddle/extension.h"

using paddle::DataType, paddle::Grad, paddle::Optional, paddle::Tensor, paddle::Vec;
using Tensors = std::vector<Tensor>;
using Shape = std::vector<int64_t>;
using Shapes = std::vector<Shape>;
using Dtypes = std::vector<DataType>;

#define UNARY(name, kernel) \
  PD_BUILD_OP(name).Inputs({"X"}).Outputs({"Out"}).SetKernelFn(PD_KERNEL(kernel))

// It gives its input back, and has no gradient. Paddle has an operator of this name.
Tensors Same(const Tensor& x) { return {x}; }
UNARY(relu, Same);

// A weighted sum plus an optional bias, and the number of its terms.
Tensors Mix(const Tensors& xs, const paddle::optional<Tensor>& bias,
            const std::vector<float>& weights) {
  Tensor total = bias ? bias.get() : paddle::zeros_like(xs.at(0));
  for (size_t i = 0; i < xs.size(); ++i) total = total + xs[i] * weights.at(i);
  return {total, paddle::full({}, xs.size(), DataType::INT64)};
}
Shapes MixShapes(const Shapes& xs, const paddle::optional<Shape>&) { return {xs.at(0), {}}; }
Dtypes MixDtypes(const Dtypes& xs, const paddle::optional<DataType>&) {
  return {xs.at(0), DataType::INT64};
}
void MixGrad(const Tensor& grad, const std::vector<float>& weights, Tensor* bias_grad,
             std::vector<Tensor*> x_grads) {
  *bias_grad = grad;
  for (size_t i = 0; i < x_grads.size(); ++i) *x_grads[i] = weights[i] * grad;
}
PD_BUILD_OP(mix)
    .Inputs({Vec("X"), Optional("Bias")}).Outputs({"Out", "Count"})
    .Attrs({"weights: std::vector<float>"})
    .SetKernelFn(PD_KERNEL(Mix))
    .SetInferShapeFn(PD_INFER_SHAPE(MixShapes)).SetInferDtypeFn(PD_INFER_DTYPE(MixDtypes));
PD_BUILD_GRAD_OP(mix)
    .Inputs({Grad("Out")}).Outputs({Grad(Optional("Bias")), Grad(Vec("X"))})
    .Attrs({"weights: std::vector<float>"})
    .SetKernelFn(PD_KERNEL(MixGrad));

// A cast to float64, whose gradient is not cast back.
Tensors Widen(const Tensor& x) { return {x.cast(DataType::FLOAT64)}; }
Dtypes WidenDtypes(DataType) { return {DataType::FLOAT64}; }
UNARY(widen, Widen).SetInferDtypeFn(PD_INFER_DTYPE(WidenDtypes));
PD_BUILD_GRAD_OP(widen).Inputs({Grad("Out")}).Outputs({Grad("X")}).SetKernelFn(PD_KERNEL(Same));

// x = exp(x + y), in place.
void Grow(Tensor& x, const Tensor& y) {
  float* own = x.data<float>();
  for (int64_t i = 0; i < x.numel(); ++i) own[i] = std::exp(own[i] + y.data<float>()[i]);
}
Tensors GrowGrad(const Tensor& out, Tensor& grad) {
  for (int64_t i = 0; i < out.numel(); ++i) grad.data<float>()[i] *= out.data<float>()[i];
  return {grad};
}
PD_BUILD_OP(grow).Inputs({"X", "Y"}).Outputs({"Out"}).SetInplaceMap({{"X", "Out"}})
    .SetKernelFn(PD_KERNEL(Grow));
PD_BUILD_GRAD_OP(grow).Inputs({"Out", Grad("Out")}).Outputs({Grad("X"), Grad("Y")})
    .SetInplaceMap({{Grad("Out"), Grad("X")}}).SetKernelFn(PD_KERNEL(GrowGrad));

// Adds one to each of a list, in place, by assigning new tensors.
void Bump(paddle::optional<Tensors>& xs) {
  if (xs) for (Tensor& x : *xs) x = x + 1;
}
PD_BUILD_OP(bump).Inputs({Optional(Vec("X"))}).Outputs({Optional(Vec("Out"))})
    .SetInplaceMap({{Optional(Vec("X")), Optional(Vec("Out"))}}).SetKernelFn(PD_KERNEL(Bump));

// Every type of attribute, as numbers.
void Attributes(const Tensor&, bool a, int b, const int64_t& c, float d, double e, std::string f,
                const std::vector<int>& g, Shape h, std::vector<float> i, std::vector<double> j,
                const std::vector<std::string>& k, Tensor* out) {
  const double all[] = {1. * a, 1. * b, 1. * c, d, e, 1. * f.size(),
                        1. * g.at(1), 1. * h.at(0), i.at(0), j.at(0), 1. * k.at(1).size()};
  out->reshape({11});
  std::copy(all, all + 11, out->mutable_data<double>(paddle::CPUPlace()));
}
Shapes AttributesShape(const Shape&, bool, int, int64_t, float, double, std::string,
                       std::vector<int>, std::vector<float>) { return {{11}}; }
Dtypes Doubles(DataType) { return {DataType::FLOAT64}; }
UNARY(attributes, Attributes)
    .Attrs({"a: bool", "b: int", "c:int64_t", "lambda: float", "name: double", "X: std::string",
            "g: std::vector<int>", "h: std::vector<int64_t>", "i: std::vector<float>",
            "j: std::vector<double>", "k: std::vector<std::string>"})
    .SetInferShapeFn(PD_INFER_SHAPE(AttributesShape)).SetInferDtypeFn(PD_INFER_DTYPE(Doubles));

// The elements of a tensor as a kernel reads them, after a conversion to each half type and back.
template <class Half>
Tensors Through(const Tensor& x) {
  Tensor half(x.place(), x.shape()), back = paddle::empty_like(x);
  for (int64_t i = 0; i < x.numel(); ++i) {
    back.data<float>()[i] = half.mutable_data<Half>()[i] = Half(x.data<float>()[i]);
  }
  return {half, back};
}
PD_BUILD_OP(through_float16).Inputs({"X"}).Outputs({"Half", "Back"})
    .SetKernelFn(PD_KERNEL(Through<paddle::float16>));
PD_BUILD_OP(through_bfloat16).Inputs({"X"}).Outputs({"Half", "Back"})
    .SetKernelFn(PD_KERNEL(Through<paddle::bfloat16>));

template <class Half>
Tensors Limits() {
  using limits = std::numeric_limits<Half>;
  const float all[] = {limits::lowest(), limits::max(), limits::min(), limits::epsilon(),
                       limits::infinity(), abs(Half(-1.5f)), abs(-1.5f)};
  Tensor out = paddle::empty({7});
  std::copy(all, all + 7, out.data<float>());
  return {out};
}
PD_BUILD_OP(limits_float16).Outputs({"Out"}).SetKernelFn(PD_KERNEL(Limits<paddle::float16>));
PD_BUILD_OP(limits_bfloat16).Outputs({"Out"}).SetKernelFn(PD_KERNEL(Limits<paddle::bfloat16>));

Tensors Ratio(const Tensor& x) {
  Tensor out = paddle::empty({x.numel() - 1}, x.dtype());
  PD_DISPATCH_FLOATING_AND_INTEGRAL_AND_COMPLEX_TYPES(x.type(), "ratio", ([&] {
    const data_t* in = x.data<data_t>();
    for (int64_t i = 0; i < out.size(); ++i) out.data<data_t>()[i] = in[i] * in[i] / in[i + 1];
  }));
  return {out};
}
UNARY(ratio, Ratio);

// Evaluates the C++ expression of this text. test_api.py has each in Python too.
Tensors Evaluate(const Tensor& x, const Tensor& y, const Tensor& i, const std::string& text) {
  using namespace paddle;
#define CASE(...) if (text == #__VA_ARGS__) return {__VA_ARGS__};
#include "expressions.h"
  PD_THROW("no expression ", text);
}
PD_BUILD_OP(evaluate).Inputs({"X", "Y", "I"}).Outputs({"Out"}).Attrs({"text: std::string"})
    .SetKernelFn(PD_KERNEL(Evaluate));

Tensors FromThread(const Tensor& x) {
  Tensor out;
  std::thread([&] { out = x + x; }).join();
  return {out};
}
UNARY(from_thread, FromThread);

Tensors Fail(const Tensor& x, const std::string& how) {
  PD_CHECK(how != "check", "it was ", 1, " check");
  PADDLE_ENFORCE_NE(how, "enforce", phi::errors::InvalidArgument("%s is %d%% wrong", how, 100));
  if (how == "standard") throw std::logic_error("illogical");
  if (how == "number") throw 1;
  if (how == "function") return {paddle::reshape(x, {7, 7})};
  if (how == "rows") return {x.slice(0, 99)};
  if (how == "undefined") return {x + Tensor()};
  if (how == "dtype") x.data<int>();
  return {x, x};
}
UNARY(fail, Fail).Attrs({"how: std::string"});
UNARY(mismatched, Fail).Attrs({"how: int"});
