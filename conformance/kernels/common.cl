/* The kernels that every device runs. After a change here, run scripts/prebuild. */
#include "anyroc.h"

KERNEL void nothing(void) {}

KERNEL void saxpy(float a, GLOBAL const float *x, GLOBAL float *y, uint32_t n) {
    size_t i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}

/* Steps with different `add` do not commute, so the result shows the order in which they ran. */
KERNEL void advance(GLOBAL uint32_t *to, GLOBAL const uint32_t *from, uint32_t add) {
    size_t i = get_global_id(0);
    to[i] = from[i] * 3 + add;
}

/* As `advance`, but reads and writes only after a delay. Xorshift never reaches 0. */
KERNEL void advance_late(GLOBAL uint32_t *to, GLOBAL const uint32_t *from, uint32_t add,
                         uint32_t rounds) {
    uint32_t i = get_global_id(0), state = i + 1;
    for (uint32_t round = 0; round < rounds; round++) {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
    }
    to[i] = from[state ? i : 0] * 3 + add;
}

/* Counts the visits to each place in the grid. */
KERNEL void visit(GLOBAL uint32_t *visits) {
    size_t row = get_global_id(2) * get_global_size(1) + get_global_id(1);
    atomic_add(&visits[row * get_global_size(0) + get_global_id(0)], 1u);
}

KERNEL void shape(GLOBAL uint32_t *out) {
    if (get_global_id(0) + get_global_id(1) + get_global_id(2) != 0) return;
    out[0] = get_local_size(0), out[1] = get_local_size(1), out[2] = get_local_size(2);
    out[3] = get_num_groups(0), out[4] = get_num_groups(1), out[5] = get_num_groups(2);
}

/* Ordered so that nearly every parameter needs padding before it. */
KERNEL void scalars(int8_t a, int64_t b, uint8_t c, int16_t d, uint32_t e, uint16_t f, uint64_t g,
                    int32_t h, GLOBAL int64_t *out, float i) {
    out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e;
    out[5] = f, out[6] = g, out[7] = h, out[8] = as_uint(i);
}

#if defined(cl_khr_fp64) || !defined(ANYROC_OPENCL)
KERNEL void add_doubles(GLOBAL double *out, float a, double b) { *out = a + b; }
#endif

typedef struct {
    uint16_t tag, count;
    float scale;
    uint64_t mask;
} Small;

typedef struct {
    uint32_t words[250];
} Large;

KERNEL void structs(uint8_t first, Small small, float4 vector, Large large, GLOBAL uint64_t *out) {
    out[0] = first, out[1] = small.tag, out[2] = small.count, out[3] = as_uint(small.scale);
    out[4] = small.mask, out[5] = as_uint(vector.x), out[6] = as_uint(vector.w);
    out[7] = large.words[0], out[8] = large.words[249];
}

KERNEL void address_of(GLOBAL uint64_t *out, GLOBAL const uint32_t *pointer) {
    *out = (uint64_t)pointer;
}

KERNEL void is_null(GLOBAL uint32_t *out, GLOBAL const uint32_t *pointer) { *out = pointer ? 1 : 2; }

/* Three areas of group memory, which give wrong sums if they overlap. Groups have 64 work-items. */
KERNEL void mirror(GLOBAL uint64_t *out, LOCAL_ARG(uint8_t) bytes, LOCAL_ARG(uint64_t) longs) {
    SHARED uint32_t words[64];
    uint32_t i = get_local_id(0), other = 63 - i;
    bytes[i] = i;
    words[i] = get_global_id(0) << 8;
    longs[i] = (uint64_t)i << 32;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = bytes[other] + words[other] + longs[other];
}

/* Too large for registers, and indexed at run time. */
KERNEL void scratch(GLOBAL uint32_t *data, uint32_t stride) {
    volatile uint32_t table[256];
    uint32_t i = get_global_id(0);
    for (uint32_t k = 0; k < 256; k++) table[k * stride % 256] = i + k;
    data[i] = table[data[i] % 256];
}

KERNEL MAX_GROUP_SIZE(64) void small_groups(GLOBAL uint32_t *out) { out[get_global_id(0)] = 1; }

#ifdef ANYROC_OPENCL
KERNEL __attribute__((reqd_work_group_size(8, 4, 1))) void fixed_groups(GLOBAL uint32_t *out) {
    if (get_global_id(0) + get_global_id(1) == 0) *out = get_local_size(0) * 100 + get_local_size(1);
}

#ifdef __IMAGE_SUPPORT__
KERNEL void takes_image(read_only image2d_t picture) {}
KERNEL void takes_sampler(sampler_t filter) {}
#endif
#endif
