// Headers that people's HIP files include. Each work-item of one group of 64 writes 16 floats.
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <iostream>
#include <limits>
#include <numeric>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <hip/hip_runtime.h>

#include <hip/hip_bf16.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>

namespace cg = cooperative_groups;

constexpr int twice(int x) { return 2 * x; }

template <class T> __device__ std::enable_if_t<std::is_floating_point<T>::value, float> kind(T) { return 1; }
template <class T> __device__ std::enable_if_t<std::is_integral<T>::value, float> kind(T) { return 2; }

// `in` is {1.00390625, 3, -2.5}. The first lies midway between two bfloat16 values.
extern "C" __global__ void headers(const float *in, float *out) {
    cg::thread_block block = cg::this_thread_block();
    auto tile = cg::tiled_partition<16>(block);
    int item = block.thread_rank();
    float tie = in[0], three = in[1], negative = in[2];
    out += 16 * item;

    out[0] = std::sqrt(three * three) + std::abs(negative) + std::floor(negative) + std::pow(three - 1, three);
    out[1] = std::min(item, 10) + std::max({1, item, 5}) + std::clamp(three, 0.f, 1.f);
    out[2] = std::isinf(std::numeric_limits<float>::infinity()) + std::isnan(NAN * three) + (FLT_MAX > three);
    std::array<uint8_t, 3> bytes = {uint8_t(255 + int(three)), 7, uint8_t(item)};
    auto [first, second] = std::make_pair(bytes[0], bytes.back());
    out[3] = first + second + std::get<1>(std::make_tuple(three, twice(item)));
    out[4] = kind(three) + 10 * kind(std::int64_t(item));
    out[5] = __half2float(__hadd(__float2half(three), __float2half(0.5f)));

    __hip_bfloat16 even = __float2bfloat16(tie), odd = __float2bfloat16(tie + 0.0078125f);
    out[6] = __bfloat162float(even);
    out[7] = __bfloat162float(odd);
    __hip_bfloat162 pair = __float22bfloat162_rn(make_float2(three, negative));
    float2 squares = __bfloat1622float2(__hmul2(pair, pair));
    out[8] = squares.x + squares.y + float(even + even);
    out[9] = float(hip_bfloat16(tie + 0.0078125f) * hip_bfloat16(2.f));

    __shared__ int ranks[64];
    ranks[item] = item;
    block.sync();
    out[10] = ranks[63 - item];
    int sum = item;
    for (int distance = tile.size() / 2; distance > 0; distance /= 2) sum += tile.shfl_xor(sum, distance);
    out[11] = sum;
    out[12] = tile.thread_rank() + 100 * tile.shfl(item, 1) + 10000 * block.size();

    // With 64 lanes, the last is one that a library for 32 would not see.
    int last = warpSize - 1;
    out[13] = __any(item % warpSize == last) + 2 * __all(item % warpSize != last);
    out[14] = __shfl(item % warpSize, last) == last;
    out[15] = __popcll(__ballot(1)) == warpSize;
}
