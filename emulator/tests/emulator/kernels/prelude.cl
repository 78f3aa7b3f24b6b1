#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

__attribute__((noinline)) static ulong collatz(ulong n, uchar steps) {
    for (uint i = 0; i < steps % 16 && n > 1; i++)
        n = n & 1 ? 3 * n + 1 : n / 2;
    return n;
}

static uint lookup(uint a, uint written, uint read) {
    uint table[16];
    for (uint i = 0; i < 16; i++)
        table[i] = a * i;
    table[written % 16] = read;
    return table[read % 16];
}

static int lookup_bytes(ulong a, uint read) {
    volatile char bytes[8];
    for (uint i = 0; i < 8; i++)
        bytes[i] = a >> 8 * i;
    return bytes[read % 8];
}

static ulong choose(uint selector, ulong a, ulong b) {
    switch (selector % 5) {
    case 0: return a / (b | 1);
    case 1: return collatz(a, b);
    case 3: return a ^ b;
    default: return b;
    }
}
