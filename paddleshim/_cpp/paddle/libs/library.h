// The operators of this library, as functions for Python. `library.py` is the other side.
#pragma once

#include "calls.h"

namespace paddleshim {

std::deque<Definition>& definitions() {
  static std::deque<Definition> all;  // operators are defined before this file's globals are
  return all;
}

Definition& define(const char* name, int order) {
  Definition& definition = definitions().emplace_back();
  definition.name = name, definition.order = order;
  return definition;
}

Definition& Definition::SetInplaceMap(const std::unordered_map<std::string, std::string>& map) {
  in_place.assign(map.begin(), map.end());
  return *this;
}

// A definition, with its names resolved by Python.
struct Bound {
  const Definition& definition;
  std::vector<int> attribute_types;  // alternatives of `Attribute`
  std::vector<int> written_inputs;   // for each output: the input that it is left in, or -1
};

template <size_t index = 0>
Attribute read_attribute(PyObject* object, size_t type) {
  if constexpr (index + 1 < std::variant_size_v<Attribute>) {
    if (type != index) return read_attribute<index + 1>(object, type);
  }
  using T = std::variant_alternative_t<index, Attribute>;
  return Attribute(std::in_place_index<index>, from_python(object, As<T>()));
}

// Fills in a call. An input is None, a list, or a single tensor, shape or dtype.
template <class T>
void read(Call& call, const Bound& bound, PyObject* inputs, PyObject* attributes) {
  call.inputs_of<T>().resize(bound.definition.inputs.size());
  for (size_t at = 0; at < bound.definition.inputs.size(); ++at) {
    const Object given(PySequence_GetItem(inputs, at));
    Input<T>& input = call.inputs_of<T>()[at];
    if (PyList_Check(given)) {
      input.many = from_python(given, As<std::vector<T>>());
    } else if (given != Py_None) {
      input.one = from_python(given, As<T>());
    }
  }
  for (size_t at = 0; at < bound.attribute_types.size(); ++at) {
    const Object given(PySequence_GetItem(attributes, at));
    try {
      call.attributes.push_back(read_attribute(given, bound.attribute_types[at]));
    } catch (const std::runtime_error&) {
      method(host, NAME("refuse_attribute"), to_python(bound.definition.name),
             to_python(bound.definition.attributes[at]), given);
    }
  }
}

Tensors tensors_of(const Input<Tensor>& input) {
  return input.many ? *input.many : input.one ? Tensors{*input.one} : Tensors();
}

// Gives a kernel contiguous tensors. Returns the number of the GPU that they are on, or -1.
int prepare(Call& call) {
  int gpu = -1;
  for (const Input<Tensor>& input : call.inputs_of<Tensor>()) {
    for (const Tensor& tensor : tensors_of(input)) {
      tensor.state().lay_out();
      if (!tensor.is_gpu()) continue;
      if (gpu >= 0 && gpu != tensor.place().GetDeviceId()) {
        throw Error("ValueError", call.definition.name + " cannot take tensors on several GPUs");
      }
      gpu = tensor.place().GetDeviceId();
    }
  }
  return gpu;
}

// Makes a GPU the current one while it lives. With -1 it does nothing.
struct OnDevice {
  explicit OnDevice(int gpu) : before(gpu < 0 ? -1 : select(gpu)), changed(before != gpu) {}
  ~OnDevice() noexcept(false) {
    if (changed) select(before);
  }
  static int select(int64_t gpu) {
    return from_python(method(host, NAME("select_gpu"), to_python(gpu)), As<int>());
  }

