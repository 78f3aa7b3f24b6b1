// The little of HIP that the tests use. Its real headers take seconds to compile.
#define __global__ extern "C" __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))

struct Extent {
    unsigned x, y, z;
};
#define EXTENT(name) (Extent{name##_x(), name##_y(), name##_z()})
#define threadIdx EXTENT(__builtin_amdgcn_workitem_id)
#define blockIdx EXTENT(__builtin_amdgcn_workgroup_id)
#define blockDim EXTENT(__builtin_amdgcn_workgroup_size)
#define gridDim (Extent{__builtin_amdgcn_grid_size_x() / blockDim.x, 1, 1})

#define __threadfence() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent")
#define __threadfence_block() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup")
#define __syncthreads()                                        \
    do {                                                       \
        __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
        __builtin_amdgcn_s_barrier();                          \
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"); \
    } while (0)

#define AGENT __HIP_MEMORY_SCOPE_AGENT
#define WORKGROUP __HIP_MEMORY_SCOPE_WORKGROUP
#define atomicAdd(p, value) __hip_atomic_fetch_add(p, value, __ATOMIC_RELAXED, AGENT)
#define atomicExch(p, value) __hip_atomic_exchange(p, value, __ATOMIC_RELAXED, AGENT)
template <class T> __device__ T atomicCAS(T *p, T old, T value) {
    __hip_atomic_compare_exchange_strong(p, &old, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED, AGENT);
    return old;
}
