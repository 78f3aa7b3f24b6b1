/* What a HIP or CUDA compiler needs before the rest.
 * Template parameters in these files avoid names such as T and N, which users define as macros. */
#if defined(__HIP__) || defined(__HIPCC_RTC__)
#define ANYROC_HIP 1
#ifndef __HIPCC_RTC__
#include <hip/hip_runtime.h>
#endif
#else
#define ANYROC_CUDA 1
#define ANYROC_PTX 1
#endif
#define ANYROC_DOUBLES 1
#define ANYROC_LONG_ATOMICS 1

#define MAX_GROUP_SIZE(n) __launch_bounds__(n)
#define DEVICE __device__ inline
#define ANYROC_FUNCTION __device__ inline
#define ANYROC_ASM asm
#define KERNEL extern "C" __global__
#define GLOBAL
#define CONSTANT const
#define LOCAL
#define RESTRICT __restrict__
#define SHARED __shared__
#define LOCAL_ARG(Tp) anyroc_local<Tp>
#define CONSTANT_TABLE static __constant__ const

/* Four bytes that the runtime fills with the place of this argument's share of group memory. */
#ifdef ANYROC_HIP
template <typename Tp> struct anyroc_local {
    /* Passed as its one member, so the metadata calls it a dynamic_shared_pointer, as in OpenCL. */
    __attribute__((address_space(3))) char *address;
    __device__ operator Tp *() const { return (Tp *)(char *)address; }
    __device__ Tp *operator->() const { return *this; }
};
#else
extern __shared__ __align__(16) unsigned char anyroc_group_memory[];
template <typename Tp> struct anyroc_local {
    unsigned int offset;
    __device__ operator Tp *() const { return (Tp *)(anyroc_group_memory + offset); }
    __device__ Tp *operator->() const { return *this; }
};
#endif

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
#ifdef _WIN32
typedef long long anyroc_long;
typedef unsigned long long ulong;
#else
typedef long anyroc_long;
typedef unsigned long ulong;
#endif

#ifdef ANYROC_TRANSLATED
static_assert((char)-1 < 0 && sizeof(long) == 8, "a portable source needs a signed char and a 64-bit long");
#else
/* Macros, because each version of hiprtc has another subset of these typedefs. */
typedef signed char anyroc_int8;
#define int8_t anyroc_int8
#define uint8_t uchar
#define int16_t short
#define uint16_t ushort
#define int32_t int
#define uint32_t uint
#define int64_t anyroc_long
#define uint64_t ulong

#ifdef ANYROC_HIP
/* HIP has these for double alone, which would silently widen the arithmetic. */
DEVICE float rsqrt(float x) { return rsqrtf(x); }
DEVICE float exp10(float x) { return exp10f(x); }
DEVICE float sinpi(float x) { return sinpif(x); }
DEVICE float cospi(float x) { return cospif(x); }
#endif
#endif

#define ANYROC_EACH_INTEGER(DEFINE)                                                   \
    DEFINE(char, uchar) DEFINE(uchar, uchar) DEFINE(short, ushort) DEFINE(ushort, ushort) \
    DEFINE(int, uint) DEFINE(uint, uint) DEFINE(anyroc_long, ulong) DEFINE(ulong, ulong)
