// What only C++ kernels have. After a change here, run scripts/prebuild.

namespace maths {
template <typename T> __global__ void scale(T *data, T factor) { data[threadIdx.x] *= factor; }
template __global__ void scale<int>(int *, int);
template __global__ void scale<float>(float *, float);
}

__global__ void negate(int *data) { data[threadIdx.x] = -data[threadIdx.x]; }

__device__ unsigned int counters[4] = {10, 20, 30, 40};

extern "C" __global__ void count(unsigned int add) { counters[threadIdx.x] += add; }

struct Empty {};
struct alignas(64) Aligned {
    int first, middle[14], last;
};

// On AMD the parameters lie at 0, 1, 64, 128, 136 and 144.
extern "C" __global__ void odd_layout(signed char a, Empty, Aligned b, bool c, double d, double *out) {
    out[0] = a, out[1] = b.first, out[2] = b.last, out[3] = c, out[4] = d;
}

extern "C" __global__ void reverse(unsigned int *data) {
    extern __shared__ unsigned int tile[];
    tile[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

// The volatile has to outlive the call, which keeps this from becoming a loop.
__device__ __attribute__((noinline)) unsigned int descend(unsigned int depth, unsigned int seed) {
    volatile unsigned int kept = seed + depth;
    if (depth == 0) return seed;
    unsigned int below = descend(depth - 1, seed);
    return below * 3 + kept;
}

extern "C" __global__ void recurse(unsigned int *out, unsigned int depth) {
    out[threadIdx.x] = descend(depth, threadIdx.x);
}
