/* Goes ahead of every OpenCL C source, to mend what compilers get wrong. */

/* In C99, a plain `inline` function has no body to call, so it links only where it is inlined. */
#ifndef inline
#define inline inline __attribute__((gnu_inline))
#endif

/* In PoCL's vector forms, one huge element spoils the others. `enable_if` makes these the better overloads. */
#ifdef POCL_DEVICE_ADDRESS_BITS
#define ANYROC_MEND(T, name, low, high) \
    static __attribute__((overloadable, unused, enable_if(1, ""))) T name(T anyroc_v) { return (T)(name(anyroc_v.low), name(anyroc_v.high)); }
#define ANYROC_BY_ELEMENT(name)                                                                       \
    ANYROC_MEND(float2, name, x, y) ANYROC_MEND(float3, name, xy, z) ANYROC_MEND(float4, name, lo, hi) \
    ANYROC_MEND(float8, name, lo, hi) ANYROC_MEND(float16, name, lo, hi)
ANYROC_BY_ELEMENT(sin) ANYROC_BY_ELEMENT(cos) ANYROC_BY_ELEMENT(tan)
#undef ANYROC_MEND
#undef ANYROC_BY_ELEMENT
#endif
