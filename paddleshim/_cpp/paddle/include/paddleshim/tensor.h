// Tensors, places, and the small classes that tensor functions take.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "paddleshim/numbers.h"

#ifdef PADDLE_WITH_CUDA
#include <cuda_runtime.h>
#endif

struct CUstream_st;
using gpuStream_t = CUstream_st*;  // the same type as cudaStream_t

namespace paddleshim {
struct TensorState;
}

namespace paddle {

template <class T>
struct optional : std::optional<T> {
  using std::optional<T>::optional;
  T& get() { return this->value(); }
  const T& get() const { return this->value(); }
  T* get_ptr() { return *this ? &**this : nullptr; }
  const T* get_ptr() const { return *this ? &**this : nullptr; }
  bool is_initialized() const { return this->has_value(); }
};

inline constexpr std::nullopt_t none = std::nullopt;

template <class T>
optional<T> make_optional(const T& value) { return value; }

enum class AllocationType { UNDEFINED, CPU, GPU, GPUPINNED };
enum class PlaceType { kUNK, kCPU, kGPU };

class Place {
 public:
  Place() = default;
  // A GPU without a number is the current one.
  explicit Place(AllocationType type, int device = -1) : type_(type), device_(device) {}
  Place(PlaceType type) : type_(static_cast<AllocationType>(type)) {}

  AllocationType GetType() const { return type_; }
  int GetDeviceId() const;
  std::string DebugString() const;

 private:
  AllocationType type_ = AllocationType::UNDEFINED;
  int device_ = -1;
};

struct CPUPlace : Place {
  CPUPlace() : Place(AllocationType::CPU) {}
};
struct GPUPlace : Place {
  explicit GPUPlace(int device = -1) : Place(AllocationType::GPU, device) {}
};
struct GPUPinnedPlace : Place {
  GPUPinnedPlace() : Place(AllocationType::GPUPINNED) {}
};
inline GPUPlace DefaultGPUPlace() { return GPUPlace(); }

bool operator==(const Place& a, const Place& b);
inline bool operator!=(const Place& a, const Place& b) { return !(a == b); }
std::ostream& operator<<(std::ostream& stream, const Place& place);

// A shape, as `Tensor::dims` gives it.
class DDim {
 public:
  DDim() = default;
  DDim(std::initializer_list<int64_t> sizes) : sizes_(sizes) {}
  explicit DDim(std::vector<int64_t> sizes) : sizes_(std::move(sizes)) {}

  int size() const { return static_cast<int>(sizes_.size()); }
  int64_t& operator[](int axis) { return sizes_.at(axis); }
  int64_t operator[](int axis) const { return sizes_.at(axis); }
  int64_t at(int axis) const { return sizes_.at(axis); }
  const int64_t* Get() const { return sizes_.data(); }
  bool operator==(const DDim& other) const { return sizes_ == other.sizes_; }
  bool operator!=(const DDim& other) const { return sizes_ != other.sizes_; }

 private:
  std::vector<int64_t> sizes_;
};

inline DDim make_ddim(const std::vector<int64_t>& sizes) { return DDim(sizes); }
template <class T = int64_t>
std::vector<T> vectorize(const DDim& dims) { return {dims.Get(), dims.Get() + dims.size()}; }
int64_t product(const DDim& dims);
std::ostream& operator<<(std::ostream& stream, const DDim& dims);

// A list of integers, in any of the ways that one is written.
class IntArray {
 public:
  IntArray() = default;
  IntArray(std::initializer_list<int64_t> items) : items_(items) {}
  IntArray(const std::vector<int64_t>& items) : items_(items) {}
  IntArray(const std::vector<int>& items) : items_(items.begin(), items.end()) {}
  IntArray(const DDim& dims) : items_(vectorize(dims)) {}

  const std::vector<int64_t>& GetData() const { return items_; }
  size_t size() const { return items_.size(); }
  int64_t operator[](int at) const { return items_.at(at); }

 private:
  std::vector<int64_t> items_;
};

// A real number of any type.
struct Scalar {
  template <class T, class = std::enable_if_t<std::is_convertible<T, double>::value>>
  Scalar(T value) : is_integer(std::is_integral<T>::value), real(static_cast<double>(value)) {
    if constexpr (std::is_integral<T>::value) integer = static_cast<int64_t>(value);
  }

