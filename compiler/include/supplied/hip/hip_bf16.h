/* The __hip_bfloat16 types, which no hiprtc has built in and ROCm 5.2 lacks altogether. */
#pragma once

#ifdef __CUDACC_RTC__
#include <cuda_bf16.h>
typedef __nv_bfloat16 __hip_bfloat16;
typedef __nv_bfloat162 __hip_bfloat162;
typedef __nv_bfloat16_raw __hip_bfloat16_raw;
typedef __nv_bfloat162_raw __hip_bfloat162_raw;
#else
#include "bfloat16_bits.h"

struct __hip_bfloat16_raw { unsigned short x; };
struct alignas(4) __hip_bfloat162_raw { unsigned short x, y; };

struct __hip_bfloat16 {
    unsigned short data;

    __hip_bfloat16() = default;
    ANYROC_BF16 constexpr __hip_bfloat16(__hip_bfloat16_raw raw) : data(raw.x) {}
    ANYROC_BF16 __hip_bfloat16(float x) : data(anyroc_bf16::round(x)) {}
    ANYROC_BF16 __hip_bfloat16(double x) : data(anyroc_bf16::round(x)) {}
    ANYROC_BF16 __hip_bfloat16(int x) : __hip_bfloat16(double(x)) {}
    ANYROC_BF16 __hip_bfloat16(unsigned x) : __hip_bfloat16(double(x)) {}
    ANYROC_BF16 operator float() const { return anyroc_bf16::widen(data); }
    ANYROC_BF16 operator __hip_bfloat16_raw() const { return {data}; }
};

struct alignas(4) __hip_bfloat162 {
    __hip_bfloat16 x, y;

    __hip_bfloat162() = default;
    ANYROC_BF16 constexpr __hip_bfloat162(__hip_bfloat16 low, __hip_bfloat16 high) : x(low), y(high) {}
    ANYROC_BF16 constexpr __hip_bfloat162(__hip_bfloat162_raw raw) : x(__hip_bfloat16_raw{raw.x}), y(__hip_bfloat16_raw{raw.y}) {}
    ANYROC_BF16 operator __hip_bfloat162_raw() const { return {x.data, y.data}; }
};

ANYROC_BF16_OPERATORS(__hip_bfloat16)

#define ANYROC_ONE __hip_bfloat16
#define ANYROC_TWO __hip_bfloat162

ANYROC_BF16 ANYROC_ONE __float2bfloat16(float x) { return x; }
ANYROC_BF16 ANYROC_ONE __float2bfloat16_rn(float x) { return x; }
ANYROC_BF16 ANYROC_ONE __double2bfloat16(double x) { return x; }
ANYROC_BF16 float __bfloat162float(ANYROC_ONE x) { return x; }
ANYROC_BF16 unsigned short __bfloat16_as_ushort(ANYROC_ONE x) { return x.data; }
ANYROC_BF16 short __bfloat16_as_short(ANYROC_ONE x) { return short(x.data); }
ANYROC_BF16 ANYROC_ONE __ushort_as_bfloat16(unsigned short bits) { return __hip_bfloat16_raw{bits}; }
ANYROC_BF16 ANYROC_ONE __short_as_bfloat16(short bits) { return __ushort_as_bfloat16((unsigned short)bits); }

ANYROC_BF16 ANYROC_TWO make_bfloat162(ANYROC_ONE x, ANYROC_ONE y) { return {x, y}; }
ANYROC_BF16 ANYROC_TWO __halves2bfloat162(ANYROC_ONE x, ANYROC_ONE y) { return {x, y}; }
ANYROC_BF16 ANYROC_TWO __bfloat162bfloat162(ANYROC_ONE x) { return {x, x}; }
ANYROC_BF16 ANYROC_TWO __float2bfloat162_rn(float x) { return {x, x}; }
ANYROC_BF16 ANYROC_TWO __floats2bfloat162_rn(float x, float y) { return {x, y}; }
ANYROC_BF16 ANYROC_TWO __float22bfloat162_rn(float2 a) { return {float(a.x), float(a.y)}; }
__device__ inline float2 __bfloat1622float2(ANYROC_TWO a) { return make_float2(a.x, a.y); }
ANYROC_BF16 float __low2float(ANYROC_TWO a) { return a.x; }
ANYROC_BF16 float __high2float(ANYROC_TWO a) { return a.y; }
ANYROC_BF16 ANYROC_ONE __low2bfloat16(ANYROC_TWO a) { return a.x; }
ANYROC_BF16 ANYROC_ONE __high2bfloat16(ANYROC_TWO a) { return a.y; }
ANYROC_BF16 ANYROC_TWO __low2bfloat162(ANYROC_TWO a) { return {a.x, a.x}; }
ANYROC_BF16 ANYROC_TWO __high2bfloat162(ANYROC_TWO a) { return {a.y, a.y}; }
ANYROC_BF16 ANYROC_TWO __lowhigh2highlow(ANYROC_TWO a) { return {a.y, a.x}; }
ANYROC_BF16 ANYROC_TWO __lows2bfloat162(ANYROC_TWO a, ANYROC_TWO b) { return {a.x, b.x}; }
ANYROC_BF16 ANYROC_TWO __highs2bfloat162(ANYROC_TWO a, ANYROC_TWO b) { return {a.y, b.y}; }

/* Each gives a function of one value and the same of a pair. `value` is in terms of the floats x and y. */
#define ANYROC_UNARY(one, two, value) \
    __device__ inline ANYROC_ONE one(ANYROC_ONE a) { float x = a; return value; } \
    __device__ inline ANYROC_TWO two(ANYROC_TWO a) { return {one(a.x), one(a.y)}; }
