// Functions of tensors. Most call the operator of their name, as `_C_ops` does in Python.
#pragma once

#include <tuple>

#include "paddleshim/tensor.h"

namespace paddleshim {

using Tensors = std::vector<paddle::Tensor>;

// An argument of an operator, as a Python object. It lives only as long as the call.
class Operand {
 public:
  Operand(bool value);
  Operand(int value) : Operand(paddle::Scalar(value)) {}
  Operand(const paddle::Scalar& value);
  Operand(paddle::DataType value);
  Operand(const paddle::IntArray& value);
  Operand(const std::vector<int>& value) : Operand(paddle::IntArray(value)) {}
  Operand(const std::vector<int64_t>& value) : Operand(paddle::IntArray(value)) {}
  Operand(const paddle::Tensor& value);
  Operand(const Tensors& value);
  Operand(const Operand&) = delete;
  ~Operand();

  void* object;
};

// The results of one of Paddle's operators, as one list.
Tensors call(const char* name, std::initializer_list<Operand> operands);

inline std::tuple<paddle::Tensor, paddle::Tensor> pair(const Tensors& results) {
  return {results.at(0), results.at(1)};
}

}  // namespace paddleshim

namespace paddle {

Tensor empty(const IntArray& shape, DataType dtype = DataType::FLOAT32,
             const Place& place = CPUPlace());
Tensor full(const IntArray& shape, const Scalar& value, DataType dtype = DataType::FLOAT32,
            const Place& place = CPUPlace());
Tensor empty_like(const Tensor& x, DataType dtype = {}, const Place& place = {});
Tensor full_like(const Tensor& x, const Scalar& value, DataType dtype = {},
                 const Place& place = {});

#define PADDLESHIM_CONSTANT(name, value)                                                     \
  inline Tensor name(const IntArray& shape, DataType dtype = DataType::FLOAT32,              \
                     const Place& place = CPUPlace()) {                                      \
    return full(shape, value, dtype, place);                                                 \
  }                                                                                          \
  inline Tensor name##_like(const Tensor& x, DataType dtype = {}, const Place& place = {}) { \
    return full_like(x, value, dtype, place);                                                \
  }
PADDLESHIM_CONSTANT(zeros, 0)
PADDLESHIM_CONSTANT(ones, 1)

