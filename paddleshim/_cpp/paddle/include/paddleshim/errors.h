// PD_CHECK, PD_THROW and the PADDLE_ENFORCE macros.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace paddleshim {

// An exception that reaches Python as the built-in class named `python_class`.
struct Error : std::runtime_error {
  Error(const char* python_class, const std::string& message)
      : std::runtime_error(message), python_class(python_class) {}
  const char* python_class;
};

// Throws `error`, with a line of the source and the condition that failed there, if any.
[[noreturn]] void fail(const Error& error, const char* condition, const char* file, int line);

template <class... Parts>
std::string join(const Parts&... parts) {
  std::ostringstream text;
  (void)(text << ... << parts);
  return text.str();
}

// Moves `pattern` past its next printf directive, and copies the text before that to `text`.
void copy_literal(std::ostream& text, const char*& pattern);

// Like printf, but any directive takes anything that can be written to a stream.
template <class... Values>
std::string format(const std::string& pattern, const Values&... values) {
  std::ostringstream text;
  const char* rest = pattern.c_str();
  ((copy_literal(text, rest), text << values), ...);
  while (*rest) copy_literal(text, rest);
  return text.str();
}

}  // namespace paddleshim

namespace common::errors {

#define PADDLESHIM_ERROR(name, python_class)                                            \
  template <class... Values>                                                            \
  paddleshim::Error name(const std::string& pattern, const Values&... values) {         \
    return {python_class, "(" #name ") " + paddleshim::format(pattern, values...)};     \
  }
PADDLESHIM_ERROR(AlreadyExists, "RuntimeError")
PADDLESHIM_ERROR(ExecutionTimeout, "RuntimeError")
PADDLESHIM_ERROR(External, "OSError")
PADDLESHIM_ERROR(Fatal, "SystemError")
PADDLESHIM_ERROR(InvalidArgument, "ValueError")
PADDLESHIM_ERROR(InvalidType, "TypeError")
PADDLESHIM_ERROR(NotFound, "RuntimeError")
PADDLESHIM_ERROR(OutOfRange, "IndexError")
PADDLESHIM_ERROR(PermissionDenied, "RuntimeError")
PADDLESHIM_ERROR(PreconditionNotMet, "RuntimeError")
PADDLESHIM_ERROR(ResourceExhausted, "MemoryError")
PADDLESHIM_ERROR(Unavailable, "RuntimeError")
PADDLESHIM_ERROR(Unimplemented, "NotImplementedError")
#undef PADDLESHIM_ERROR

}  // namespace common::errors

namespace phi {
namespace errors = ::common::errors;
}

#define PADDLESHIM_REQUIRE(condition, text, ...)                                 \
  do {                                                                           \
    if (!(condition)) ::paddleshim::fail(__VA_ARGS__, text, __FILE__, __LINE__); \
  } while (false)

#define PADDLE_THROW(...) ::paddleshim::fail(__VA_ARGS__, nullptr, __FILE__, __LINE__)
#define PD_THROW(...) PADDLE_THROW(::paddleshim::Error("OSError", ::paddleshim::join(__VA_ARGS__)))
#define PD_CHECK(condition, ...) \
  PADDLESHIM_REQUIRE(condition, #condition, {"OSError", ::paddleshim::join(__VA_ARGS__)})

#define PADDLE_ENFORCE(condition, ...) PADDLESHIM_REQUIRE(condition, #condition, __VA_ARGS__)
#define PADDLE_ENFORCE_EQ(a, b, ...) PADDLE_ENFORCE((a) == (b), __VA_ARGS__)
#define PADDLE_ENFORCE_NE(a, b, ...) PADDLE_ENFORCE((a) != (b), __VA_ARGS__)
#define PADDLE_ENFORCE_GT(a, b, ...) PADDLE_ENFORCE((a) > (b), __VA_ARGS__)
#define PADDLE_ENFORCE_GE(a, b, ...) PADDLE_ENFORCE((a) >= (b), __VA_ARGS__)
#define PADDLE_ENFORCE_LT(a, b, ...) PADDLE_ENFORCE((a) < (b), __VA_ARGS__)
#define PADDLE_ENFORCE_LE(a, b, ...) PADDLE_ENFORCE((a) <= (b), __VA_ARGS__)
#define PADDLE_ENFORCE_NOT_NULL(pointer, ...) PADDLE_ENFORCE((pointer) != nullptr, __VA_ARGS__)
