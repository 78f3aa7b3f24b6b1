/* What the two bfloat16 headers share. */
#pragma once

#define ANYROC_BF16 __host__ __device__ inline

namespace anyroc_bf16 {

template <class To, class From> ANYROC_BF16 To cast(From x) {
    union { From from; To to; } both = {x};
    return both.to;
}

ANYROC_BF16 float widen(unsigned short bits) { return cast<float>(unsigned(bits) << 16); }

/* To the nearest, and to even on a tie. */
ANYROC_BF16 unsigned short round(float x) {
    unsigned bits = cast<unsigned>(x);
    return (bits & 0x7fffffff) > 0x7f800000 ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/* Rounding twice goes wrong if the first lands on a tie. So an inexact float is made odd. */
ANYROC_BF16 unsigned short round(double x) {
    float near = float(x);
    if (near == x || x != x) return round(near);
    return round(cast<float>((cast<unsigned>(near) - (x > 0 ? near > x : near < x)) | 1));
}

}

#define ANYROC_BF16_ARITHMETIC(T, sign) \
    ANYROC_BF16 T operator sign(T a, T b) { return T(float(a) sign float(b)); } \
    ANYROC_BF16 T &operator sign##=(T &a, T b) { return a = a sign b; }
#define ANYROC_BF16_COMPARISON(T, sign) \
    ANYROC_BF16 bool operator sign(T a, T b) { return float(a) sign float(b); }
#define ANYROC_BF16_OPERATORS(T) \
    ANYROC_BF16_ARITHMETIC(T, +) ANYROC_BF16_ARITHMETIC(T, -) ANYROC_BF16_ARITHMETIC(T, *) ANYROC_BF16_ARITHMETIC(T, /) \
    ANYROC_BF16_COMPARISON(T, ==) ANYROC_BF16_COMPARISON(T, !=) ANYROC_BF16_COMPARISON(T, <) \
    ANYROC_BF16_COMPARISON(T, <=) ANYROC_BF16_COMPARISON(T, >) ANYROC_BF16_COMPARISON(T, >=) \
    ANYROC_BF16 T operator+(T a) { return a; } \
    ANYROC_BF16 T operator-(T a) { return T(-float(a)); } \
    ANYROC_BF16 T &operator++(T &a) { return a += T(1.0f); } \
    ANYROC_BF16 T &operator--(T &a) { return a -= T(1.0f); } \
    ANYROC_BF16 T operator++(T &a, int) { T old = a; ++a; return old; } \
    ANYROC_BF16 T operator--(T &a, int) { T old = a; --a; return old; }
