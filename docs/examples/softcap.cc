// softcap(x, limit) = limit * tanh(x / limit), as a custom operator with two gradients.
// softcap.cu has the kernels for a GPU, and cpp_operator.py builds and uses both.
#include <cmath>
#include <vector>

#include "paddle/extension.h"

using paddle::Tensor;

#ifdef PADDLE_WITH_CUDA
Tensor SoftcapOnGpu(const Tensor& x, float limit);
Tensor SoftcapGradOnGpu(const Tensor& out, const Tensor& out_grad, float limit);
#endif

std::vector<Tensor> Softcap(const Tensor& x, float limit) {
  PD_CHECK(limit > 0, "the limit must be positive, but is ", limit);
#ifdef PADDLE_WITH_CUDA
  if (x.is_gpu()) return {SoftcapOnGpu(x, limit)};
#endif
  Tensor out = paddle::empty_like(x);
  PD_DISPATCH_FLOATING_TYPES(x.dtype(), "softcap", [&] {
    const data_t* from = x.data<data_t>();
    data_t* to = out.data<data_t>();
    for (int64_t i = 0, n = x.numel(); i < n; ++i) to[i] = limit * std::tanh(from[i] / limit);
  });
  return {out};
}

// A kernel may also be written with Paddle's functions, which work on either device.
Tensor Slope(const Tensor& out, float limit) { return 1 - paddle::square(out / limit); }

std::vector<Tensor> SoftcapGrad(const Tensor& out, const Tensor& out_grad, float limit) {
#ifdef PADDLE_WITH_CUDA
  if (out.is_gpu()) return {SoftcapGradOnGpu(out, out_grad, limit)};
#endif
  return {out_grad * Slope(out, limit)};
}

// The gradients of SoftcapGrad's two inputs, from that of its result.
std::vector<Tensor> SoftcapDoubleGrad(const Tensor& out, const Tensor& out_grad,
                                      const Tensor& x_grad_grad, float limit) {
  return {x_grad_grad * out_grad * out * -2 / limit / limit, x_grad_grad * Slope(out, limit)};
}

PD_BUILD_OP(softcap)
    .Inputs({"X"})
    .Outputs({"Out"})
    .Attrs({"limit: float"})
    .SetKernelFn(PD_KERNEL(Softcap));

PD_BUILD_GRAD_OP(softcap)
    .Inputs({"Out", paddle::Grad("Out")})
    .Outputs({paddle::Grad("X")})
    .Attrs({"limit: float"})
    .SetKernelFn(PD_KERNEL(SoftcapGrad));

PD_BUILD_DOUBLE_GRAD_OP(softcap)
    .Inputs({"Out", paddle::Grad("Out"), paddle::Grad(paddle::Grad("X"))})
    .Outputs({paddle::New(paddle::Grad("Out")), paddle::Grad(paddle::Grad("Out"))})
    .Attrs({"limit: float"})
    .SetKernelFn(PD_KERNEL(SoftcapDoubleGrad));