#define ANYROC_BINARY(result, one, value) \
    __device__ inline result one(ANYROC_ONE a, ANYROC_ONE b) { float x = a, y = b; return value; } \
    __device__ inline ANYROC_TWO one##2(ANYROC_TWO a, ANYROC_TWO b) { return {float(one(a.x, b.x)), float(one(a.y, b.y))}; }
#define ANYROC_COMPARE(name, value) ANYROC_BINARY(bool, __h##name, value) \
    __device__ inline bool __hb##name##2(ANYROC_TWO a, ANYROC_TWO b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }
#define ANYROC_OPERATOR(sign) \
    ANYROC_BF16 ANYROC_TWO operator sign(ANYROC_TWO a, ANYROC_TWO b) { return {a.x sign b.x, a.y sign b.y}; } \
    ANYROC_BF16 ANYROC_TWO &operator sign##=(ANYROC_TWO &a, ANYROC_TWO b) { return a = a sign b; }

ANYROC_UNARY(__hneg, __hneg2, -x) ANYROC_UNARY(__habs, __habs2, fabsf(x))
ANYROC_UNARY(hceil, h2ceil, ceilf(x)) ANYROC_UNARY(hfloor, h2floor, floorf(x))
ANYROC_UNARY(hrint, h2rint, rintf(x)) ANYROC_UNARY(htrunc, h2trunc, truncf(x))
ANYROC_UNARY(hsin, h2sin, sinf(x)) ANYROC_UNARY(hcos, h2cos, cosf(x))
ANYROC_UNARY(hexp, h2exp, expf(x)) ANYROC_UNARY(hexp2, h2exp2, exp2f(x)) ANYROC_UNARY(hexp10, h2exp10, exp10f(x))
ANYROC_UNARY(hlog, h2log, logf(x)) ANYROC_UNARY(hlog2, h2log2, log2f(x)) ANYROC_UNARY(hlog10, h2log10, log10f(x))
ANYROC_UNARY(hsqrt, h2sqrt, sqrtf(x)) ANYROC_UNARY(hrsqrt, h2rsqrt, rsqrtf(x)) ANYROC_UNARY(hrcp, h2rcp, 1 / x)
ANYROC_BINARY(ANYROC_ONE, __hadd, x + y) ANYROC_BINARY(ANYROC_ONE, __hsub, x - y)
ANYROC_BINARY(ANYROC_ONE, __hmul, x * y) ANYROC_BINARY(ANYROC_ONE, __hdiv, x / y)
ANYROC_BINARY(ANYROC_ONE, __hmin, fminf(x, y)) ANYROC_BINARY(ANYROC_ONE, __hmax, fmaxf(x, y))
ANYROC_COMPARE(eq, x == y) ANYROC_COMPARE(ne, x < y || x > y) ANYROC_COMPARE(lt, x < y)
ANYROC_COMPARE(le, x <= y) ANYROC_COMPARE(gt, x > y) ANYROC_COMPARE(ge, x >= y)
ANYROC_COMPARE(equ, !(x < y || x > y)) ANYROC_COMPARE(neu, x != y) ANYROC_COMPARE(ltu, !(x >= y))
ANYROC_COMPARE(leu, !(x > y)) ANYROC_COMPARE(gtu, !(x <= y)) ANYROC_COMPARE(geu, !(x < y))
ANYROC_OPERATOR(+) ANYROC_OPERATOR(-) ANYROC_OPERATOR(*) ANYROC_OPERATOR(/)

ANYROC_BF16 ANYROC_TWO operator-(ANYROC_TWO a) { return {-a.x, -a.y}; }
ANYROC_BF16 bool operator==(ANYROC_TWO a, ANYROC_TWO b) { return a.x == b.x && a.y == b.y; }
ANYROC_BF16 bool operator!=(ANYROC_TWO a, ANYROC_TWO b) { return !(a == b); }
ANYROC_BF16 ANYROC_TWO __h2div(ANYROC_TWO a, ANYROC_TWO b) { return a / b; }
ANYROC_BF16 bool __hisnan(ANYROC_ONE a) { return (a.data & 0x7fff) > 0x7f80; }
ANYROC_BF16 int __hisinf(ANYROC_ONE a) { return (a.data == 0x7f80) - (a.data == 0xff80); }
__device__ inline ANYROC_ONE __hfma(ANYROC_ONE a, ANYROC_ONE b, ANYROC_ONE c) { return fmaf(float(a), float(b), float(c)); }
__device__ inline ANYROC_TWO __hfma2(ANYROC_TWO a, ANYROC_TWO b, ANYROC_TWO c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }

#define ANYROC_SHUFFLE(name, Lane) \
    __device__ inline ANYROC_ONE name(ANYROC_ONE a, Lane lane, int width = warpSize) { \
        return __ushort_as_bfloat16((unsigned short)name(int(a.data), lane, width)); \
    } \
    __device__ inline ANYROC_TWO name(ANYROC_TWO a, Lane lane, int width = warpSize) { \
        return anyroc_bf16::cast<ANYROC_TWO>(name(anyroc_bf16::cast<int>(a), lane, width)); \
    }
ANYROC_SHUFFLE(__shfl, int) ANYROC_SHUFFLE(__shfl_up, unsigned) ANYROC_SHUFFLE(__shfl_down, unsigned)
ANYROC_SHUFFLE(__shfl_xor, int)

#undef ANYROC_SHUFFLE
#undef ANYROC_OPERATOR
#undef ANYROC_COMPARE
#undef ANYROC_BINARY
#undef ANYROC_UNARY
#undef ANYROC_TWO
#undef ANYROC_ONE
#endif
