/* What OpenCL C has beyond portable sources. */

TEST(a_wait_for_what_nothing_writes) {
    volatile global int *flag = out + G;
    BUG(, *flag = 1);
    while (*flag == 0) {} // fault
}

/* With a printf anywhere in the source, some compilers take another route. */
TEST(a_print_that_never_happens) {
    if (in[G] < 0) printf("%d is %s\n", in[G], "negative");
}

TEST(past_an_array_in_a_copy) {
    local int staged[128], beside[128];
    beside[L] = L;
    event_t copied = async_work_group_copy(staged, in, BUG(129, 128), 0); // out-of-bounds: `staged[128]`
    wait_group_events(1, &copied);
    SYNC;
    out[G] = staged[L] + beside[127 - L];
}

TEST(inline_assembly) {
    int value = in[G];
#pragma unroll
    for (int shift = 1; shift < 3; shift++) __asm("v_lshlrev_b32 %0, %1, %2" : "=v"(value) : "n"(shift), "v"(value));
    out[G] = value + __builtin_amdgcn_readfirstlane(in[3]);
}

kernel void callee(global int *out, local int *scratch) {
    out[G] = scratch[L % 64];
}

kernel void a_kernel_that_calls_one(global int *out, global const int *in, local int *left, local int *right) {
    left[L] = L;
    SYNC;
    callee(out, left + 64);
    out[G] += left[L];
}
