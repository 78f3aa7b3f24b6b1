/* Every atomic function, by one group. The results from group memory follow those from global memory. */
#include "anyroc.h"

#define UPDATE(prefix, T, p)                                              \
    prefix##_add(p + 0, value), prefix##_sub(p + 1, value);               \
    prefix##_inc(p + 2), prefix##_dec(p + 3);                             \
    prefix##_min(p + 4, value), prefix##_max(p + 5, value);               \
    prefix##_and(p + 6, value | 0xf0), prefix##_or(p + 7, value & ~(T)2); \
    prefix##_xor(p + 8, value), prefix##_xchg(p + 9, 7 * unit);           \
    if (prefix##_cmpxchg(p + 10, (T)0, 9 * unit) == 0) prefix##_inc(p + 11);

#define INTEGERS(prefix, T)                                                      \
    KERNEL void prefix##s_##T(GLOBAL T *out) {                                   \
        SHARED T near[12];                                                       \
        size_t id = get_local_id(0);                                             \
        T unit = (T)(((ulong)1 << 33) + 1), value = ((T)id - 30) * unit;         \
        if (id < 12) near[id] = out[id] = id == 6 ? -1 : id / 2 == 2 ? 5 : 0;    \
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                     \
        UPDATE(prefix, T, out)                                                   \
        UPDATE(prefix, T, near)                                                  \
        barrier(CLK_LOCAL_MEM_FENCE);                                            \
        if (id < 12) out[12 + id] = near[id];                                    \
    }

#define FLOATS(T, Bits, exchange)                                                \
    KERNEL void sums_##T(GLOBAL T *out) {                                        \
        SHARED T near[3];                                                        \
        size_t id = get_local_id(0);                                             \
        if (id < 3) near[id] = 0;                                                \
        barrier(CLK_LOCAL_MEM_FENCE);                                            \
        atomic_add_global_##T(out, id), atomic_add_local_##T(near, id);          \
        atomic_add_global_##T(out + 1, as_##T((Bits)1));                         \
        atomic_add_local_##T(near + 1, as_##T((Bits)1));                         \
        exchange;                                                                \
        barrier(CLK_LOCAL_MEM_FENCE);                                            \
        if (id < 3) out[3 + id] = near[id];                                      \
    }

INTEGERS(atomic, int)
INTEGERS(atomic, uint)
INTEGERS(atom, int)
INTEGERS(atom, uint)
FLOATS(float, uint, (atomic_xchg(out + 2, 7.0f), atomic_xchg(near + 2, 7.0f)))

#if !defined(ANYROC_OPENCL) || defined(cl_khr_int64_extended_atomics)
INTEGERS(atom, long)
INTEGERS(atom, ulong)
#if !defined(ANYROC_OPENCL) || defined(cl_khr_fp64)
FLOATS(double, ulong, if (id == 0) out[2] = near[2] = 7)
#endif
#endif
