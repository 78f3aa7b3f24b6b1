// The RMSNorm and the product of examples/decode, as one would write them for CUDA alone.
__device__ float warp_sum(float x) {
    for (int by = 16; by > 0; by /= 2) x += __shfl_xor_sync(0xffffffff, x, by);
    return x;
}

extern "C" __global__ void rms_norm(const float4 *__restrict__ x, const float4 *__restrict__ gains,
                                    float4 *__restrict__ out, unsigned quads) {
    __shared__ float parts[32];
    x += (size_t)blockIdx.x * quads;
    out += (size_t)blockIdx.x * quads;
    float squares = 0;
    for (unsigned i = threadIdx.x; i < quads; i += blockDim.x) {
        float4 v = x[i];
        squares += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
    }
    squares = warp_sum(squares);
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = squares;
    __syncthreads();
    squares = warp_sum(threadIdx.x % 32 < blockDim.x / 32 ? parts[threadIdx.x % 32] : 0);
    float scale = rsqrtf(squares / (4 * quads) + 1e-5f);
    for (unsigned i = threadIdx.x; i < quads; i += blockDim.x) {
        float4 v = x[i], g = gains[i];
        out[i] = make_float4(v.x * g.x * scale, v.y * g.y * scale, v.z * g.z * scale, v.w * g.w * scale);
    }
}

__device__ float times_nibbles(unsigned bits, float4 x) {
    return ((bits & 15) - 8.0f) * x.x + ((bits >> 4 & 15) - 8.0f) * x.y + ((bits >> 8 & 15) - 8.0f) * x.z +
           ((bits >> 12 & 15) - 8.0f) * x.w;
}

extern "C" __global__ void product(const unsigned *__restrict__ weights, const unsigned short *__restrict__ scales,
                                   const float4 *__restrict__ x, float *__restrict__ out, unsigned rows, unsigned words) {
    unsigned warps = blockDim.x / 32, lane = threadIdx.x % 32;
    for (unsigned row = blockIdx.x * warps + threadIdx.x / 32; row < rows; row += gridDim.x * warps) {
        float sum = 0;
        for (unsigned i = lane; i < words; i += 32) {
            unsigned word = row * words + i, bits = weights[word];
            float scale;
            asm("cvt.f32.f16 %0, %1;" : "=f"(scale) : "h"(scales[word / 4]));
            sum += scale * (times_nibbles(bits, x[2 * i]) + times_nibbles(bits >> 16, x[2 * i + 1]));
        }
        sum = warp_sum(sum);
        if (lane == 0) out[row] = sum;
    }
}
