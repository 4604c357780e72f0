// The PD_DISPATCH macros, which call a lambda with `data_t` set to the type of a dtype's elements.
#pragma once

#include "paddleshim/errors.h"
#include "paddleshim/numbers.h"

#define PADDLESHIM_CASE(dtype, ...)                                \
  case dtype: {                                                    \
    using data_t = typename ::paddle::DataTypeToCppType<dtype>::type; \
    __VA_ARGS__();                                                 \
    break;                                                         \
  }
#define PADDLESHIM_FLOATING(...)                            \
  PADDLESHIM_CASE(::paddle::DataType::FLOAT32, __VA_ARGS__) \
  PADDLESHIM_CASE(::paddle::DataType::FLOAT64, __VA_ARGS__)
#define PADDLESHIM_INTEGRAL(...)                          \
  PADDLESHIM_CASE(::paddle::DataType::UINT8, __VA_ARGS__) \
  PADDLESHIM_CASE(::paddle::DataType::INT8, __VA_ARGS__)  \
  PADDLESHIM_CASE(::paddle::DataType::INT16, __VA_ARGS__) \
  PADDLESHIM_CASE(::paddle::DataType::INT32, __VA_ARGS__) \
  PADDLESHIM_CASE(::paddle::DataType::INT64, __VA_ARGS__)
#define PADDLESHIM_COMPLEX(...)                               \
  PADDLESHIM_CASE(::paddle::DataType::COMPLEX64, __VA_ARGS__) \
  PADDLESHIM_CASE(::paddle::DataType::COMPLEX128, __VA_ARGS__)

#define PADDLESHIM_SWITCH(dtype, name, ...)                                                   \
  [&] {                                                                                       \
    switch (const ::paddle::DataType paddleshim_dtype = dtype) {                              \
      __VA_ARGS__                                                                             \
      default:                                                                                \
        PD_THROW("function " #name " is not implemented for data type `", paddleshim_dtype, "`"); \
    }                                                                                         \
  }()

#define PD_DISPATCH_FLOATING_TYPES(dtype, name, ...) \
  PADDLESHIM_SWITCH(dtype, name, PADDLESHIM_FLOATING(__VA_ARGS__))
#define PD_DISPATCH_INTEGRAL_TYPES(dtype, name, ...) \
  PADDLESHIM_SWITCH(dtype, name, PADDLESHIM_INTEGRAL(__VA_ARGS__))
#define PD_DISPATCH_COMPLEX_TYPES(dtype, name, ...) \
  PADDLESHIM_SWITCH(dtype, name, PADDLESHIM_COMPLEX(__VA_ARGS__))
#define PD_DISPATCH_FLOATING_AND_HALF_TYPES(dtype, name, ...)     \
  PADDLESHIM_SWITCH(dtype, name, PADDLESHIM_FLOATING(__VA_ARGS__) \
                    PADDLESHIM_CASE(::paddle::DataType::FLOAT16, __VA_ARGS__))
#define PD_DISPATCH_FLOATING_AND_INTEGRAL_TYPES(dtype, name, ...) \
  PADDLESHIM_SWITCH(dtype, name, PADDLESHIM_FLOATING(__VA_ARGS__) PADDLESHIM_INTEGRAL(__VA_ARGS__))
#define PD_DISPATCH_FLOATING_AND_COMPLEX_TYPES(dtype, name, ...) \
  PADDLESHIM_SWITCH(dtype, name, PADDLESHIM_FLOATING(__VA_ARGS__) PADDLESHIM_COMPLEX(__VA_ARGS__))
#define PD_DISPATCH_FLOATING_AND_INTEGRAL_AND_COMPLEX_TYPES(dtype, name, ...) \
  PADDLESHIM_SWITCH(dtype, name, PADDLESHIM_FLOATING(__VA_ARGS__)             \
                    PADDLESHIM_INTEGRAL(__VA_ARGS__) PADDLESHIM_COMPLEX(__VA_ARGS__))
#define PD_DISPATCH_FLOATING_AND_COMPLEX_AND_1_TYPE(extra, dtype, name, ...) \
  PADDLESHIM_SWITCH(dtype, name, PADDLESHIM_FLOATING(__VA_ARGS__)            \
                    PADDLESHIM_COMPLEX(__VA_ARGS__) PADDLESHIM_CASE(extra, __VA_ARGS__))
#define PD_DISPATCH_FLOATING_AND_COMPLEX_AND_2_TYPES(first, second, dtype, name, ...)             \
  PADDLESHIM_SWITCH(dtype, name, PADDLESHIM_FLOATING(__VA_ARGS__) PADDLESHIM_COMPLEX(__VA_ARGS__) \
                    PADDLESHIM_CASE(first, __VA_ARGS__) PADDLESHIM_CASE(second, __VA_ARGS__))

// Paddle has each under a second name.
#define PD_VISIT_FLOATING_TYPES PD_DISPATCH_FLOATING_TYPES
#define PD_VISIT_INTEGRAL_TYPES PD_DISPATCH_INTEGRAL_TYPES
#define PD_VISIT_COMPLEX_TYPES PD_DISPATCH_COMPLEX_TYPES
#define PD_VISIT_FLOATING_AND_HALF_TYPES PD_DISPATCH_FLOATING_AND_HALF_TYPES
#define PD_VISIT_FLOATING_AND_INTEGRAL_TYPES PD_DISPATCH_FLOATING_AND_INTEGRAL_TYPES
#define PD_VISIT_FLOATING_AND_COMPLEX_TYPES PD_DISPATCH_FLOATING_AND_COMPLEX_TYPES
