// The kernels of softcap.cc for a GPU. They also take float16, which they compute in float.
#include "paddle/extension.h"

using paddle::Tensor;

namespace {

constexpr int kThreads = 256;

template <class T>
using Wide = std::conditional_t<std::is_same<T, double>::value, double, float>;

int64_t Blocks(const Tensor& x) { return x.numel() / kThreads + 1; }

template <class T>
__global__ void Forward(const T* x, T* out, int64_t count, float limit) {
  const int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) out[i] = T(limit * tanh(Wide<T>(x[i]) / limit));
}

template <class T>
__global__ void Backward(const T* out, const T* out_grad, T* x_grad, int64_t count, float limit) {
  const int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i >= count) return;
  const Wide<T> unit = Wide<T>(out[i]) / limit;
  x_grad[i] = T(Wide<T>(out_grad[i]) * (1 - unit * unit));
}

}  // namespace

Tensor SoftcapOnGpu(const Tensor& x, float limit) {
  Tensor out = paddle::empty_like(x);
  PD_DISPATCH_FLOATING_AND_HALF_TYPES(x.dtype(), "softcap", [&] {
    Forward<<<Blocks(x), kThreads, 0, x.stream()>>>(x.data<data_t>(), out.data<data_t>(),
                                                    x.numel(), limit);
  });
  return out;
}

Tensor SoftcapGradOnGpu(const Tensor& out, const Tensor& out_grad, float limit) {
  Tensor x_grad = paddle::empty_like(out);
  PD_DISPATCH_FLOATING_AND_HALF_TYPES(out.dtype(), "softcap_grad", [&] {
    Backward<<<Blocks(out), kThreads, 0, out.stream()>>>(
        out.data<data_t>(), out_grad.data<data_t>(), x_grad.data<data_t>(), out.numel(), limit);
  });
  return x_grad;
}
