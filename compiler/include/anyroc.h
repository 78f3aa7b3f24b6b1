/* One kernel file for OpenCL C 1.2, HIP C++ and CUDA.
 *
 * Qualifiers are the upper-case macros below; functions and types keep their OpenCL names.
 *
 *   KERNEL                     starts a kernel
 *   MAX_GROUP_SIZE(n)          after KERNEL: groups have at most n work-items (count on 256 without it)
 *   DEVICE                     starts a helper function
 *   GLOBAL, CONSTANT, LOCAL    the address space that a pointer points into
 *   RESTRICT                   on a pointer that no other aliases
 *   SHARED                     declares a variable in group memory, at the top of a kernel
 *   LOCAL_ARG(T)               the type of a parameter that points to group memory sized at launch
 *   CONSTANT_TABLE             declares a read-only table outside any function
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef ANYROC_H
#define ANYROC_H

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)

#define ANYROC_OPENCL 1

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define KERNEL __kernel
#ifdef __AMDGCN__
#define MAX_GROUP_SIZE(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
#else
#define MAX_GROUP_SIZE(n)
#endif
#define DEVICE static inline
#define GLOBAL __global
#define CONSTANT __constant
#define LOCAL __local
#define RESTRICT restrict
#define SHARED __local
#define LOCAL_ARG(T) __local T *
#define CONSTANT_TABLE __constant

/* Macros, because some drivers' own headers already have these typedefs. */
#define int8_t char
#define uint8_t uchar
#define int16_t short
#define uint16_t ushort
#define int32_t int
#define uint32_t uint
#define int64_t long
#define uint64_t ulong

#define make_int2(x, y) ((int2)((int)(x), (int)(y)))
#define make_int4(x, y, z, w) ((int4)((int)(x), (int)(y), (int)(z), (int)(w)))
#define make_uint2(x, y) ((uint2)((uint)(x), (uint)(y)))
#define make_uint4(x, y, z, w) ((uint4)((uint)(x), (uint)(y), (uint)(z), (uint)(w)))
#define make_float2(x, y) ((float2)((float)(x), (float)(y)))
#define make_float4(x, y, z, w) ((float4)((float)(x), (float)(y), (float)(z), (float)(w)))

/* OpenCL C 1.2 has no floating-point atomic addition. */
#define ANYROC_ATOMIC_ADD_FLOAT(name, space)                                       \
    __attribute__((unused)) DEVICE float name(volatile space float *p, float value) { \
        volatile space uint *bits = (volatile space uint *)p;                      \
        uint seen = *bits, expected;                                               \
        do {                                                                       \
            expected = seen;                                                       \
            seen = atomic_cmpxchg(bits, expected, as_uint(as_float(seen) + value)); \
        } while (seen != expected);                                                \
        return as_float(seen);                                                     \
    }
ANYROC_ATOMIC_ADD_FLOAT(atomic_add_global_float, __global)
ANYROC_ATOMIC_ADD_FLOAT(atomic_add_local_float, __local)
#undef ANYROC_ATOMIC_ADD_FLOAT

#else /* HIP C++ or CUDA */

#if defined(__HIP__) || defined(__HIPCC_RTC__)
#define ANYROC_HIP 1
#ifndef __HIPCC_RTC__
#include <hip/hip_runtime.h>
#endif
#else
#define ANYROC_CUDA 1
#endif

#define KERNEL extern "C" __global__
#define MAX_GROUP_SIZE(n) __launch_bounds__(n)
#define DEVICE __device__ inline
#define GLOBAL
#define CONSTANT const
#define LOCAL
#define RESTRICT __restrict__
#define SHARED __shared__
#define LOCAL_ARG(T) anyroc_local<T>
#define CONSTANT_TABLE static __constant__ const

/* Four bytes that the runtime fills with the place of this argument's share of group memory. */
#ifdef ANYROC_HIP
template <typename T> struct anyroc_local {
    /* Passed as its one member, so the metadata calls it a dynamic_shared_pointer, as in OpenCL. */
    __attribute__((address_space(3))) char *address;
    __device__ operator T *() const { return (T *)(char *)address; }
    __device__ T *operator->() const { return *this; }
};
#else
extern __shared__ __align__(16) unsigned char anyroc_group_memory[];
template <typename T> struct anyroc_local {
    unsigned int offset;
    __device__ operator T *() const { return (T *)(anyroc_group_memory + offset); }
    __device__ T *operator->() const { return *this; }
};
#endif

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
#ifdef _WIN32
typedef long long anyroc_int64;
typedef unsigned long long ulong;
#else
typedef long anyroc_int64;
typedef unsigned long ulong;
#endif

/* Macros, because each version of hiprtc has another subset of these typedefs. */
typedef signed char anyroc_int8;
#define int8_t anyroc_int8
#define uint8_t uchar
#define int16_t short
#define uint16_t ushort
#define int32_t int
#define uint32_t uint
#define int64_t anyroc_int64
#define uint64_t ulong

#ifndef INT_MAX
#define INT_MAX 2147483647
#endif
#ifndef INT_MIN
#define INT_MIN (-2147483647 - 1)
#endif
#ifndef UINT_MAX
#define UINT_MAX 0xffffffffU
#endif
#ifndef FLT_MAX
#define FLT_MAX 3.402823466e+38f
#endif
#ifndef FLT_MIN
#define FLT_MIN 1.175494351e-38f
#endif
#ifndef FLT_EPSILON
#define FLT_EPSILON 1.192092896e-07f
#endif
#ifndef INFINITY
#define INFINITY __uint_as_float(0x7f800000U)
#endif
#ifndef NAN
#define NAN __uint_as_float(0x7fc00000U)
#endif
#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif
#define M_PI_F 3.14159265358979323846f
#define M_E_F 2.71828182845904523536f

