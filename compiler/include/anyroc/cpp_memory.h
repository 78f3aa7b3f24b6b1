/* OpenCL's atomics, and its loads and stores of vectors and of f16. */

/* `Native` is the type that CUDA's functions take for Tp, and `Bits` the one they take where sign is no matter. */
#ifdef ANYROC_HIP
#define ANYROC_ATOMIC(hip, cuda, Native) __hip_atomic_##hip((Native *)p, (Native)value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
#else
#define ANYROC_ATOMIC(hip, cuda, Native) cuda((Native *)p, (Native)value)
#endif
#define ANYROC_ATOMICS(prefix, Tp, Native, Bits)                                                             \
    DEVICE Tp prefix##_add(volatile Tp *p, Tp value) { return ANYROC_ATOMIC(fetch_add, atomicAdd, Bits); }     \
    DEVICE Tp prefix##_sub(volatile Tp *p, Tp value) { return prefix##_add(p, (Tp)((Bits)0 - (Bits)value)); }   \
    DEVICE Tp prefix##_inc(volatile Tp *p) { return prefix##_add(p, (Tp)1); }                                  \
    DEVICE Tp prefix##_dec(volatile Tp *p) { return prefix##_add(p, (Tp)-1); }                                 \
    DEVICE Tp prefix##_min(volatile Tp *p, Tp value) { return ANYROC_ATOMIC(fetch_min, atomicMin, Native); }   \
    DEVICE Tp prefix##_max(volatile Tp *p, Tp value) { return ANYROC_ATOMIC(fetch_max, atomicMax, Native); }   \
    DEVICE Tp prefix##_and(volatile Tp *p, Tp value) { return ANYROC_ATOMIC(fetch_and, atomicAnd, Bits); }     \
    DEVICE Tp prefix##_or(volatile Tp *p, Tp value) { return ANYROC_ATOMIC(fetch_or, atomicOr, Bits); }        \
    DEVICE Tp prefix##_xor(volatile Tp *p, Tp value) { return ANYROC_ATOMIC(fetch_xor, atomicXor, Bits); }     \
    DEVICE Tp prefix##_xchg(volatile Tp *p, Tp value) { return ANYROC_ATOMIC(exchange, atomicExch, Bits); }    \
    DEVICE Tp prefix##_cmpxchg(volatile Tp *p, Tp old, Tp value) { return atomicCAS((Bits *)p, (Bits)old, (Bits)value); }
ANYROC_ATOMICS(atomic, int, int, uint)
ANYROC_ATOMICS(atomic, uint, uint, uint)
ANYROC_ATOMICS(atom, int, int, uint)
ANYROC_ATOMICS(atom, uint, uint, uint)
ANYROC_ATOMICS(atom, anyroc_long, long long, unsigned long long)
ANYROC_ATOMICS(atom, ulong, unsigned long long, unsigned long long)
#undef ANYROC_ATOMIC
#undef ANYROC_ATOMICS
DEVICE float atomic_xchg(volatile float *p, float value) { return as_float(atomic_xchg((volatile uint *)p, as_uint(value))); }

#ifdef ANYROC_HIP
DEVICE float anyroc_from_half(ushort bits) { return (float)same_bits<_Float16>(bits); }
DEVICE ushort anyroc_nearest_half(float x) {
    /* Otherwise the compiler may fuse a product into the conversion, and round once instead of twice. */
    asm("" : "+v"(x));
    return same_bits<ushort>((_Float16)x);
}
#else
DEVICE float anyroc_from_half(ushort bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}
DEVICE ushort anyroc_nearest_half(float x) {
    ushort bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}
#endif
template <rounding mode> DEVICE ushort anyroc_to_half(float x) {
    ushort bits = anyroc_nearest_half(x);
    return rounded<mode>(bits, anyroc_from_half(bits) > x, anyroc_from_half(bits) < x);
}
template <rounding mode> DEVICE ushort anyroc_to_half(double x) {
    /* An odd last bit stands for what was cut off, so that the second rounding is the only one. */
    float cut = to_float<float, to_zero>(x);
    return anyroc_to_half<mode>(as_float(as_uint(cut) | (uint)(cut != x)));
}

DEVICE float vload_half(size_t index, const half *p) { return anyroc_from_half(p[index].bits); }
#define ANYROC_STORE_HALF(suffix, mode)                                                                    \
    DEVICE void vstore_half##suffix(float x, size_t index, half *p) { p[index].bits = anyroc_to_half<mode>(x); } \
    DEVICE void vstore_half##suffix(double x, size_t index, half *p) { p[index].bits = anyroc_to_half<mode>(x); } \
    ANYROC_STORE_HALVES(2, suffix) ANYROC_STORE_HALVES(3, suffix) ANYROC_STORE_HALVES(4, suffix)
#define ANYROC_STORE_HALVES(Len, suffix)                                                             \
    template <class Tp> DEVICE void vstore_half##Len##suffix(vector<Tp, Len> x, size_t index, half *p) { \
        _Pragma("unroll") for (int i = 0; i < Len; i++) vstore_half##suffix(x[i], Len * index + i, p); \
    }
ANYROC_STORE_HALF(, by_default) ANYROC_STORE_HALF(_rte, to_nearest) ANYROC_STORE_HALF(_rtz, to_zero)
ANYROC_STORE_HALF(_rtp, upward) ANYROC_STORE_HALF(_rtn, downward)
#undef ANYROC_STORE_HALF
#undef ANYROC_STORE_HALVES

#define ANYROC_VECTOR_ACCESS(Len)                                                                        \
    template <class Tp> DEVICE vector<Tp, Len> vload##Len(size_t index, const Tp *p) { ANYROC_EACH_ELEMENT(Tp, Len, p[Len * index + i]) } \
    template <class Tp> DEVICE void vstore##Len(typename only_if<true, vector<Tp, Len>>::type x, size_t index, Tp *p) { \
        _Pragma("unroll") for (int i = 0; i < Len; i++) p[Len * index + i] = x[i];                         \
    }                                                                                                  \
    DEVICE float##Len vload_half##Len(size_t index, const half *p) { ANYROC_EACH_ELEMENT(float, Len, vload_half(Len * index + i, p)) }
ANYROC_VECTOR_ACCESS(2) ANYROC_VECTOR_ACCESS(3) ANYROC_VECTOR_ACCESS(4)
#undef ANYROC_VECTOR_ACCESS
