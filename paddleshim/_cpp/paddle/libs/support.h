// Errors, dtypes, places and shapes.
#pragma once

#include "python.h"

namespace paddleshim {

void fail(const Error& error, const char* condition, const char* file, int line) {
  std::string text = error.what();
  if (condition) text += join(text.empty() ? "" : "\n  ", "Expected ", condition, " to hold.");
  throw Error(error.python_class, join(text, "\n  [", file, ":", line, "]"));
}

void copy_literal(std::ostream& text, const char*& pattern) {
  for (; *pattern; ++pattern) {
    if (*pattern == '%' && *++pattern != '%') {
      pattern += strspn(pattern, "+-#.0123456789hlz");
      pattern += *pattern != '\0';
      return;
    }
    text << *pattern;
  }
}

}  // namespace paddleshim

namespace paddle {

using namespace paddleshim;

size_t SizeOf(DataType dtype) {
#define SIZE(NAME, T, text) if (dtype == DataType::NAME) return sizeof(T);
  PADDLESHIM_DTYPES(SIZE)
  return 0;
}

std::string DataTypeToString(DataType dtype) {
#define TEXT(NAME, T, text) if (dtype == DataType::NAME) return text;
  PADDLESHIM_DTYPES(TEXT)
  return "undefined";
}

std::ostream& operator<<(std::ostream& stream, DataType dtype) {
  return stream << DataTypeToString(dtype);
}

int Place::GetDeviceId() const {
  if (type_ != AllocationType::GPU) return 0;
  if (device_ >= 0) return device_;
  Locked locked;
  return from_python(method(host, NAME("current_gpu")), As<int>());
}

std::string Place::DebugString() const {
  const char* names[] = {"undefined", "cpu", "gpu", "gpu_pinned"};
  const std::string number = type_ == AllocationType::GPU ? join(":", GetDeviceId()) : "";
  return join("Place(", names[static_cast<int>(type_)], number, ")");
}

bool operator==(const Place& a, const Place& b) {
  return a.GetType() == b.GetType() && a.GetDeviceId() == b.GetDeviceId();
}

std::ostream& operator<<(std::ostream& stream, const Place& place) {
  return stream << place.DebugString();
}

int64_t product(const DDim& dims) {
  int64_t count = 1;
  for (int axis = 0; axis < dims.size(); ++axis) count *= dims[axis];
  return count;
}

std::ostream& operator<<(std::ostream& stream, const DDim& dims) {
  for (int axis = 0; axis < dims.size(); ++axis) stream << (axis ? ", " : "") << dims[axis];
  return stream;
}

}  // namespace paddle
