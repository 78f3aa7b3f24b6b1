/* Goes ahead of a HIP source on hiprtc and NVRTC. It has the types and macros of the C library,
   which hipcc's <hip/hip_runtime.h> brings in too. */
#define ANYROC_FUNCTION __host__ __device__ inline

#if defined(__HIPCC_RTC__) && HIP_VERSION_MAJOR < 7
/* These have a few names of the standard library built in. */
#define ANYROC_HAS_PARTIAL_STD 1
#else
#define ANYROC_HAS_PARTIAL_STD 0
#endif

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
#if ANYROC_HAS_PARTIAL_STD || defined(__CUDACC_RTC__)
/* As the vendor's own headers have it. */
typedef long long int64_t;
typedef unsigned long long uint64_t;
#define INT64_C(x) x##LL
#define UINT64_C(x) x##ULL
#define ANYROC_PRI64 "ll"
#else
typedef __INT64_TYPE__ int64_t;
typedef __UINT64_TYPE__ uint64_t;
#define INT64_C(x) x##L
#define UINT64_C(x) x##UL
#define ANYROC_PRI64 "l"
#endif
typedef int64_t intptr_t, intmax_t;
typedef uint64_t uintptr_t, uintmax_t;
#if !defined(__HIPRTC_PTRDIFF_T_IS_LONG_LONG__)
typedef decltype((char *)0 - (char *)0) ptrdiff_t;
#endif
#ifdef __CUDACC_RTC__
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
#endif

#define ANYROC_WIDTH(n) \
    typedef int##n##_t int_least##n##_t, int_fast##n##_t; \
    typedef uint##n##_t uint_least##n##_t, uint_fast##n##_t; \
    namespace std { \
    using ::int##n##_t; using ::int_least##n##_t; using ::int_fast##n##_t; \
    using ::uint##n##_t; using ::uint_least##n##_t; using ::uint_fast##n##_t; \
    }
ANYROC_WIDTH(8) ANYROC_WIDTH(16) ANYROC_WIDTH(32) ANYROC_WIDTH(64)
#undef ANYROC_WIDTH

namespace std {
using ::intmax_t; using ::intptr_t; using ::ptrdiff_t; using ::size_t; using ::uintmax_t; using ::uintptr_t;
typedef decltype(nullptr) nullptr_t;
}

#define INT8_C(x) x
#define INT16_C(x) x
#define INT32_C(x) x
#define UINT8_C(x) x
#define UINT16_C(x) x
#define UINT32_C(x) x##U
#define INT8_MIN (-128)
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT16_MIN (-32768)
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INT32_MIN (-2147483647 - 1)
#define INT32_MAX 2147483647
#define UINT32_MAX 4294967295U
#define INT64_MIN (-INT64_C(9223372036854775807) - 1)
#define INT64_MAX INT64_C(9223372036854775807)
#define UINT64_MAX UINT64_C(18446744073709551615)
#define INTMAX_MIN INT64_MIN
#define INTMAX_MAX INT64_MAX
#define UINTMAX_MAX UINT64_MAX
#define INTPTR_MIN INT64_MIN
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define PTRDIFF_MIN LONG_MIN
#define PTRDIFF_MAX LONG_MAX
#define SIZE_MAX ULONG_MAX

#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define CHAR_MIN ('\xff' < 0 ? -128 : 0)
#define CHAR_MAX ('\xff' < 0 ? 127 : 255)
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-2147483647 - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX 9223372036854775807L
#define ULONG_MAX 18446744073709551615UL
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 9223372036854775807LL
#define ULLONG_MAX 18446744073709551615ULL

#define FLT_RADIX 2
#define FLT_MANT_DIG 24
#define FLT_DIG 6
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define FLT_MIN_10_EXP (-37)
#define FLT_MAX_10_EXP 38
#define FLT_TRUE_MIN 1.40129846e-45F
#define FLT_MIN 1.17549435e-38F
#define FLT_MAX 3.40282347e+38F
#define FLT_EPSILON 1.19209290e-7F
#define DBL_MANT_DIG 53
#define DBL_DIG 15
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_EXP 1024
#define DBL_MIN_10_EXP (-307)
#define DBL_MAX_10_EXP 308
#define DBL_TRUE_MIN 4.9406564584124654e-324
#define DBL_MIN 2.2250738585072014e-308
#define DBL_MAX 1.7976931348623157e+308
#define DBL_EPSILON 2.2204460492503131e-16

#define HUGE_VALF __builtin_bit_cast(float, 0x7f800000)
#define HUGE_VAL __builtin_bit_cast(double, 0x7ffull << 52)
#define INFINITY HUGE_VALF
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

#ifndef NULL
#define NULL __null
#endif
#ifdef __CUDACC_RTC__
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
#else
#define offsetof(type, member) __builtin_offsetof(type, member)
#endif

#ifdef __CUDACC_RTC__
/* CUDA's own headers define some of the macros above again, to the same values. */
#pragma nv_diag_suppress 47
/* HIP's functions take the whole warp, and CUDA has withdrawn its own of these names. The macros
   have no parameters, since CUDA's headers use the names for other things. */
#define ANYROC_SHUFFLE(name) template <class T> __device__ T anyroc##name(T x, int lane, int width = 32) { \
    return name##_sync(0xffffffffu, x, lane, width); }
#define ANYROC_VOTE(result, name) __device__ inline result anyroc##name(int holds) { return name##_sync(0xffffffffu, holds); }
ANYROC_SHUFFLE(__shfl) ANYROC_SHUFFLE(__shfl_up) ANYROC_SHUFFLE(__shfl_down) ANYROC_SHUFFLE(__shfl_xor)
ANYROC_VOTE(int, __any) ANYROC_VOTE(int, __all) ANYROC_VOTE(unsigned, __ballot)
#undef ANYROC_SHUFFLE
#undef ANYROC_VOTE
#define __shfl anyroc__shfl
#define __shfl_up anyroc__shfl_up
#define __shfl_down anyroc__shfl_down
#define __shfl_xor anyroc__shfl_xor
#define __any anyroc__any
#define __all anyroc__all
#define __ballot anyroc__ballot
#endif
