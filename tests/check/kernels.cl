// Each is right for some arguments and wrong for others. A comment names the line that a test expects.

kernel void put(global int *to, int shift, int value) {
    to[get_global_id(0) + shift] = value; // put
}

kernel void get(global int *out, global const int *in) {
    out[get_global_id(0)] = in[get_global_id(0)] > 5 ? 1 : 2; // get
}

kernel void put_at(ulong address, int shift) {
    ((global int *)address)[get_global_id(0) + shift] = 1; // put_at
}

kernel void put_through(global const ulong *table) {
    ((global int *)table[0])[get_global_id(0)] = 3 + get_global_id(1); // put_through
}

kernel void nothing(void) {}

kernel void wait_for(global int *flag) {
    while (atomic_add(flag, 0) == 0) {} // wait_for
}

kernel void count_while_waiting(global volatile int *flag, global int *out) {
    int rounds = 0;
    while (*flag == 0) rounds++; // count_while_waiting
    out[get_global_id(0)] = rounds;
}

kernel void count_for_ever(global volatile int *out) {
    for (;;) out[get_global_id(0)]++; // count_for_ever
}

kernel void count_to(global uint *out, uint rounds) {
    uint state = 1;
    for (uint round = 0; round < rounds; round++) state = state * 1664525 + 1013904223 ^ state >> 9;
    *out = state;
}

// Its branch sees the same value in every round but the last, and the counter reaches it only through memory.
kernel void count_in_memory(global volatile uint *out, uint rounds) {
    uint round = 0;
    do out[1] = ++round / rounds; while (out[1] == 0);
    out[0] = round;
}

// The first group waits for the second, which takes long.
kernel void wait_for_a_long_group(global uint *out, uint rounds) {
    if (get_group_id(0) == 0) {
        while (atomic_add(out, 0) == 0) {}
    } else {
        uint state = 1;
        for (uint round = 0; round < rounds; round++) state = state * 1664525 + 1013904223 ^ state >> 9;
        atomic_xchg(out, state | 1);
    }
}