  template <class T>
  T to() const { return is_integer ? static_cast<T>(integer) : static_cast<T>(real); }

  bool is_integer;
  double real;
  int64_t integer = 0;
};

// A handle on a torch tensor. Its copies are the same tensor.
class Tensor {
 public:
  Tensor() = default;
  // These two have no elements until `mutable_data` is called.
  explicit Tensor(const Place& place);
  Tensor(const Place& place, const std::vector<int64_t>& shape);
  explicit Tensor(std::shared_ptr<paddleshim::TensorState> state) : state_(std::move(state)) {}

  bool defined() const { return state_ != nullptr; }
  bool initialized() const;
  bool is_initialized() const { return initialized(); }
  bool is_dense_tensor() const { return defined(); }
  void reset() { state_.reset(); }

  std::vector<int64_t> shape() const { return vectorize(dims()); }
  const DDim& dims() const;
  int64_t numel() const;
  int64_t size() const { return numel(); }
  DataType dtype() const;
  DataType type() const { return dtype(); }
  const Place& place() const;
  bool is_cpu() const { return is_on(AllocationType::CPU); }
  bool is_gpu() const { return is_on(AllocationType::GPU); }
  bool is_gpu_pinned() const { return is_on(AllocationType::GPUPINNED); }
  bool is_xpu() const { return false; }
  bool is_custom_device() const { return false; }
  // Torch's current stream on the tensor's GPU.
  gpuStream_t stream() const;

  // The elements, in row-major order. A view that is laid out otherwise becomes a copy.
  const void* data() const { return elements(DataType::UNDEFINED); }
  void* data() { return elements(DataType::UNDEFINED); }
  template <class T> const T* data() const { return static_cast<T*>(elements(dtype_of<T>())); }
  template <class T> T* data() { return static_cast<T*>(elements(dtype_of<T>())); }
  // The same, but it allocates new elements if there are none of this type in this place.
  template <class T>
  T* mutable_data(const Place& place = {}) {
    return static_cast<T*>(allocated(dtype_of<T>(), place));
  }
  DDim strides() const;
  bool is_contiguous() const;
  Tensor contiguous() const;

  // Changes this tensor's shape. It keeps its elements only if there are enough of them.
  void reshape(const std::vector<int64_t>& shape);
  // A view of these rows.
  Tensor slice(int64_t begin, int64_t end) const;
  Tensor cast(DataType dtype) const;
  // Copies always block, which is right for either value of `blocking`.
  Tensor copy_to(const Place& place, bool blocking) const;
  template <class T> Tensor copy_to(const Place& place) const { return copy_to(place, true); }
  void copy_(const Tensor& source, const Place& place, bool blocking);

  Tensor abs() const;
  Tensor exp() const;
  Tensor floor() const;
  Tensor log() const;
  Tensor pow(const Scalar& exponent) const;
  Tensor maximum(const Tensor& other) const;
  Tensor minimum(const Tensor& other) const;
  Tensor matmul(const Tensor& other, bool transpose_x = false, bool transpose_y = false) const;
  Tensor max(const IntArray& axis = {}, bool keepdim = false) const;
  Tensor sum(const IntArray& axis = {}, DataType dtype = {}, bool keepdim = false) const;

  // What the copies share, which only paddleshim can read. An undefined tensor throws.
  paddleshim::TensorState& state() const;
  bool is_shared() const { return state_.use_count() > 1; }

 private:
  template <class T>
  static constexpr DataType dtype_of() { return CppTypeToDataType<std::remove_cv_t<T>>::Type(); }
  bool is_on(AllocationType type) const { return defined() && place().GetType() == type; }
  void* elements(DataType expected) const;
  void* allocated(DataType dtype, const Place& place);

  std::shared_ptr<paddleshim::TensorState> state_;
};

}  // namespace paddle

namespace common {
using paddle::DDim, paddle::make_ddim, paddle::product, paddle::vectorize;
}

namespace phi {
using paddle::AllocationType, paddle::CPUPlace, paddle::GPUPinnedPlace, paddle::GPUPlace;
using paddle::DDim, paddle::make_ddim, paddle::product, paddle::vectorize;
using paddle::IntArray, paddle::Place, paddle::Scalar;
}  // namespace phi
