/* What the translator calls in place of functions that a vendor's OpenCL library gets wrong. */

/* AMD and NVIDIA do not saturate a NaN to 0. */
#if defined(__AMDGCN__) || defined(ANYROC_PTX)
#define anyroc_nan_as_zero(...) ({ __auto_type anyroc_x = (__VA_ARGS__); anyroc_x == anyroc_x ? anyroc_x : (__typeof__(anyroc_x))0; })
#else
#define anyroc_nan_as_zero(...) (__VA_ARGS__)
#endif

/* ROCm 5 rounds -0.25 to +0. */
#ifdef __AMDGCN__
#define anyroc_round(...) ({ __auto_type anyroc_x = (__VA_ARGS__); copysign(round(anyroc_x), anyroc_x); })
#else
#define anyroc_round round
#endif

/* NVIDIA gives -0 the sign +0, and lets `mad_sat` overflow on a long. */
#ifdef ANYROC_PTX
#define anyroc_sign(...) ({ __auto_type anyroc_x = (__VA_ARGS__); anyroc_x == 0 ? anyroc_x : sign(anyroc_x); })
#define ANYROC_AS_IT_IS(T) ANYROC_FUNCTION T anyroc_mad_sat(T a, T b, T c) { return mad_sat(a, b, c); }
#define ANYROC_MAD_SAT(n)                                                                        \
    ANYROC_AS_IT_IS(char##n) ANYROC_AS_IT_IS(uchar##n) ANYROC_AS_IT_IS(short##n) ANYROC_AS_IT_IS(ushort##n) \
    ANYROC_AS_IT_IS(int##n) ANYROC_AS_IT_IS(uint##n) ANYROC_AS_IT_IS(ulong##n)                   \
    ANYROC_FUNCTION long##n anyroc_mad_sat(long##n a, long##n b, long##n c) {                    \
        ulong##n low = as_ulong##n(a) * as_ulong##n(b) + as_ulong##n(c);                         \
        long##n high = mul_hi(a, b) + (low < as_ulong##n(c) ? (long##n)1 : (long##n)0) + (c >> 63); \
        return high == as_long##n(low) >> 63 ? as_long##n(low) : (high >> 63) ^ LONG_MAX;        \
    }
ANYROC_MAD_SAT() ANYROC_MAD_SAT(2) ANYROC_MAD_SAT(3) ANYROC_MAD_SAT(4) ANYROC_MAD_SAT(8) ANYROC_MAD_SAT(16)
#undef ANYROC_AS_IT_IS
#undef ANYROC_MAD_SAT
#else
#define anyroc_sign sign
#define anyroc_mad_sat mad_sat
#endif
