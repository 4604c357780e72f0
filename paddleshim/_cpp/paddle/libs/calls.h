// The arguments of one call, which the parameters of a user's function take in turn.
#pragma once

#include <variant>

#include "tensors.h"

namespace paddleshim {

// An input, as tensors, shapes or dtypes. If it is absent, neither member is set.
template <class T>
struct Input {
  optional<T> one;
  optional<std::vector<T>> many;
};

using Attribute = std::variant<bool, int, int64_t, float, double, std::string, std::vector<int>,
                               Shape, std::vector<float>, std::vector<double>,
                               std::vector<std::string>>;

// An output that the kernel fills in through pointers.
struct Output {
  Tensors tensors;
  std::vector<Tensor*> pointers;
};

struct Call {
  explicit Call(const Definition& definition) : definition(definition) {}

  const Definition& definition;
  // A call uses only the vectors for tensors, for shapes, or for dtypes.
  std::tuple<std::vector<Input<Tensor>>, std::vector<Input<Shape>>, std::vector<Input<DataType>>>
      inputs;
  std::tuple<Tensors, std::vector<Shape>, std::vector<DataType>> results;
  std::vector<Attribute> attributes;
  std::vector<Output> outputs;
  size_t next_input = 0, next_attribute = 0, next_output = 0;

  template <class T>
  std::vector<Input<T>>& inputs_of() { return std::get<std::vector<Input<T>>>(inputs); }

  [[noreturn]] void mismatch(const std::string& what) const {
    throw Error("TypeError", join("the parameters of a C++ function of ", definition.name,
                                  " do not match what it declares, at ", what));
  }

  template <class T>
  Input<T>& input(bool is_list) {
    if (next_input >= inputs_of<T>().size()) mismatch("an input too many");
    Input<T>& input = inputs_of<T>()[next_input++];
    if (is_list ? input.one.has_value() : input.many.has_value()) {
      mismatch("the input " + definition.inputs[next_input - 1]);
    }
    return input;
  }

  template <class T>
  T& attribute() {
    for (; next_attribute < attributes.size(); ++next_attribute) {
      Attribute& next = attributes[next_attribute];
      if (std::holds_alternative<T>(next)) return std::get<T>(attributes[next_attribute++]);
      // Paddle's shape functions cannot take these, which they would mistake for shapes.
      if (!std::holds_alternative<Shape>(next) || !inputs_of<Tensor>().empty()) {
        mismatch("the attribute " + definition.attributes[next_attribute]);
      }
    }
    mismatch("an attribute too many");
  }

  std::vector<Tensor*>& output() {
    if (next_output >= outputs.size()) mismatch("an output too many");
    Output& output = outputs[next_output++];
    for (Tensor& tensor : output.tensors) {
      if (!tensor.defined()) tensor = Tensor(Place());
      output.pointers.push_back(&tensor);
    }
    return output.pointers;
  }
};

// A parameter that is not optional gets an empty value for an absent input.
template <class T>
T& or_empty(optional<T>& given) { return given ? *given : given.emplace(); }

#define TAKE_INPUTS(T)                                                                    \
  optional<T>& take(Call& call, As<optional<T>>) { return call.input<T>(false).one; }     \
  optional<std::vector<T>>& take(Call& call, As<optional<std::vector<T>>>) {              \
    return call.input<T>(true).many;                                                      \
  }                                                                                       \
  std::vector<T>& take(Call& call, As<std::vector<T>>) {                                  \
    return or_empty(call.input<T>(true).many);                                            \
  }
TAKE_INPUTS(Tensor) TAKE_INPUTS(Shape) TAKE_INPUTS(DataType)

Tensor& take(Call& call, As<Tensor>) { return or_empty(call.input<Tensor>(false).one); }
DataType& take(Call& call, As<DataType>) { return or_empty(call.input<DataType>(false).one); }

Shape& take(Call& call, As<Shape>) {
  const bool is_input = call.next_input < call.inputs_of<Shape>().size();
  return is_input ? or_empty(call.input<Shape>(false).one) : call.attribute<Shape>();
}

#define TAKE_ATTRIBUTE(T) T& take(Call& call, As<T>) { return call.attribute<T>(); }
TAKE_ATTRIBUTE(bool) TAKE_ATTRIBUTE(int) TAKE_ATTRIBUTE(int64_t) TAKE_ATTRIBUTE(float)
TAKE_ATTRIBUTE(double) TAKE_ATTRIBUTE(std::string) TAKE_ATTRIBUTE(std::vector<int>)
TAKE_ATTRIBUTE(std::vector<float>) TAKE_ATTRIBUTE(std::vector<double>)
TAKE_ATTRIBUTE(std::vector<std::string>)

std::vector<Tensor*>& take(Call& call, As<std::vector<Tensor*>>) { return call.output(); }

Tensor*& take(Call& call, As<Tensor*>) {
  std::vector<Tensor*>& pointers = call.output();
  if (pointers.size() != 1) call.mismatch("an output that is a list");
  return pointers[0];
}

#define GIVE(T) \
  void give(Call& call, std::vector<T> items) { std::get<std::vector<T>>(call.results) = items; }
GIVE(Tensor) GIVE(Shape) GIVE(DataType)

}  // namespace paddleshim
