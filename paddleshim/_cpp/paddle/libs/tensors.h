// `paddle::Tensor`, and the calls back into Python that make and compute tensors.
#pragma once

#include "support.h"

namespace paddleshim {

// A torch tensor, with what a kernel reads of it. Reading that takes no lock.
struct TensorState {
  PyObject* object = nullptr;  // null until there are elements
  void* data = nullptr;
  DDim dims{0};
  int64_t numel = 0;
  DataType dtype = DataType::FLOAT32;
  Place place;
  std::atomic<bool> contiguous{true};
  // Its memory may be another tensor's too, so it must be copied to become a result.
  bool borrowed = false;

  ~TensorState() { drop(object); }

  // Becomes `tensor`, which has this state's shape, dtype and place.
  void hold(Object tensor) {
    data = PyLong_AsVoidPtr(method(tensor, NAME("data_ptr")));
    Py_XSETREF(object, tensor.release());
  }

  void allocate() {
    if (!SizeOf(dtype)) throw Error("ValueError", "(InvalidArgument) a tensor needs a dtype");
    Locked locked;
    if (place.GetType() == AllocationType::GPU) place = GPUPlace(place.GetDeviceId());
    hold(method(host, NAME("empty"), to_python(vectorize(dims)), to_python(dtype), where(place)));
    numel = product(dims), borrowed = false, contiguous = true;
  }

  void copy() {
    hold(method(host, NAME("copy"), object));
    borrowed = false, contiguous = true;
  }

  void lay_out() {
    if (contiguous) return;
    Locked locked;
    if (!contiguous) copy();
  }

  // A place as `host.py` takes it: the number of a GPU, -1 for the CPU, or -2 for pinned memory.
  static Object where(const Place& place) {
    if (place.GetType() == AllocationType::GPU) return to_python(int64_t{place.GetDeviceId()});
    return to_python(int64_t{place.GetType() == AllocationType::GPUPINNED ? -2 : -1});
  }
};

// A kernel that was built without CUDA must not be given a GPU's addresses.
constexpr bool built_with_cuda = PADDLESHIM_CUDA;

Tensor from_python(PyObject* object, As<Tensor>) {
  static PyObject* const plain_class = member(host, NAME("TorchTensor")).release();
  const auto is = [object](PyObject* name) { return method(object, name) == Py_True; };
  const bool is_plain = reinterpret_cast<PyObject*>(Py_TYPE(object)) == plain_class;
  const bool is_cpu = is_plain && member(object, NAME("is_cpu")) == Py_True;
  const int device = is_cpu ? -1 : from_python(method(host, NAME("locate"), object), As<int>());

  auto state = std::make_shared<TensorState>();
  state->place = device < 0 ? Place(CPUPlace()) : GPUPlace(device);
  state->dtype = from_python(member(object, NAME("dtype")), As<DataType>());
  state->dims = DDim(from_python(member(object, NAME("shape")), As<Shape>()));
  state->numel = product(state->dims);
  state->borrowed = true;
  state->hold(share(object));
  // Torch may leave a conjugation, a negation or a tensor of zeros unwritten.
  const bool is_complex =
      state->dtype == DataType::COMPLEX64 || state->dtype == DataType::COMPLEX128;
  state->contiguous = is(NAME("is_contiguous")) && !is(NAME("is_neg")) &&
                      !(is_complex && is(NAME("is_conj"))) && (state->data || !state->numel);
  return Tensor(state);
}

Object to_python(const Tensor& tensor) {
  if (!tensor.initialized()) {
    throw Error("ValueError", "(InvalidArgument) a tensor that has no elements yet was used");
  }
  return share(tensor.state().object);
}

// The tensor that Python computed.
Tensor computed(PyObject* object) {
  Tensor tensor = from_python(object, As<Tensor>());
  tensor.state().borrowed = method(host, NAME("is_view"), object) == Py_True;
  return tensor;
}

template <class T>
void* lock_and_convert(const T& value) {
  Locked locked;
  return to_python(value).release();
}

Operand::Operand(bool value) {
  Locked locked;
  object = PyBool_FromLong(value);
}
Operand::Operand(const Scalar& value) : object(lock_and_convert(value)) {}
Operand::Operand(DataType value) : object(lock_and_convert(value)) {}
Operand::Operand(const IntArray& value) : object(lock_and_convert(value.GetData())) {}
Operand::Operand(const Tensor& value) : object(lock_and_convert(value)) {}
Operand::Operand(const Tensors& value) : object(lock_and_convert(value)) {}
Operand::~Operand() { drop(static_cast<PyObject*>(object)); }

Tensors call(const char* name, std::initializer_list<Operand> operands) {
  Locked locked;
  const Object arguments(PyList_New(0));
  for (const Operand& operand : operands) {
    checked(PyList_Append(arguments, static_cast<PyObject*>(operand.object)));
  }
  const Object list = method(host, NAME("call"), to_python(std::string(name)), arguments);
  Tensors results;
  for (Py_ssize_t at = 0; at < PyList_Size(list); ++at) {
    results.push_back(computed(PyList_GetItem(list, at)));
  }
  return results;
}

bool is_set(const Place& place) { return place.GetType() != AllocationType::UNDEFINED; }

}  // namespace paddleshim

