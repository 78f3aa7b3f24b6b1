// Kernels that take a set time, so that it shows whether they overlap.

__device__ static void pass_time(long long start, unsigned cycles) {
    while (clock64() - start < cycles) {}
}

// Runs as one group. Its result depends on the order of all the steps before it.
extern "C" __global__ void mix(unsigned *out, const unsigned *a, const unsigned *b, const unsigned *c,
                               const unsigned *d, unsigned add, unsigned cycles) {
    long long start = clock64();
    unsigned i = threadIdx.x, value = 3 * a[i] + 5 * b[i] + 7 * c[i] + 2 * d[i] + add;
    pass_time(start, cycles);
    out[i] = value;
}

extern "C" __global__ void transform(unsigned *out, const unsigned *in, unsigned len, unsigned add, unsigned cycles) {
    long long start = clock64();
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < len; i += gridDim.x * blockDim.x) out[i] = in[i] + add;
    pass_time(start, cycles);
}