// A function with these parameters, which passes the arguments that follow to its operator.
#define PADDLESHIM_OP(name, parameters, ...) \
  inline Tensor name parameters { return paddleshim::call(#name, {__VA_ARGS__}).at(0); }
#define PD_UNARY(name) PADDLESHIM_OP(name, (const Tensor& x), x)
#define PD_BINARY(name) PADDLESHIM_OP(name, (const Tensor& x, const Tensor& y), x, y)
#define PD_REDUCTION(name) \
  PADDLESHIM_OP(name, (const Tensor& x, const IntArray& axis = {}, bool keepdim = false), \
                x, axis, keepdim)
#define PD_WITH_INTS(name) \
  PADDLESHIM_OP(name, (const Tensor& x, const IntArray& ints = {}), x, ints)

PD_UNARY(abs) PD_UNARY(acos) PD_UNARY(acosh) PD_UNARY(asin) PD_UNARY(asinh) PD_UNARY(assign)
PD_UNARY(atan) PD_UNARY(atanh) PD_UNARY(bitwise_not) PD_UNARY(ceil) PD_UNARY(conj) PD_UNARY(cos)
PD_UNARY(cosh) PD_UNARY(digamma) PD_UNARY(erf) PD_UNARY(erfinv) PD_UNARY(exp) PD_UNARY(expm1)
PD_UNARY(floor) PD_UNARY(imag) PD_UNARY(isfinite) PD_UNARY(isinf) PD_UNARY(isnan) PD_UNARY(lgamma)
PD_UNARY(log) PD_UNARY(log10) PD_UNARY(log1p) PD_UNARY(log2) PD_UNARY(logical_not) PD_UNARY(nonzero)
PD_UNARY(real) PD_UNARY(reciprocal) PD_UNARY(relu) PD_UNARY(relu6) PD_UNARY(round) PD_UNARY(rsqrt)
PD_UNARY(sigmoid) PD_UNARY(sign) PD_UNARY(silu) PD_UNARY(sin) PD_UNARY(sinh) PD_UNARY(sqrt)
PD_UNARY(square) PD_UNARY(tan) PD_UNARY(tanh)

PD_BINARY(add) PD_BINARY(atan2) PD_BINARY(bitwise_and) PD_BINARY(bitwise_or) PD_BINARY(bitwise_xor)
PD_BINARY(dot) PD_BINARY(elementwise_pow) PD_BINARY(equal) PD_BINARY(equal_all)
PD_BINARY(floor_divide) PD_BINARY(fmax) PD_BINARY(fmin) PD_BINARY(gather_nd)
PD_BINARY(greater_equal) PD_BINARY(greater_than) PD_BINARY(index_sample) PD_BINARY(kron)
PD_BINARY(less_equal) PD_BINARY(less_than) PD_BINARY(logical_and) PD_BINARY(logical_or)
PD_BINARY(logical_xor) PD_BINARY(masked_select) PD_BINARY(maximum) PD_BINARY(minimum)
PD_BINARY(multiply) PD_BINARY(mv) PD_BINARY(not_equal) PD_BINARY(remainder) PD_BINARY(subtract)

PD_REDUCTION(all) PD_REDUCTION(any) PD_REDUCTION(max) PD_REDUCTION(mean) PD_REDUCTION(min)

PD_WITH_INTS(expand) PD_WITH_INTS(flip) PD_WITH_INTS(reshape) PD_WITH_INTS(squeeze)
PD_WITH_INTS(tile) PD_WITH_INTS(transpose) PD_WITH_INTS(unsqueeze)

PADDLESHIM_OP(addmm, (const Tensor& input, const Tensor& x, const Tensor& y, float beta = 1,
                      float alpha = 1), input, x, y, Scalar(beta), Scalar(alpha))
PADDLESHIM_OP(argmax, (const Tensor& x, const Scalar& axis, bool keepdims = false,
                       bool flatten = false, DataType dtype = DataType::INT64),
              x, axis, keepdims, flatten, dtype)
PADDLESHIM_OP(argmin, (const Tensor& x, const Scalar& axis, bool keepdims = false,
                       bool flatten = false, DataType dtype = DataType::INT64),
              x, axis, keepdims, flatten, dtype)
PADDLESHIM_OP(cast, (const Tensor& x, DataType dtype), x, dtype)
PADDLESHIM_OP(clip, (const Tensor& x, const Scalar& low, const Scalar& high), x, low, high)
PADDLESHIM_OP(concat, (const std::vector<Tensor>& x, const Scalar& axis = 0), x, axis)
PADDLESHIM_OP(cumsum, (const Tensor& x, const Scalar& axis = -1, bool flatten = false,
                       bool exclusive = false, bool reverse = false),
              x, axis, flatten, exclusive, reverse)
PADDLESHIM_OP(flatten, (const Tensor& x, int start = 1, int stop = 1), x, start, stop)
PADDLESHIM_OP(gather, (const Tensor& x, const Tensor& index, const Scalar& axis = 0),
              x, index, axis)
PADDLESHIM_OP(gelu, (const Tensor& x, bool approximate = false), x, approximate)
PADDLESHIM_OP(index_select, (const Tensor& x, const Tensor& index, int axis = 0), x, index, axis)
PADDLESHIM_OP(matmul, (const Tensor& x, const Tensor& y, bool transpose_x = false,
                       bool transpose_y = false), x, y, transpose_x, transpose_y)
PADDLESHIM_OP(one_hot, (const Tensor& x, const Scalar& classes), x, classes)
PADDLESHIM_OP(pow, (const Tensor& x, const Scalar& y = 1), x, y)
PADDLESHIM_OP(roll, (const Tensor& x, const IntArray& shifts, const IntArray& axis = {}),
              x, shifts, axis)
PADDLESHIM_OP(scale, (const Tensor& x, const Scalar& factor = 1, const Scalar& bias = 0,
                      bool bias_after_scale = true), x, factor, bias, bias_after_scale)
PADDLESHIM_OP(scatter, (const Tensor& x, const Tensor& index, const Tensor& updates,
                        bool overwrite = true), x, index, updates, overwrite)
PADDLESHIM_OP(scatter_nd_add, (const Tensor& x, const Tensor& index, const Tensor& updates),
              x, index, updates)
PADDLESHIM_OP(slice, (const Tensor& x, const IntArray& axes, const IntArray& starts,
                      const IntArray& ends, const IntArray& infer_flags,
                      const IntArray& decrease_axis),
              x, axes, starts, ends, infer_flags, decrease_axis)
PADDLESHIM_OP(softmax, (const Tensor& x, int axis), x, axis)
PADDLESHIM_OP(stack, (const std::vector<Tensor>& x, int axis = 0), x, axis)
PADDLESHIM_OP(sum, (const Tensor& x, const IntArray& axis = {}, DataType dtype = {},
                    bool keepdim = false), x, axis, dtype, keepdim)
PADDLESHIM_OP(take_along_axis, (const Tensor& x, const Tensor& index, int axis), x, index, axis)
PADDLESHIM_OP(tril, (const Tensor& x, int diagonal = 0), x, diagonal)
PADDLESHIM_OP(triu, (const Tensor& x, int diagonal = 0), x, diagonal)
PADDLESHIM_OP(where, (const Tensor& condition, const Tensor& x, const Tensor& y), condition, x, y)

// Unlike Python's, it gives integers for integers.
inline Tensor divide(const Tensor& x, const Tensor& y) {
  return paddleshim::call("legacy_divide", {x, y}).at(0);
}
inline Tensor fill(const Tensor& x, const Scalar& value = 0) { return full_like(x, value); }
inline Tensor copy_to(const Tensor& x, const Place& place, bool blocking) {
  return x.copy_to(place, blocking);
}
inline std::tuple<Tensor, Tensor> argsort(const Tensor& x, int axis = -1, bool descending = false,
                                          bool stable = false) {
  return paddleshim::pair(paddleshim::call("argsort", {x, axis, descending, stable}));
}
inline std::tuple<Tensor, Tensor> topk(const Tensor& x, const Scalar& k = 1, int axis = -1,
                                       bool largest = true, bool sorted = true) {
  return paddleshim::pair(paddleshim::call("topk", {x, k, axis, largest, sorted}));
}
inline std::vector<Tensor> split(const Tensor& x, const IntArray& sections, const Scalar& axis) {
  return paddleshim::call("split", {x, sections, axis});
}
inline std::vector<Tensor> unbind(const Tensor& x, int axis = 0) {
  return paddleshim::call("unbind", {x, axis});
}

// A number beside a tensor takes that tensor's dtype.
#define PADDLESHIM_INFIX(op, name) \
  inline Tensor operator op(const Tensor& x, const Tensor& y) { return name(x, y); }
#define PADDLESHIM_ARITHMETIC(op, name)                                   \
  PADDLESHIM_INFIX(op, name)                                              \
  inline Tensor operator op(const Tensor& x, const Scalar& y) {           \
    return name(x, full({}, y, x.dtype(), x.place()));                    \
  }                                                                       \
  inline Tensor operator op(const Scalar& x, const Tensor& y) {           \
    return name(full({}, x, y.dtype(), y.place()), y);                    \
  }
PADDLESHIM_ARITHMETIC(+, add) PADDLESHIM_ARITHMETIC(-, subtract)
PADDLESHIM_ARITHMETIC(*, multiply) PADDLESHIM_ARITHMETIC(/, divide)
PADDLESHIM_INFIX(&, bitwise_and) PADDLESHIM_INFIX(|, bitwise_or) PADDLESHIM_INFIX(^, bitwise_xor)
PADDLESHIM_INFIX(<, less_than) PADDLESHIM_INFIX(<=, less_equal) PADDLESHIM_INFIX(==, equal)
PADDLESHIM_INFIX(>, greater_than) PADDLESHIM_INFIX(>=, greater_equal)
PADDLESHIM_INFIX(!=, not_equal)
inline Tensor operator-(const Tensor& x) { return x * -1; }
inline Tensor operator~(const Tensor& x) { return bitwise_not(x); }

#undef PADDLESHIM_ARITHMETIC
#undef PADDLESHIM_CONSTANT
#undef PADDLESHIM_INFIX
#undef PADDLESHIM_OP
#undef PD_BINARY
#undef PD_REDUCTION
#undef PD_UNARY
#undef PD_WITH_INTS

// Paddle has the whole API under this name, and part of it under `paddle`.
namespace experimental {
using namespace ::paddle;
}

}  // namespace paddle
