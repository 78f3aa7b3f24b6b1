#define LOCAL_ID __builtin_amdgcn_workitem_id_x()
#define GLOBAL_ID (__builtin_amdgcn_workgroup_id_x() * 256 + LOCAL_ID)
#define BARRIER                                            \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
    __builtin_amdgcn_s_barrier();                          \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup")

// The running sum within each group.
kernel void scan(global uint *values) {
    local uint sums[256];
    sums[LOCAL_ID] = values[GLOBAL_ID];
    for (uint step = 1; step < 256; step *= 2) {
        BARRIER;
        uint before = LOCAL_ID >= step ? sums[LOCAL_ID - step] : 0;
        BARRIER;
        sums[LOCAL_ID] += before;
    }
    values[GLOBAL_ID] = sums[LOCAL_ID];
}

kernel void histogram(global const uint *values, global atomic_uint *bins, global atomic_float *total) {
    local atomic_uint counts[256];
    __opencl_atomic_store(&counts[LOCAL_ID], 0, memory_order_relaxed, memory_scope_work_group);
    BARRIER;
    __opencl_atomic_fetch_add(&counts[values[GLOBAL_ID]], 1, memory_order_relaxed, memory_scope_work_group);
    BARRIER;
    uint count = __opencl_atomic_load(&counts[LOCAL_ID], memory_order_relaxed, memory_scope_work_group);
    __opencl_atomic_fetch_add(&bins[LOCAL_ID], count, memory_order_seq_cst, memory_scope_device);
    __opencl_atomic_fetch_add(total, (float)count, memory_order_relaxed, memory_scope_device);
}

// OpenCL C has no recursion, so each depth gets a function of its own.
#define FIBONACCI(name, next)                                                      \
    __attribute__((noinline)) static uint name(uint n, uint *calls) {              \
        uint inner[2] = {0, 0};                                                    \
        uint result = n < 2 ? n : next(n - 1, &inner[0]) + next(n - 2, &inner[1]); \
        *calls = 1 + inner[0] + inner[1];                                          \
        return result;                                                             \
    }
#define UNREACHED(n, calls) 0
FIBONACCI(up_to_1, UNREACHED)
FIBONACCI(up_to_2, up_to_1)
FIBONACCI(up_to_3, up_to_2)
FIBONACCI(up_to_4, up_to_3)
FIBONACCI(up_to_5, up_to_4)

// Calls that diverge, with a generic pointer into a different segment in neighbouring lanes.
kernel void call(global uint *values) {
    local uint in_group[256];
    uint in_private;
    uint *calls = LOCAL_ID % 3 == 0 ? (uint *)&in_group[LOCAL_ID] : LOCAL_ID % 3 == 1 ? (uint *)&in_private : (uint *)&values[GLOBAL_ID];
    uint result = up_to_5(values[GLOBAL_ID] % 6, calls);
    values[GLOBAL_ID] = 1000 * result + *calls;
}

// More live values than registers, which spill to accumulation registers and scratch memory.
__attribute__((amdgpu_num_vgpr(32))) kernel void spill(global volatile uint *values) {
    uint live[96], result = 0;
#pragma unroll
    for (uint i = 0; i < 96; i++)
        live[i] = values[GLOBAL_ID] + i;
#pragma unroll
    for (uint i = 0; i < 96; i++)
        result = 3 * result + (live[95 - i] ^ values[GLOBAL_ID]);
    values[GLOBAL_ID] = result;
}
