#include "anyroc.h"

CONSTANT_TABLE int weights[4] = {3, 5, 7, 11};

DEVICE int sum(LOCAL const int *values, size_t count) {
    int total = 0;
    for (size_t i = 0; i < count; i++) total += values[i];
    return total;
}

/* Two groups of 4 x 2. Each work-item writes 16 numbers, and all update `shared_results`. */
KERNEL MAX_GROUP_SIZE(512) void every_feature(GLOBAL int32_t *RESTRICT results, GLOBAL int *shared_results,
                                              CONSTANT float *inputs, LOCAL_ARG(int) first, LOCAL_ARG(int) second) {
    SHARED int fixed[8];
    SHARED uint counter;
    SHARED float local_total;
    size_t lane = get_local_id(1) * get_local_size(0) + get_local_id(0);
    size_t item = get_global_id(1) * get_global_size(0) + get_global_id(0);
    GLOBAL int *out = results + 16 * item;

    if (lane == 0) counter = 0, local_total = 0;
    fixed[lane] = weights[lane % 4];
    first[lane] = (int)item;
    second[lane] = 100;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&counter);
    atomic_add(second, 1);
    atomic_add_local_float(&local_total, 0.5f);
    mem_fence(CLK_LOCAL_MEM_FENCE);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    float x = inputs[0]; /* 4 */
    uint32_t bits = as_uint(x);
    float4 vector = make_float4(x, 1, 2, 3);
    out[0] = (int)(1000 * get_group_id(0) + 100 * get_num_groups(0) + 10 * get_num_groups(2) + get_global_id(2));
    out[1] = sum(fixed, 8);
    out[2] = sum(first, 8);
    out[3] = sum(second, 8) + (int)counter + (int)local_total;
    out[4] = (int)(sizeof(int8_t) + 10 * sizeof(uint16_t) + 100 * sizeof(uint32_t) + 1000 * sizeof(int64_t));
    out[5] = (int8_t)(bits >> 16) + (uint8_t)(bits >> 16) + (int)((uint64_t)bits << 20 >> 48);
    out[6] = (int)(popcount(bits) + 10 * clz(bits) + 100 * rotate(bits, 10u) + mul_hi(bits, 16u));
    out[7] = clamp((int)x, 5, 9) + min((int)x, 2) + (int)max(bits, 0u) - as_int(x) + (int)abs(-(int)x);
    out[8] = (int)round(sqrt(x) + 10 * rsqrt(x) + pow(x, 2.0f) + exp2(x) + log2(x) + exp10(x - 2));
    out[9] = (int)round(1000 * (sin(x) + cos(x) + tanh(x) + exp(-x) + log(x) + sinpi(x) + cospi(x)));
    out[10] = (int)(mad(x, x, x) + fma(x, x, 1.0f) + mix(x, 8.0f, 0.5f) + step(3.0f, x) + clamp(x, 0.0f, 1.0f));
    out[11] = (int)(floor(x + 0.5f) + ceil(x + 0.5f) + fabs(-x) + fmin(x, 1.0f) + fmax(x, 9.0f) + fmod(x, 3.0f));
    out[12] = (int)round(native_sqrt(x) + native_divide(x, 2.0f) + native_exp(native_log(x)) + 2 * native_rsqrt(x) +
                         native_sin(x - 4) + native_cos(x - 4));
    out[13] = (int)(vector.x + vector.w) + make_int2(1, 2).y + (int)as_float(bits);
    out[14] = (x < INFINITY) + (x < FLT_MAX) + (isnan(x + NAN) != 0) + (x > M_PI_F) + (bits < INT_MAX);
    out[15] = (int)(sizeof(sqrt(x)) + sizeof(rsqrt(x)) + sizeof(pow(x, x)) + sizeof(min(x, x)));

    int id = (int)item;
    atomic_add(&shared_results[0], id);
    atomic_sub(&shared_results[1], 2);
    atomic_max(&shared_results[2], id);
    atomic_min(&shared_results[3], -id);
    atomic_or(&shared_results[4], 1 << id);
    atomic_xor(&shared_results[5], 3 << id);
    atomic_dec(&shared_results[6]);
    atomic_cmpxchg(&shared_results[7], 0, 42);
    atomic_xchg(&shared_results[8], 7);
    atomic_and(&shared_results[9], id);
    atomic_add_global_float((GLOBAL float *)&shared_results[10], 0.25f);
}
