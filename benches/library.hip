// As many instances of one template as a large C++ library has kernels: tile<0> to tile<2047>.
template <int N> __attribute__((global)) void tile(float *out) {}

#define TIMES_2(n) \
    template __attribute__((global)) void tile<(n)>(float *); \
    template __attribute__((global)) void tile<(n) + 1>(float *);
#define TIMES_8(n) TIMES_2(n) TIMES_2((n) + 2) TIMES_2((n) + 4) TIMES_2((n) + 6)
#define TIMES_32(n) TIMES_8(n) TIMES_8((n) + 8) TIMES_8((n) + 16) TIMES_8((n) + 24)
#define TIMES_128(n) TIMES_32(n) TIMES_32((n) + 32) TIMES_32((n) + 64) TIMES_32((n) + 96)
#define TIMES_512(n) TIMES_128(n) TIMES_128((n) + 128) TIMES_128((n) + 256) TIMES_128((n) + 384)

TIMES_512(0) TIMES_512(512) TIMES_512(1024) TIMES_512(1536)
