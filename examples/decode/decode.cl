/* The kernels of a transformer's decode step. The same text runs on AMD, on NVIDIA and on a CPU. */
#include "anyroc.h"

/* Each group scales one row of `quads` float4s to a root mean square of 1, and applies the gains. */
KERNEL void rms_norm(GLOBAL const float4 *RESTRICT x, GLOBAL const float4 *RESTRICT gains,
                     GLOBAL float4 *RESTRICT out, uint quads) {
    uint first = get_local_id(0), stride = get_local_size(0);
    x += get_group_id(0) * quads;
    out += get_group_id(0) * quads;
    float squares = 0;
    for (uint i = first; i < quads; i += stride) squares += dot(x[i], x[i]);
    float scale = rsqrt(work_group_reduce_add(squares) / (4 * quads) + 1e-5f);
    for (uint i = first; i < quads; i += stride) out[i] = x[i] * gains[i] * scale;
}

/* A word holds eight weights of four bits, from -8 to 7, the first in the lowest bits. */
DEVICE float times_word(uint word, GLOBAL const float4 *x) {
    uint4 shifts = (uint4)(0, 4, 8, 12);
    float4 low = convert_float4((uint4)(word) >> shifts & 15u) - 8.0f;
    float4 high = convert_float4((uint4)(word >> 16) >> shifts & 15u) - 8.0f;
    return dot(low, x[0]) + dot(high, x[1]);
}

/* A matrix of 4-bit weights times a vector. A row is `words` words, and four words share an f16 scale.
 * Each sub-group takes a row at a time, so the kernel suits any size of sub-group. */
KERNEL void product(GLOBAL const uint *RESTRICT weights, GLOBAL const half *RESTRICT scales,
                    GLOBAL const float4 *RESTRICT x, GLOBAL float *RESTRICT out, uint rows, uint words) {
    uint first = get_group_id(0) * get_num_sub_groups() + get_sub_group_id();
    for (uint row = first; row < rows; row += get_num_groups(0) * get_num_sub_groups()) {
        float sum = 0;
        for (uint i = get_sub_group_local_id(); i < words; i += get_max_sub_group_size()) {
            uint word = row * words + i;
            sum += vload_half(word / 4, scales) * times_word(weights[word], x + 2 * i);
        }
        sum = sub_group_reduce_add(sum);
        if (get_sub_group_local_id() == 0) out[row] = sum;
    }
}

DEVICE float2 turned(float2 v, float angle) {
    return (float2)(v.x * cos(angle) - v.y * sin(angle), v.x * sin(angle) + v.y * cos(angle));
}

/* Applies RoPE to the query and the key, and appends the key and the value to the cache as f16.
 * `qkv` holds the three in a row. A group is a head, and a work-item is a pair of its numbers. */
KERNEL void rope(GLOBAL float2 *qkv, GLOBAL half *keys, GLOBAL half *values, uint position) {
    size_t pair = get_global_id(0), pairs = get_global_size(0);
    float angle = position * pow(10000.0f, -(float)get_local_id(0) / get_local_size(0));
    qkv[pair] = turned(qkv[pair], angle);
    vstore_half2(turned(qkv[pairs + pair], angle), position * pairs + pair, keys);
    vstore_half2(qkv[2 * pairs + pair], position * pairs + pair, values);
}

/* Attention over the `length` tokens in the cache. A group is a head, with a work-item for each of its numbers. */
KERNEL void attend(GLOBAL const float4 *query, GLOBAL const half *keys, GLOBAL const half *values,
                   GLOBAL float *out, uint length, LOCAL_ARG(float) scores) {
    uint size = get_local_size(0), width = get_global_size(0), head = get_group_id(0) * size;
    float top = -INFINITY, total = 0, sum = 0;
    for (uint token = get_local_id(0); token < length; token += size) {
        float score = 0;
        for (uint i = head / 4; i < (head + size) / 4; i++) score += dot(query[i], vload_half4(token * width / 4 + i, keys));
        scores[token] = score * rsqrt((float)size);
        top = fmax(top, scores[token]);
    }
    top = work_group_reduce_max(top);
    for (uint token = get_local_id(0); token < length; token += size) total += scores[token] = exp(scores[token] - top);
    total = work_group_reduce_add(total);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint token = 0; token < length; token++) sum += scores[token] * vload_half(token * width + get_global_id(0), values);
    out[get_global_id(0)] = sum / total;
}
