// PD_BUILD_OP and its kin, which register operators as their library loads.
#pragma once

#include <unordered_map>

#include "paddleshim/tensor.h"

namespace paddleshim {

// One call of a kernel or an inference function: its arguments, and then its results.
struct Call;
using Adapted = void (*)(Call&);
using Shape = std::vector<int64_t>;

template <class T>
struct As {};

// `take` gives the next input, output or attribute of a call, whichever has the type asked for.
// A compiler's error that leads here means that no parameter can have that type.
#define PADDLESHIM_INPUTS(each, T) \
  each(T) each(std::vector<T>) each(paddle::optional<T>) each(paddle::optional<std::vector<T>>)
#define PADDLESHIM_TAKE(T) T& take(Call& call, As<T>);
PADDLESHIM_INPUTS(PADDLESHIM_TAKE, paddle::Tensor)
PADDLESHIM_INPUTS(PADDLESHIM_TAKE, paddle::DataType)
PADDLESHIM_INPUTS(PADDLESHIM_TAKE, Shape)  // a `Shape` is also a type of attribute
PADDLESHIM_TAKE(paddle::Tensor*) PADDLESHIM_TAKE(std::vector<paddle::Tensor*>)
PADDLESHIM_TAKE(bool) PADDLESHIM_TAKE(int) PADDLESHIM_TAKE(int64_t) PADDLESHIM_TAKE(float)
PADDLESHIM_TAKE(double) PADDLESHIM_TAKE(std::string) PADDLESHIM_TAKE(std::vector<int>)
PADDLESHIM_TAKE(std::vector<float>) PADDLESHIM_TAKE(std::vector<double>)
PADDLESHIM_TAKE(std::vector<std::string>)
#undef PADDLESHIM_TAKE
#undef PADDLESHIM_INPUTS

void give(Call& call, std::vector<paddle::Tensor> results);
void give(Call& call, std::vector<paddle::DataType> results);
void give(Call& call, std::vector<Shape> results);

// A class, because only the arguments between braces are sure to be evaluated in order.
struct Invoke {
  template <class Function, class... Arguments>
  Invoke(Call& call, Function function, Arguments&... arguments) {
    if constexpr (std::is_void<decltype(function(arguments...))>::value) {
      function(arguments...);
    } else {
      give(call, function(arguments...));
    }
  }
};

template <class Result, class... Parameters>
void invoke_with(Call& call, Result (*function)(Parameters...)) {
  Invoke{call, function, take(call, As<std::decay_t<Parameters>>())...};
}

template <auto function>
void adapt(Call& call) { invoke_with(call, function); }

// What a library says of an operator, or of its first or second gradient.
struct Definition {
  using Names = std::vector<std::string>;

  Definition& Inputs(Names names) { return inputs = names, *this; }
  Definition& Outputs(Names names) { return outputs = names, *this; }
  Definition& Attrs(Names declarations) { return attributes = declarations, *this; }
  Definition& SetInplaceMap(const std::unordered_map<std::string, std::string>& input_to_output);
  Definition& SetKernelFn(Adapted function) { return kernel = function, *this; }
  Definition& SetInferShapeFn(Adapted function) { return infer_shape = function, *this; }
  Definition& SetInferDtypeFn(Adapted function) { return infer_dtype = function, *this; }

  std::string name;
  int order = 0;
  Names inputs, outputs, attributes;
  std::vector<std::pair<std::string, std::string>> in_place;
  Adapted kernel = nullptr, infer_shape = nullptr, infer_dtype = nullptr;
};

Definition& define(const char* name, int order);

}  // namespace paddleshim

namespace paddle {

inline std::string Grad(const std::string& name) { return name + "@GRAD"; }
inline std::string New(const std::string& name) { return name + "@NEW"; }
inline std::string Optional(const std::string& name) { return name + "@OPTIONAL"; }
inline std::string Vec(const std::string& name) { return name + "@VECTOR"; }

}  // namespace paddle

#define PD_KERNEL(...) (&::paddleshim::adapt<&__VA_ARGS__>)
#define PD_INFER_SHAPE PD_KERNEL
#define PD_INFER_DTYPE PD_KERNEL

#define PADDLESHIM_DEFINE(name, order) \
  static ::paddleshim::Definition& paddleshim_##order##_##name = ::paddleshim::define(#name, order)
#define PD_BUILD_OP(name) PADDLESHIM_DEFINE(name, 0)
#define PD_BUILD_GRAD_OP(name) PADDLESHIM_DEFINE(name, 1)
#define PD_BUILD_DOUBLE_GRAD_OP(name) PADDLESHIM_DEFINE(name, 2)