  int before;
  bool changed;
};

// Moves what the kernel returned into its outputs. It may leave out those that are in place.
void distribute(Call& call, const Bound& bound) {
  Tensors& returned = std::get<Tensors>(call.results);
  size_t all = 0, fresh = 0, next = 0;
  for (size_t at = 0; at < call.outputs.size(); ++at) {
    all += call.outputs[at].tensors.size();
    fresh += bound.written_inputs[at] < 0 ? call.outputs[at].tensors.size() : 0;
  }
  const bool by_pointer = call.next_output > 0 && returned.empty();
  if (!by_pointer && returned.size() != fresh && returned.size() != all) {
    throw Error("ValueError", join("the kernel of ", call.definition.name, " must return ", fresh,
                                   " tensors, but returned ", returned.size()));
  }
  for (size_t at = 0; at < call.outputs.size(); ++at) {
    const int input = bound.written_inputs[at];
    Tensors& tensors = call.outputs[at].tensors;
    if (!by_pointer && (input < 0 || returned.size() == all)) {
      for (Tensor& tensor : tensors) tensor = returned[next++];
    } else if (input >= 0 && at >= call.next_output) {
      tensors = tensors_of(call.inputs_of<Tensor>()[input]);
    }
  }
}

// A result for Python. Unless it is in place, it shares its memory with nothing.
Object result(const Tensor& tensor, bool in_place) {
  if (!tensor.initialized()) return share(Py_None);
  const TensorState& state = tensor.state();
  const bool is_own = !state.borrowed && state.contiguous && !tensor.is_shared();
  return in_place || is_own ? share(state.object) : method(host, NAME("copy"), state.object);
}

// Runs the kernel on (inputs, attributes, the length of each output that is a list). Returns the
// tensors of all outputs as one list, with None for each that has no elements.
Object run(const Bound& bound, PyObject* const* arguments) {
  Call call(bound.definition);
  read<Tensor>(call, bound, arguments[0], arguments[1]);
  const OnDevice device(prepare(call));
  Shape counts(bound.written_inputs.size());
  call.outputs.resize(counts.size());
  for (size_t at = 0; at < counts.size(); ++at) {
    const Object length(PySequence_GetItem(arguments[2], at));
    counts[at] = length == Py_None ? 1 : from_python(length, As<int64_t>());
    const int input = bound.written_inputs[at];
    if (input >= 0) call.outputs[at].tensors = tensors_of(call.inputs_of<Tensor>()[input]);
    call.outputs[at].tensors.resize(counts[at]);
  }
  {
    Unlocked unlocked;
    bound.definition.kernel(call);
  }
  distribute(call, bound);
  std::get<Tensors>(call.results).clear();
  Object results(PyList_New(0));
  for (size_t at = 0; at < counts.size(); ++at) {
    call.outputs[at].tensors.resize(counts[at]);
    for (const Tensor& tensor : call.outputs[at].tensors) {
      checked(PyList_Append(results, result(tensor, bound.written_inputs[at] >= 0)));
    }
  }
  return results;
}

// Runs an inference function on (inputs, attributes). Returns None if there is none.
template <class T, Adapted Definition::*function>
Object infer(const Bound& bound, PyObject* const* arguments) {
  Call call(bound.definition);
  read<T>(call, bound, arguments[0], arguments[1]);
  if (!(bound.definition.*function)) return share(Py_None);
  (bound.definition.*function)(call);
  return to_python(std::get<std::vector<T>>(call.results));
}

template <Object (*body)(const Bound&, PyObject* const*), int count>
Object python_function(PyObject* capsule) {
  constexpr auto entry = +[](PyObject* self, PyObject* const* arguments,
                             Py_ssize_t given) -> PyObject* {
    try {
      if (given != count) throw Error("TypeError", join("it takes ", count, " arguments"));
      return body(*static_cast<Bound*>(PyCapsule_GetPointer(self, nullptr)), arguments).release();
    } catch (...) {
      return raise_in_python();
    }
  };
  static PyMethodDef method = {"cpp_operator", reinterpret_cast<PyCFunction>(entry), METH_FASTCALL};
  return Object(PyCFunction_New(&method, capsule));
}

}  // namespace paddleshim

using namespace paddleshim;

#define EXPORTED extern "C" __attribute__((visibility("default")))

// Lists the definitions, each as (name, order, inputs, outputs, attributes, in place, has kernel).
EXPORTED PyObject* paddleshim_definitions(PyObject* host_module) try {
  host = Py_NewRef(host_module);
  const Object torch(PyImport_ImportModule("torch"));
#define FIND(NAME, T, text)                        \
  torch_dtypes[static_cast<int>(DataType::NAME)] = \
      Object(PyObject_GetAttrString(torch, text)).release();
  PADDLESHIM_DTYPES(FIND)
  Object list(PyList_New(0));
  for (const Definition& each : definitions()) {
    const Object row(Py_BuildValue(
        "siNNNNi", each.name.c_str(), each.order, to_python(each.inputs).release(),
        to_python(each.outputs).release(), to_python(each.attributes).release(),
        to_python(each.in_place).release(), each.kernel != nullptr));
    checked(PyList_Append(list, row));
  }
  return list.release();
} catch (...) {
  return raise_in_python();
}

// The functions of one definition: its kernel, and those that infer shapes and dtypes.
EXPORTED PyObject* paddleshim_bind(PyObject* number, PyObject* types, PyObject* written) try {
  static std::deque<Bound> all;
  all.push_back({definitions().at(from_python(number, As<int>())),
                 from_python(types, As<std::vector<int>>()),
                 from_python(written, As<std::vector<int>>())});
  const Object capsule(PyCapsule_New(&all.back(), nullptr, nullptr));
  return Py_BuildValue(
      "NNN", python_function<run, 3>(capsule).release(),
      python_function<infer<Shape, &Definition::infer_shape>, 2>(capsule).release(),
      python_function<infer<DataType, &Definition::infer_dtype>, 2>(capsule).release());
} catch (...) {
  return raise_in_python();
}
