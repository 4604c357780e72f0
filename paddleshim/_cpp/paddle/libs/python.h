// Python's objects, lock and exceptions, for C++.
#pragma once

#include <Python.h>

#include <atomic>
#include <deque>
#include <utility>

#include "paddleshim/errors.h"
#include "paddleshim/functions.h"
#include "paddleshim/operators.h"

namespace paddleshim {

using namespace paddle;

// The module `paddleshim._cpp.host`.
PyObject* host = nullptr;

// Holds the interpreter's lock. Kernels run without it, and may start threads of their own.
struct Locked {
  PyGILState_STATE before = PyGILState_Ensure();
  ~Locked() { PyGILState_Release(before); }
};

struct Unlocked {
  PyThreadState* thread = PyEval_SaveThread();
  ~Unlocked() { PyEval_RestoreThread(thread); }
};

// Gives up a reference, from any thread. A static tensor of a kernel outlives the interpreter.
void drop(PyObject* object) {
  if (object && Py_IsInitialized()) {
    Locked locked;
    Py_DECREF(object);
  }
}

// A Python exception on its way through a kernel.
struct PythonError : std::runtime_error {
  PythonError() : std::runtime_error("a call of a tensor function failed") {
    PyObject *type, *value, *trace;
    PyErr_Fetch(&type, &value, &trace);
    PyErr_NormalizeException(&type, &value, &trace);
    if (trace) PyException_SetTraceback(value, trace);
    Py_XDECREF(type);
    Py_XDECREF(trace);
    exception.reset(value, drop);
  }

  std::shared_ptr<PyObject> exception;
};

// Owns the new reference that a function of the C API returned, or throws if that failed.
class Object {
 public:
  explicit Object(PyObject* object) : object_(object) {
    if (!object) throw PythonError();
  }
  Object(Object&& other) : object_(other.release()) {}
  ~Object() { Py_XDECREF(object_); }

  operator PyObject*() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }

 private:
  PyObject* object_;
};

Object share(PyObject* object) { return Object(Py_NewRef(object)); }

template <class T>
T checked(T result) {
  if (result == T(-1) && PyErr_Occurred()) throw PythonError();
  return result;
}

// The string is made once for each place where the macro is used.
#define NAME(text) ([] { static PyObject* name = PyUnicode_InternFromString(text); return name; }())

template <class... Arguments>
Object method(PyObject* owner, PyObject* name, const Arguments&... arguments) {
  PyObject* stack[] = {owner, arguments...};
  return Object(PyObject_VectorcallMethod(name, stack, 1 + sizeof...(arguments), nullptr));
}

Object member(PyObject* owner, PyObject* name) { return Object(PyObject_GetAttr(owner, name)); }

// Torch's dtypes. They are never freed.
PyObject* torch_dtypes[static_cast<int>(DataType::BFLOAT16) + 1];

// Conversions to Python. A vector becomes a tuple.

Object to_python(int64_t value) { return Object(PyLong_FromLongLong(value)); }
Object to_python(const std::string& text) {
  return Object(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
}
Object to_python(const Scalar& value) {
  return value.is_integer ? to_python(value.integer) : Object(PyFloat_FromDouble(value.real));
}
Object to_python(DataType dtype) {
  return share(SizeOf(dtype) ? torch_dtypes[static_cast<int>(dtype)] : Py_None);
}
Object to_python(const std::pair<std::string, std::string>& pair) {
  return Object(Py_BuildValue("ss", pair.first.c_str(), pair.second.c_str()));
}
Object to_python(const Tensor& tensor);

template <class T>
Object to_python(const std::vector<T>& items) {
  Object tuple(PyTuple_New(items.size()));
  for (size_t at = 0; at < items.size(); ++at) {
    PyTuple_SetItem(tuple, at, to_python(items[at]).release());
  }
  return tuple;
}

// Conversions from Python.

int64_t from_python(PyObject* object, As<int64_t>) { return checked(PyLong_AsLongLong(object)); }
double from_python(PyObject* object, As<double>) { return checked(PyFloat_AsDouble(object)); }
float from_python(PyObject* object, As<float>) { return from_python(object, As<double>()); }

int from_python(PyObject* object, As<int>) {
  const int64_t value = from_python(object, As<int64_t>());
  if (value != static_cast<int>(value)) throw Error("ValueError", join(value, " is too large"));
  return value;
}

bool from_python(PyObject* object, As<bool>) {
  const double value = from_python(object, As<double>());
  if (value != 0 && value != 1) throw Error("TypeError", join(value, " is not true or false"));
  return value;
}

std::string from_python(PyObject* object, As<std::string>) {
  if (!PyUnicode_Check(object)) throw Error("TypeError", "it is not a string");
  Py_ssize_t size;
  const char* text = PyUnicode_AsUTF8AndSize(object, &size);
  if (!text) throw PythonError();
  return {text, static_cast<size_t>(size)};
}

DataType from_python(PyObject* object, As<DataType>) {
  for (size_t at = 0; at < std::size(torch_dtypes); ++at) {
    if (torch_dtypes[at] == object) return static_cast<DataType>(at);
  }
  PyErr_Format(PyExc_TypeError, "a C++ operator cannot take the dtype %S", object);
  throw PythonError();
}

Tensor from_python(PyObject* object, As<Tensor>);

template <class T>
std::vector<T> from_python(PyObject* object, As<std::vector<T>>) {
  if (PyUnicode_Check(object)) throw Error("TypeError", "it is a string, and not a list");
  const Object tuple(PyTuple_Check(object) ? Py_NewRef(object) : PySequence_Tuple(object));
  std::vector<T> items;
  items.reserve(PyTuple_Size(tuple));
  for (Py_ssize_t at = 0; at < PyTuple_Size(tuple); ++at) {
    items.push_back(from_python(PyTuple_GetItem(tuple, at), As<T>()));
  }
  return items;
}

// In a `catch` block: sets the Python exception that stands for the C++ one.
std::nullptr_t raise_in_python() {
  const auto raise = [](const char* python_class, const char* text) {
    PyErr_Format(PyDict_GetItemString(PyEval_GetBuiltins(), python_class), "%s", text);
  };
  try {
    throw;
  } catch (const PythonError& error) {
    PyErr_SetObject(PyExceptionInstance_Class(error.exception.get()), error.exception.get());
  } catch (const Error& error) {
    raise(error.python_class, error.what());
  } catch (const std::bad_alloc& error) {
    raise("MemoryError", error.what());
  } catch (const std::exception& error) {
    raise("OSError", error.what());
  } catch (...) {
    raise("OSError", "the operator threw something that is not a std::exception");
  }
  return nullptr;
}

}  // namespace paddleshim
