/* Each kernel runs as 2 groups of 128 on 1024 zeros. With WEAK, each loses the ordering that it needs. */
#if WEAK
#define EITHER(right, wrong) wrong
#else
#define EITHER(right, wrong) right
#endif
#define L get_local_id(0)
#define G get_global_id(0)
#define RELEASE EITHER(memory_order_release, memory_order_relaxed)
#pragma OPENCL EXTENSION cl_khr_subgroups : enable

kernel void global_flags(global int *o) {
    o[G] = 1;
    barrier(EITHER(CLK_GLOBAL_MEM_FENCE, CLK_LOCAL_MEM_FENCE));
    o[512 + G] = o[G ^ 127];
}

kernel void local_flags(global int *o) {
    local int t[128];
    t[L] = L;
    barrier(EITHER(CLK_LOCAL_MEM_FENCE, CLK_GLOBAL_MEM_FENCE));
    o[G] = t[L ^ 127];
}

kernel void neighbouring_lanes(global int *o) {
    local int t[128];
    t[L] = L;
    EITHER(sub_group_barrier(CLK_LOCAL_MEM_FENCE), );
    o[G] = t[L ^ 1];
}

kernel void counts_in_one_wave(global int *o) {
    if (G < 8) EITHER(atomic_inc(o + o[512 + G]), o[o[512 + G]]++);
}

kernel void lock_in_group_memory(global int *o) {
    local atomic_int lock;
    local int count;
    if (L == 0) atomic_init(&lock, 0), count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (bool is_done = L % 64 != 0; !is_done;)
        if (!atomic_exchange_explicit(&lock, 1, memory_order_acquire, memory_scope_work_group)) {
            count++, is_done = true;
            atomic_exchange_explicit(&lock, 0, RELEASE, memory_scope_work_group);
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    o[G] = count;
}

/* The barrier waits for the stores, so the machine code of RDNA is the same without the release. */
kernel void last_group(global int *o) {
    local int ticket;
    o[1 + G] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (L == 0) ticket = atomic_fetch_add_explicit((global atomic_int *)o, 1, RELEASE, memory_scope_device);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_device);
    if (ticket == 1) o[512 + L] = o[1 + L] + o[129 + L];
}