#define ANYROC_AXIS(v, axis, other) \
    (axis == 0 ? (uint)v.x : axis == 1 ? (uint)v.y : axis == 2 ? (uint)v.z : other)
DEVICE size_t get_local_id(uint axis) { return ANYROC_AXIS(threadIdx, axis, 0U); }
DEVICE size_t get_group_id(uint axis) { return ANYROC_AXIS(blockIdx, axis, 0U); }
DEVICE size_t get_local_size(uint axis) { return ANYROC_AXIS(blockDim, axis, 1U); }
DEVICE size_t get_num_groups(uint axis) { return ANYROC_AXIS(gridDim, axis, 1U); }
#undef ANYROC_AXIS
DEVICE size_t get_global_size(uint axis) { return get_num_groups(axis) * get_local_size(axis); }
DEVICE size_t get_global_id(uint axis) {
    return get_group_id(axis) * get_local_size(axis) + get_local_id(axis);
}

#undef CLK_LOCAL_MEM_FENCE
#undef CLK_GLOBAL_MEM_FENCE
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
DEVICE void barrier(uint) { __syncthreads(); }
DEVICE void mem_fence(uint flags) {
    if (flags & CLK_GLOBAL_MEM_FENCE) __threadfence();
    else __threadfence_block();
}

#define ANYROC_INTEGER_FUNCTIONS(T)                                                              \
    DEVICE T atomic_add(volatile T *p, T value) { return atomicAdd((T *)p, value); }             \
    DEVICE T atomic_sub(volatile T *p, T value) { return atomicSub((T *)p, value); }             \
    DEVICE T atomic_inc(volatile T *p) { return atomicAdd((T *)p, (T)1); }                       \
    DEVICE T atomic_dec(volatile T *p) { return atomicSub((T *)p, (T)1); }                       \
    DEVICE T atomic_min(volatile T *p, T value) { return atomicMin((T *)p, value); }             \
    DEVICE T atomic_max(volatile T *p, T value) { return atomicMax((T *)p, value); }             \
    DEVICE T atomic_and(volatile T *p, T value) { return atomicAnd((T *)p, value); }             \
    DEVICE T atomic_or(volatile T *p, T value) { return atomicOr((T *)p, value); }               \
    DEVICE T atomic_xor(volatile T *p, T value) { return atomicXor((T *)p, value); }             \
    DEVICE T atomic_xchg(volatile T *p, T value) { return atomicExch((T *)p, value); }           \
    DEVICE T atomic_cmpxchg(volatile T *p, T old, T value) { return atomicCAS((T *)p, old, value); } \
    DEVICE T popcount(T x) { return __popc((uint)x); }                                           \
    DEVICE T clz(T x) { return __clz((int)x); }                                                  \
    DEVICE T clamp(T x, T low, T high) { return x < low ? low : x > high ? high : x; }           \
    DEVICE T rotate(T x, T by) { return (T)((uint)x << (by & 31) | (uint)x >> (-(uint)by & 31)); } \
    DEVICE float as_float(T x) { return __uint_as_float((uint)x); }                              \
    DEVICE int as_int(T x) { return (int)x; }                                                    \
    DEVICE uint as_uint(T x) { return (uint)x; }
ANYROC_INTEGER_FUNCTIONS(int)
ANYROC_INTEGER_FUNCTIONS(uint)
#undef ANYROC_INTEGER_FUNCTIONS
DEVICE int mul_hi(int a, int b) { return __mulhi(a, b); }
DEVICE uint mul_hi(uint a, uint b) { return __umulhi(a, b); }
DEVICE int as_int(float x) { return __float_as_int(x); }
DEVICE uint as_uint(float x) { return __float_as_uint(x); }

DEVICE float atomic_xchg(volatile float *p, float value) { return atomicExch((float *)p, value); }
DEVICE float atomic_add_global_float(volatile float *p, float v) { return atomicAdd((float *)p, v); }
DEVICE float atomic_add_local_float(volatile float *p, float v) { return atomicAdd((float *)p, v); }

/* C++ overloads the rest of the maths library (sqrt, exp, fma, min...) as OpenCL does. */
#define ANYROC_FLOAT_FUNCTIONS(T)                                          \
    DEVICE T mad(T a, T b, T c) { return a * b + c; }                      \
    DEVICE T mix(T a, T b, T share) { return a + (b - a) * share; }        \
    DEVICE T step(T edge, T x) { return x < edge ? (T)0 : (T)1; }          \
    DEVICE T clamp(T x, T low, T high) { return fmin(fmax(x, low), high); }
ANYROC_FLOAT_FUNCTIONS(float)
ANYROC_FLOAT_FUNCTIONS(double)
#undef ANYROC_FLOAT_FUNCTIONS
#ifdef ANYROC_HIP
/* HIP has these for double alone, which would silently widen the arithmetic. */
DEVICE float rsqrt(float x) { return rsqrtf(x); }
DEVICE float exp10(float x) { return exp10f(x); }
DEVICE float sinpi(float x) { return sinpif(x); }
DEVICE float cospi(float x) { return cospif(x); }
#endif
DEVICE float native_sin(float x) { return __sinf(x); }
DEVICE float native_cos(float x) { return __cosf(x); }
DEVICE float native_exp(float x) { return __expf(x); }
DEVICE float native_log(float x) { return __logf(x); }
DEVICE float native_sqrt(float x) { return sqrtf(x); }
DEVICE float native_rsqrt(float x) { return rsqrtf(x); }
DEVICE float native_divide(float a, float b) { return __fdividef(a, b); }

#endif
#endif
