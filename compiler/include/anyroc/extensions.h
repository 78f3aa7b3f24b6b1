/* Functions that OpenCL C 1.2 lacks, written once for all compilers. */
#ifdef ANYROC_OPENCL
#define ANYROC_LONG long
#else
#define ANYROC_LONG anyroc_long
#endif

ANYROC_FUNCTION size_t get_local_linear_id(void) {
    return ((uint)get_local_id(2) * (uint)get_local_size(1) + (uint)get_local_id(1)) * (uint)get_local_size(0) + (uint)get_local_id(0);
}

#define ANYROC_CTZ(T, U) ANYROC_FUNCTION T ctz(T x) { return (T)popcount((U)(~(U)x & (U)((U)x - 1))); }
ANYROC_CTZ(char, uchar) ANYROC_CTZ(uchar, uchar) ANYROC_CTZ(short, ushort) ANYROC_CTZ(ushort, ushort)
ANYROC_CTZ(int, uint) ANYROC_CTZ(uint, uint) ANYROC_CTZ(ANYROC_LONG, ulong) ANYROC_CTZ(ulong, ulong)
#undef ANYROC_CTZ

/* A bf16 is stored in a ushort, and is the upper half of a float. Stores round to nearest even. */
ANYROC_FUNCTION float anyroc_from_bfloat(ushort bits) { return as_float((uint)bits << 16); }
ANYROC_FUNCTION ushort anyroc_to_bfloat(float x) {
    uint bits = as_uint(x);
    return (ushort)((bits & 0x7fffffff) > 0x7f800000 ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}
#define ANYROC_LOAD_BFLOAT(space)                                                                             \
    ANYROC_FUNCTION float vload_bfloat(size_t index, const space ushort *p) { return anyroc_from_bfloat(p[index]); } \
    ANYROC_FUNCTION float2 vload_bfloat2(size_t index, const space ushort *p) {                               \
        return make_float2(vload_bfloat(2 * index, p), vload_bfloat(2 * index + 1, p));                       \
    }                                                                                                         \
    ANYROC_FUNCTION float4 vload_bfloat4(size_t index, const space ushort *p) {                               \
        float2 low = vload_bfloat2(2 * index, p), high = vload_bfloat2(2 * index + 1, p);                     \
        return make_float4(low.x, low.y, high.x, high.y);                                                     \
    }
#define ANYROC_STORE_BFLOAT(space)                                                                            \
    ANYROC_FUNCTION void vstore_bfloat(float x, size_t index, space ushort *p) { p[index] = anyroc_to_bfloat(x); } \
    ANYROC_FUNCTION void vstore_bfloat2(float2 x, size_t index, space ushort *p) {                            \
        vstore_bfloat(x.x, 2 * index, p), vstore_bfloat(x.y, 2 * index + 1, p);                               \
    }                                                                                                         \
    ANYROC_FUNCTION void vstore_bfloat4(float4 x, size_t index, space ushort *p) {                            \
        vstore_bfloat2(make_float2(x.x, x.y), 2 * index, p), vstore_bfloat2(make_float2(x.z, x.w), 2 * index + 1, p); \
    }
#ifdef ANYROC_OPENCL
ANYROC_LOAD_BFLOAT(__global) ANYROC_LOAD_BFLOAT(__local) ANYROC_LOAD_BFLOAT(__private) ANYROC_LOAD_BFLOAT(__constant)
ANYROC_STORE_BFLOAT(__global) ANYROC_STORE_BFLOAT(__local) ANYROC_STORE_BFLOAT(__private)
#else
ANYROC_LOAD_BFLOAT() ANYROC_STORE_BFLOAT()
#endif
#undef ANYROC_LOAD_BFLOAT
#undef ANYROC_STORE_BFLOAT

/* The sum of the products of four bytes. The letters say whether each side's are signed or unsigned. */
#if defined(ANYROC_CUDA) && __CUDA_ARCH__ >= 610
#define ANYROC_DOT_BYTES(A, B, ptx) asm("dp4a." ptx " %0, %1, %2, 0;" : "=r"(sum) : "r"(a), "r"(b));
#else
#define ANYROC_DOT_BYTES(A, B, ptx) \
    sum = (A)a * (B)b + (A)(a >> 8) * (B)(b >> 8) + (A)(a >> 16) * (B)(b >> 16) + (A)(a >> 24) * (B)(b >> 24);
#endif
#define ANYROC_DOT(signs, R, A, B, ptx)                                \
    ANYROC_FUNCTION R dot_4x8packed_##signs(uint a, uint b) {          \
        int sum;                                                       \
        ANYROC_DOT_BYTES(A, B, ptx)                                    \
        return (R)sum;                                                 \
    }                                                                  \
    ANYROC_FUNCTION R dot_acc_sat_4x8packed_##signs(uint a, uint b, R sum) { return add_sat(dot_4x8packed_##signs(a, b), sum); }
ANYROC_DOT(uu_uint, uint, uchar, uchar, "u32.u32") ANYROC_DOT(ss_int, int, signed char, signed char, "s32.s32")
ANYROC_DOT(us_int, int, uchar, signed char, "u32.s32") ANYROC_DOT(su_int, int, signed char, uchar, "s32.u32")
#undef ANYROC_DOT_BYTES
#undef ANYROC_DOT

/* CUDA's own addition flushes subnormal floats, which cannot show unless the value is tiny too. */
#if defined(ANYROC_CUDA) && __CUDA_ARCH__ >= 600
#define ANYROC_ADD_IN_HARDWARE(T) if (sizeof(T) == 8 || !(fabs(value) < (T)1e-30f)) return atomicAdd((T *)p, value);
#else
#define ANYROC_ADD_IN_HARDWARE(T)
#endif
#define ANYROC_ATOMIC_ADD(name, space, T, Bits, exchange)                  \
    ANYROC_FUNCTION T name(volatile space T *p, T value) {                 \
        ANYROC_ADD_IN_HARDWARE(T)                                          \
        volatile space Bits *bits = (volatile space Bits *)p;              \
        Bits seen = *bits, expected;                                       \
        do {                                                               \
            expected = seen;                                               \
            seen = exchange(bits, expected, as_##Bits(as_##T(seen) + value)); \
        } while (seen != expected);                                        \
        return as_##T(seen);                                               \
    }
ANYROC_ATOMIC_ADD(atomic_add_global_float, GLOBAL, float, uint, atomic_cmpxchg)
ANYROC_ATOMIC_ADD(atomic_add_local_float, LOCAL, float, uint, atomic_cmpxchg)
#if defined(ANYROC_DOUBLES) && defined(ANYROC_LONG_ATOMICS)
ANYROC_ATOMIC_ADD(atomic_add_global_double, GLOBAL, double, ulong, atom_cmpxchg)
ANYROC_ATOMIC_ADD(atomic_add_local_double, LOCAL, double, ulong, atom_cmpxchg)
#endif
#undef ANYROC_ADD_IN_HARDWARE
#undef ANYROC_ATOMIC_ADD
