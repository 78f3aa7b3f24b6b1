/* Every kernel runs 256 work-items in groups of 128. `out` has 256 zeros, and `in` counts from 0 to 255.

   Each bug is written as BUG(wrong, right), and a comment names the finding that its line must get:
   its kind, and then a part of its text. A kernel without such a comment has no bug. */

#if FIXED
#define BUG(wrong, right) right
#else
#define BUG(wrong, right) wrong
#endif

#ifdef IS_HIP
#define TEST(name) extern "C" __global__ void name(int *out, const int *in)
#define L ((int)threadIdx.x)
#define G ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#else
#define TEST(name) kernel void name(global int *out, global const int *in)
#define L ((int)get_local_id(0))
#define G ((int)get_global_id(0))
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
#endif
