/* OpenCL's work-item functions and barriers. */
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

/* The group memory that `work_group_*` works in: a slot for each sub-group. */
DEVICE ulong *anyroc_scratch() {
    __shared__ ulong slots[32];
    return slots;
}
#define ANYROC_SCRATCH_PARAMETER
#define ANYROC_SCRATCH_ARGUMENT
#define ANYROC_SCRATCH anyroc_scratch()
