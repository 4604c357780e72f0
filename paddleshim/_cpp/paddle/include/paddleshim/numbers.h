// The dtypes, and the C++ types of their elements.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <ostream>
#include <string>
#include <type_traits>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define HOSTDEVICE __host__ __device__
#else
#define HOSTDEVICE
#endif

namespace paddleshim {

template <class To, class From>
HOSTDEVICE inline To bit_cast(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// IEEE's binary16. Both formats round to nearest, with ties to even.
struct Binary16 {
  static constexpr int fraction_bits = 10;

  HOSTDEVICE static uint16_t encode(float value) {
#ifdef __CUDA_ARCH__
    return __half_as_ushort(__float2half_rn(value));
#else
    const uint32_t bits = bit_cast<uint32_t>(value), size = bits & 0x7fffffff;
    const uint32_t sign = bits >> 16 & 0x8000;
    if (size > 0x7f800000) return sign | 0x7e00;   // NaN
    if (size >= 0x477ff000) return sign | 0x7c00;  // from 65520 on, it rounds to infinity
    if (size < 0x38800000) {  // subnormal: the last place of 0.5 is 2^-24, so adding it rounds
      return sign | (bit_cast<uint32_t>(bit_cast<float>(size) + 0.5f) - 0x3f000000);
    }
    return sign | (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
#endif
  }

  HOSTDEVICE static float decode(uint16_t bits) {
#ifdef __CUDA_ARCH__
    return __half2float(__ushort_as_half(bits));
#else
    const uint32_t size = bits & 0x7fff, rebias = size >= 0x7c00 ? 0x70000000 : 0x38000000;
    const float value = size < 0x400 ? size * 0x1p-24f : bit_cast<float>((size << 13) + rebias);
    return bits & 0x8000 ? -value : value;
#endif
  }
};

// The upper half of a float.
struct Brain16 {
  static constexpr int fraction_bits = 7;

  HOSTDEVICE static uint16_t encode(float value) {
    const uint32_t bits = bit_cast<uint32_t>(value);
    return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }

  HOSTDEVICE static float decode(uint16_t bits) { return bit_cast<float>(uint32_t{bits} << 16); }
};

// A float of 16 bits. It computes as a float, and rounds after each operation on two of its kind.
template <class Format>
struct alignas(2) Half {
  uint16_t x;

  Half() = default;
  template <class T>
  HOSTDEVICE explicit Half(const T& value) : x(Format::encode(static_cast<float>(value))) {}
  template <class T, class = std::enable_if_t<std::is_arithmetic<T>::value>>
  HOSTDEVICE Half& operator=(T value) { return *this = Half(value); }
  HOSTDEVICE operator float() const { return Format::decode(x); }
#ifdef __CUDACC__
  HOSTDEVICE __half to_half() const { return __float2half_rn(*this); }
  HOSTDEVICE __nv_bfloat16 to_nv_bfloat16() const { return __float2bfloat16_rn(*this); }
#endif

  HOSTDEVICE static constexpr Half of_bits(uint16_t bits) {
    Half half{};
    half.x = bits;
    return half;
  }

  HOSTDEVICE friend Half abs(Half a) { return of_bits(a.x & 0x7fff); }
  HOSTDEVICE friend Half operator-(Half a) { return Half(-float(a)); }
#define PADDLESHIM_ARITHMETIC(op)                                                           \
  HOSTDEVICE friend Half operator op(Half a, Half b) { return Half(float(a) op float(b)); } \
  HOSTDEVICE Half& operator op##=(Half other) { return *this = *this op other; }
  PADDLESHIM_ARITHMETIC(+)
  PADDLESHIM_ARITHMETIC(-)
  PADDLESHIM_ARITHMETIC(*)
  PADDLESHIM_ARITHMETIC(/)
#undef PADDLESHIM_ARITHMETIC
};

}  // namespace paddleshim

// Without this, each limit would be zero.
template <class Format>
struct std::numeric_limits<paddleshim::Half<Format>> {
 private:
  using T = paddleshim::Half<Format>;
  static constexpr int fraction = Format::fraction_bits, bias = (1 << (14 - fraction)) - 1;
  static constexpr int all_ones = (2 * bias + 1) << fraction;  // the exponent of infinity

 public:
  static constexpr bool is_specialized = true, is_signed = true, is_integer = false;
  static constexpr bool is_exact = false, has_infinity = true, has_quiet_NaN = true;
  static constexpr int radix = 2, digits = fraction + 1;
  static constexpr int min_exponent = 2 - bias, max_exponent = bias + 1;

  HOSTDEVICE static constexpr T denorm_min() { return T::of_bits(1); }
  HOSTDEVICE static constexpr T min() { return T::of_bits(1 << fraction); }
  HOSTDEVICE static constexpr T epsilon() { return T::of_bits((bias - fraction) << fraction); }
  HOSTDEVICE static constexpr T max() { return T::of_bits(all_ones - 1); }
  HOSTDEVICE static constexpr T lowest() { return T::of_bits(0x8000 | (all_ones - 1)); }
  HOSTDEVICE static constexpr T infinity() { return T::of_bits(all_ones); }
  HOSTDEVICE static constexpr T quiet_NaN() { return T::of_bits(0x7fff); }
};

namespace phi::dtype {

using float16 = paddleshim::Half<paddleshim::Binary16>;
using bfloat16 = paddleshim::Half<paddleshim::Brain16>;

template <class T>
struct alignas(2 * sizeof(T)) complex {
  using value_type = T;
  T real, imag;

  complex() = default;
  HOSTDEVICE complex(T real, T imag = 0) : real(real), imag(imag) {}

  HOSTDEVICE friend complex conj(complex a) { return {a.real, -a.imag}; }
  HOSTDEVICE friend T abs(complex a) { return ::hypot(a.real, a.imag); }
  HOSTDEVICE friend bool operator==(complex a, complex b) {
    return a.real == b.real && a.imag == b.imag;
  }
  HOSTDEVICE friend bool operator!=(complex a, complex b) { return !(a == b); }
  HOSTDEVICE friend complex operator-(complex a) { return {-a.real, -a.imag}; }
  HOSTDEVICE friend complex operator+(complex a, complex b) {
    return {a.real + b.real, a.imag + b.imag};
  }
  HOSTDEVICE friend complex operator-(complex a, complex b) { return a + -b; }
  HOSTDEVICE friend complex operator*(complex a, complex b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
  }
  HOSTDEVICE friend complex operator/(complex a, complex b) {
    const T size = abs(b);  // its square could overflow
    const complex turned = a * complex(b.real / size, -b.imag / size);
    return {turned.real / size, turned.imag / size};
  }
  HOSTDEVICE complex& operator+=(complex other) { return *this = *this + other; }
  HOSTDEVICE complex& operator-=(complex other) { return *this = *this - other; }
  HOSTDEVICE complex& operator*=(complex other) { return *this = *this * other; }
  HOSTDEVICE complex& operator/=(complex other) { return *this = *this / other; }
};

}  // namespace phi::dtype

// Each dtype: its enumerator, the type of its elements, and its name in Paddle and in torch.
#define PADDLESHIM_DTYPES(each)                                                               \
  each(BOOL, bool, "bool") each(UINT8, uint8_t, "uint8") each(INT8, int8_t, "int8")           \
  each(INT16, int16_t, "int16") each(INT32, int32_t, "int32") each(INT64, int64_t, "int64")   \
  each(FLOAT32, float, "float32") each(FLOAT64, double, "float64")                            \
  each(COMPLEX64, ::paddle::complex64, "complex64")                                           \
  each(COMPLEX128, ::paddle::complex128, "complex128")                                        \
  each(FLOAT16, ::paddle::float16, "float16") each(BFLOAT16, ::paddle::bfloat16, "bfloat16")

namespace paddle {

using phi::dtype::bfloat16;
using phi::dtype::float16;
using complex64 = phi::dtype::complex<float>;
using complex128 = phi::dtype::complex<double>;

// The numbers are Paddle's, since operators pass them as attributes.
enum class DataType {
  UNDEFINED = 0, BOOL = 1, UINT8 = 2, INT8 = 3, INT16 = 5, INT32 = 7, INT64 = 9, FLOAT32 = 10,
  FLOAT64 = 11, COMPLEX64 = 12, COMPLEX128 = 13, FLOAT16 = 15, BFLOAT16 = 16,
};

size_t SizeOf(DataType dtype);
std::string DataTypeToString(DataType dtype);
std::ostream& operator<<(std::ostream& stream, DataType dtype);

template <class T> struct CppTypeToDataType;
template <DataType> struct DataTypeToCppType;

#define PADDLESHIM_PAIR(NAME, T, text)                          \
  template <> struct CppTypeToDataType<T> {                     \
    static constexpr DataType Type() { return DataType::NAME; } \
  };                                                            \
  template <> struct DataTypeToCppType<DataType::NAME> { using type = T; };
PADDLESHIM_DTYPES(PADDLESHIM_PAIR)
#undef PADDLESHIM_PAIR

}  // namespace paddle

namespace phi {
using paddle::bfloat16, paddle::complex128, paddle::complex64, paddle::float16;
using paddle::CppTypeToDataType, paddle::DataType, paddle::DataTypeToCppType;
using paddle::DataTypeToString, paddle::SizeOf;
}  // namespace phi
