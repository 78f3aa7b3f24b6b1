/* The hip_bfloat16 type, for the compilers that do not have it built in: NVRTC, and hiprtc before 5.7. */
#ifndef _HIP_BFLOAT16_H_
#define _HIP_BFLOAT16_H_
#include "bfloat16_bits.h"

struct hip_bfloat16 {
    unsigned short data;
    enum truncate_t { truncate };

    hip_bfloat16() = default;
    ANYROC_BF16 explicit hip_bfloat16(float x) : data(anyroc_bf16::round(x)) {}
    /* A NaN stays one, even if its upper bits are those of infinity. */
    ANYROC_BF16 explicit hip_bfloat16(float x, truncate_t)
        : data(x != x ? anyroc_bf16::round(x) : anyroc_bf16::cast<unsigned>(x) >> 16) {}
    ANYROC_BF16 operator float() const { return anyroc_bf16::widen(data); }
    ANYROC_BF16 hip_bfloat16 &operator=(float x) { return *this = hip_bfloat16(x); }
    ANYROC_BF16 static hip_bfloat16 round_to_bfloat16(float x) { return hip_bfloat16(x); }
    ANYROC_BF16 static hip_bfloat16 round_to_bfloat16(float x, truncate_t how) { return hip_bfloat16(x, how); }
};

ANYROC_BF16_OPERATORS(hip_bfloat16)

namespace std {
ANYROC_BF16 bool isinf(hip_bfloat16 x) { return (x.data & 0x7fff) == 0x7f80; }
ANYROC_BF16 bool isnan(hip_bfloat16 x) { return (x.data & 0x7fff) > 0x7f80; }
ANYROC_BF16 bool iszero(hip_bfloat16 x) { return (x.data & 0x7fff) == 0; }
}

#endif
