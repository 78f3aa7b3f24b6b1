/* What an OpenCL C compiler needs before the parts that all compilers share. */
#define ANYROC_OPENCL 1

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define ANYROC_DOUBLES 1
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define ANYROC_LONG_ATOMICS 1
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif

#ifdef __AMDGCN__
#define MAX_GROUP_SIZE(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
#else
#define MAX_GROUP_SIZE(n)
#endif
#define DEVICE static inline
#ifdef __NV_CL_C_VERSION
#define ANYROC_PTX 1
#define ANYROC_ASM __asm__
#endif

/* `enable_if` makes ours a better overload than a driver's function of the same name. */
#define ANYROC_FUNCTION static inline __attribute__((always_inline, overloadable, unused, enable_if(1, "")))

#define make_int2(x, y) ((int2)((int)(x), (int)(y)))
#define make_int4(x, y, z, w) ((int4)((int)(x), (int)(y), (int)(z), (int)(w)))
#define make_uint2(x, y) ((uint2)((uint)(x), (uint)(y)))
#define make_uint4(x, y, z, w) ((uint4)((uint)(x), (uint)(y), (uint)(z), (uint)(w)))
#define make_float2(x, y) ((float2)((float)(x), (float)(y)))
#define make_float4(x, y, z, w) ((float4)((float)(x), (float)(y), (float)(z), (float)(w)))

/* Only a kernel can declare group memory, so the translator passes this down to `work_group_*`. */
#define ANYROC_SCRATCH_PARAMETER __local ulong *anyroc_scratch,
#define ANYROC_SCRATCH_ARGUMENT anyroc_scratch,
#define ANYROC_SCRATCH anyroc_scratch
