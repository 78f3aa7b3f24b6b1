/* The few built-ins that the prebuilt kernels use, so that no vendor's library ends up in them. */

#ifdef __HIP__

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))

struct Extent {
    unsigned int x;
};
#define threadIdx (Extent{__builtin_amdgcn_workitem_id_x()})
#define blockDim (Extent{__builtin_amdgcn_workgroup_size_x()})

#else

#define ALONG(axis, name) \
    ((size_t)((axis) == 0 ? name##_x() : (axis) == 1 ? name##_y() : name##_z()))
#define get_local_id(axis) ALONG(axis, __builtin_amdgcn_workitem_id)
#define get_group_id(axis) ALONG(axis, __builtin_amdgcn_workgroup_id)
#define get_local_size(axis) ALONG(axis, __builtin_amdgcn_workgroup_size)
#if CODE_OBJECT_VERSION >= 5
/* The hidden arguments start with the number of groups on each axis. */
#define get_num_groups(axis) ((size_t)((constant uint *)__builtin_amdgcn_implicitarg_ptr())[axis])
#else
#define get_num_groups(axis) (ALONG(axis, __builtin_amdgcn_grid_size) / get_local_size(axis))
#endif
#define get_global_size(axis) (get_num_groups(axis) * get_local_size(axis))
#define get_global_id(axis) (get_group_id(axis) * get_local_size(axis) + get_local_id(axis))

#define atomic_add(pointer, value) __sync_fetch_and_add(pointer, value)
#define barrier(flags) __syncthreads()

#endif

#define __syncthreads()                                        \
    do {                                                       \
        __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
        __builtin_amdgcn_s_barrier();                          \
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"); \
    } while (0)