namespace paddle {

Tensor::Tensor(const Place& place) : state_(std::make_shared<TensorState>()) {
  state_->place = place;
}

Tensor::Tensor(const Place& place, const Shape& shape) : Tensor(place) { reshape(shape); }

TensorState& Tensor::state() const {
  if (!state_) throw Error("ValueError", "(InvalidArgument) an undefined tensor was used");
  return *state_;
}

bool Tensor::initialized() const { return state_ && state_->object; }
const DDim& Tensor::dims() const { return state().dims; }
int64_t Tensor::numel() const { return state().numel; }
DataType Tensor::dtype() const { return state().dtype; }
const Place& Tensor::place() const { return state().place; }
bool Tensor::is_contiguous() const { return state().contiguous; }

gpuStream_t Tensor::stream() const {
  if (!is_gpu()) throw Error("ValueError", "(InvalidArgument) only a GPU's tensor has a stream");
  Locked locked;
  const Object stream = method(host, NAME("stream"), TensorState::where(place()));
  return static_cast<gpuStream_t>(PyLong_AsVoidPtr(stream));
}

void* Tensor::elements(DataType expected) const {
  TensorState& own = state();
  if (!own.object && own.numel) {
    throw Error("ValueError", "(InvalidArgument) the tensor has no elements; use mutable_data");
  }
  if (expected != DataType::UNDEFINED && expected != own.dtype) {
    throw Error("ValueError", join("(InvalidArgument) the kernel reads a tensor as ", expected,
                                   ", but it is ", own.dtype));
  }
  if (!built_with_cuda && is_gpu()) {
    throw Error("ValueError", "(InvalidArgument) the kernel reads a tensor that is on a GPU, but "
                              "it was built for the CPU only");
  }
  own.lay_out();
  return own.data;
}

void* Tensor::allocated(DataType dtype, const Place& place) {
  TensorState& own = state();
  if (!own.object || own.dtype != dtype || (is_set(place) && place != own.place)) {
    own.dtype = dtype;
    own.place = is_set(place) ? place : is_set(own.place) ? own.place : CPUPlace();
    own.allocate();
  }
  return elements(dtype);
}

DDim Tensor::strides() const {
  state().lay_out();  // as `data` does, so that the two agree in whichever order they are read
  DDim steps = dims();
  int64_t step = 1;
  for (int axis = steps.size(); axis--;) step *= std::exchange(steps[axis], step);
  return steps;
}

Tensor Tensor::contiguous() const { return is_contiguous() ? *this : copy_to(place(), true); }

void Tensor::reshape(const Shape& shape) {
  if (!state_) *this = Tensor(Place());
  TensorState& own = *state_;
  const DDim dims(shape);
  for (int64_t size : shape) {
    if (size < 0) throw Error("ValueError", join("(InvalidArgument) [", dims, "] is not a shape"));
  }
  if (dims == own.dims) return;
  const int64_t numel = product(dims);
  if (own.object && numel <= own.numel) {
    own.lay_out();
    Locked locked;
    own.hold(method(host, NAME("resized"), own.object, to_python(shape)));
  } else {
    drop(std::exchange(own.object, nullptr));
    own.data = nullptr, own.contiguous = true;
  }
  own.dims = dims, own.numel = numel;
}

Tensor Tensor::slice(int64_t begin, int64_t end) const {
  if (!dims().size() || begin < 0 || begin > end || end > dims()[0]) {
    throw Error("IndexError", join("(OutOfRange) a tensor of shape [", dims(),
                                   "] has no rows from ", begin, " to ", end));
  }
  state().lay_out();
  Locked locked;
  return computed(method(host, NAME("rows"), to_python(*this), to_python(begin), to_python(end)));
}

Tensor Tensor::copy_to(const Place& place, bool) const {
  Tensor result = empty_like(*this, dtype(), place);
  Locked locked;
  method(host, NAME("overwrite"), to_python(result), to_python(*this));
  return result;
}

void Tensor::copy_(const Tensor& source, const Place& place, bool) {
  if (initialized() && (dtype() != source.dtype() || place != this->place())) {
    throw Error("ValueError", "(InvalidArgument) copy_ cannot change a tensor's dtype or place");
  }
  reshape(source.shape());
  if (!initialized()) {
    state_->dtype = source.dtype(), state_->place = place;
    state_->allocate();
  }
  Locked locked;
  method(host, NAME("overwrite"), to_python(*this), to_python(source));
}

Tensor Tensor::cast(DataType dtype) const { return paddle::cast(*this, dtype); }
Tensor Tensor::abs() const { return paddle::abs(*this); }
Tensor Tensor::exp() const { return paddle::exp(*this); }
Tensor Tensor::floor() const { return paddle::floor(*this); }
Tensor Tensor::log() const { return paddle::log(*this); }
Tensor Tensor::pow(const Scalar& exponent) const { return paddle::pow(*this, exponent); }
Tensor Tensor::maximum(const Tensor& other) const { return paddle::maximum(*this, other); }
Tensor Tensor::minimum(const Tensor& other) const { return paddle::minimum(*this, other); }
Tensor Tensor::matmul(const Tensor& other, bool transpose_x, bool transpose_y) const {
  return paddle::matmul(*this, other, transpose_x, transpose_y);
}
Tensor Tensor::max(const IntArray& axis, bool keepdim) const {
  return paddle::max(*this, axis, keepdim);
}
Tensor Tensor::sum(const IntArray& axis, DataType dtype, bool keepdim) const {
  return paddle::sum(*this, axis, dtype, keepdim);
}

Tensor empty(const IntArray& shape, DataType dtype, const Place& place) {
  Tensor result(is_set(place) ? place : CPUPlace(), shape.GetData());
  result.state().dtype = dtype;
  result.state().allocate();
  return result;
}

Tensor empty_like(const Tensor& x, DataType dtype, const Place& place) {
  return empty(x.dims(), SizeOf(dtype) ? dtype : x.dtype(), is_set(place) ? place : x.place());
}

Tensor full(const IntArray& shape, const Scalar& value, DataType dtype, const Place& place) {
  Tensor result = empty(shape, dtype, place);
  Locked locked;
  method(host, NAME("fill"), to_python(result), to_python(value));
  return result;
}

Tensor full_like(const Tensor& x, const Scalar& value, DataType dtype, const Place& place) {
  return full(x.dims(), value, SizeOf(dtype) ? dtype : x.dtype(),
              is_set(place) ? place : x.place());
}

}  // namespace paddle
