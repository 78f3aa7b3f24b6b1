// C = A * transpose(B) with matrix instructions, for square f16 matrices whose size is a multiple of 128.
// A group of four wavefronts computes 128 by 128 elements, from tiles of A and B in group memory.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#if defined(__gfx90a__) || defined(__gfx942__)
#define LANES 64
typedef half4 Fragment;
typedef float4 Sums;
#define MULTIPLY(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
#define FIRST_K(quarter) (4 * (quarter))
#define ROW(quarter, index) (4 * (quarter) + (index))
#elif defined(__GFX11__)
#define LANES 32
typedef half16 Fragment;
typedef float8 Sums;
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#define FIRST_K(quarter) 0
#define ROW(quarter, index) (2 * (index) + (quarter))
#else
#define LANES 32
typedef half8 Fragment;
typedef float8 Sums;
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#define FIRST_K(quarter) (8 * (quarter))
#define ROW(quarter, index) (8 * (quarter) + (index))
#endif

#define TILE 128
#define DEPTH 32
#define UNROLL _Pragma("unroll")

__attribute__((reqd_work_group_size(4 * LANES, 1, 1)))
kernel void product(global const half *a, global const half *b, global float *c, int n) {
    local half a_tile[TILE][DEPTH] __attribute__((aligned(32))), b_tile[TILE][DEPTH] __attribute__((aligned(32)));
    int item = get_local_id(0), wave = item / LANES, across = item % 16, quarter = item % LANES / 16;
    int top = wave / 2 * 64, left = wave % 2 * 64;
    a += get_group_id(1) * TILE * n;
    b += get_group_id(0) * TILE * n;
    c += (get_group_id(1) * n + get_group_id(0)) * TILE;

    Sums sums[4][4] = {0};
    for (int start = 0; start < n; start += DEPTH) {
        UNROLL for (int first = 0; first < TILE; first += LANES) {
            int row = first + item / 4, k = item % 4 * 8;
            *(local half8 *)&a_tile[row][k] = *(global const half8 *)&a[row * n + start + k];
            *(local half8 *)&b_tile[row][k] = *(global const half8 *)&b[row * n + start + k];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL for (int k = 0; k < DEPTH; k += 16)
            UNROLL for (int i = 0; i < 4; i++)
                UNROLL for (int j = 0; j < 4; j++)
                    sums[i][j] = MULTIPLY(*(local Fragment *)&a_tile[top + 16 * i + across][k + FIRST_K(quarter)],
                                          *(local Fragment *)&b_tile[left + 16 * j + across][k + FIRST_K(quarter)],
                                          sums[i][j]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    UNROLL for (int i = 0; i < 4; i++)
        UNROLL for (int j = 0; j < 4; j++)
            UNROLL for (int index = 0; index < 256 / LANES; index++)
                c[(top + 16 * i + ROW(quarter, index)) * n + left + 16 * j + across] = sums[i][j][index];
}
