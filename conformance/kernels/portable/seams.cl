/* Code that C++ would read in another way than OpenCL C. Each kernel runs as one group of 64 work-items,
 * and EXPECT notes the line of whatever is wrong. `in` holds 0, 1, 2 and so on. */
#include "anyroc.h"

#define EXPECT(condition) if (!(condition)) atomic_cmpxchg(wrong, 0, __LINE__)
#define PARAMETERS GLOBAL int *wrong, GLOBAL const int *in
#define ME ((int)get_local_id(0))
#define OTHER (63 - ME)

#define IN_GROUP LOCAL
#define DECLARE(space, name) space int name[64]
#define INT_POINTER int *
typedef LOCAL int local_int;
typedef LOCAL int *local_pointer;
typedef int row[64];
typedef struct { int value; } boxed;

KERNEL void group_memory(PARAMETERS) {
    LOCAL int plain[64], *mine = plain + ME, second[64];
    int volatile LOCAL reordered[64];
    IN_GROUP int aliased[64];
    DECLARE(LOCAL, passed);
    local_int named[64];
    LOCAL row whole;
    LOCAL boxed boxes[64];
    LOCAL struct { int value; } unnamed[64];
    __local int spelled[8][8] __attribute__((aligned(16)));
    LOCAL int one;
    LOCAL int *LOCAL everyones;
    SHARED int *own;
    LOCAL INT_POINTER hidden;
    local_pointer typed;
    LOCAL int (*rows)[8] = spelled;
    own = second + ME, hidden = aliased + ME, typed = passed + ME;
    barrier(CLK_LOCAL_MEM_FENCE);
    *mine = *own = *hidden = *typed = reordered[ME] = named[ME] = whole[ME] = ME;
    boxes[ME].value = unnamed[ME].value = rows[ME / 8][ME % 8] = ME;
    if (ME == 5) one = 17, everyones = plain + 9;
    barrier(CLK_LOCAL_MEM_FENCE);
    EXPECT(plain[OTHER] == OTHER && second[OTHER] == OTHER && reordered[OTHER] == OTHER);
    EXPECT(aliased[OTHER] == OTHER && passed[OTHER] == OTHER && named[OTHER] == OTHER);
    EXPECT(whole[OTHER] == OTHER && boxes[OTHER].value == OTHER && unnamed[OTHER].value == OTHER);
    EXPECT(spelled[OTHER / 8][OTHER % 8] == OTHER && one == 17 && *everyones == 9);
}

static __attribute__((noinline)) int mirrored(LOCAL int *tile, int x) {
    tile[ME] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    x = tile[OTHER] + tile[1] - tile[1 - x / 1000];
    barrier(CLK_LOCAL_MEM_FENCE);
    return x;
}

KERNEL void group_memory_in_helper(PARAMETERS) {
    LOCAL int tile[64];
    int twice = mirrored(tile, mirrored(tile, in[ME]) + ME);
    EXPECT(twice == 63);
}

DEVICE int first_of(LOCAL_ARG(int) values) { return *values; }

KERNEL void group_parameters(PARAMETERS, LOCAL_ARG(int) a, LOCAL float *RESTRICT b, local_pointer c) {
    a += ME;
    *a = ME, b[ME] = ME + 0.5f, c[ME] = -ME;
    barrier(CLK_LOCAL_MEM_FENCE);
    EXPECT(first_of(a - ME + OTHER) == OTHER && b[OTHER] == OTHER + 0.5f && ((LOCAL uint *)c)[1] == ~0U);
}

#define VECTOR(T, n) T##n
#define LITERAL (int4)
#define FOUR 1, 2, 3, 4
#define CAST(T, values) (T) values
typedef float4 colour;
typedef struct { char tag; float3 place; char3 small; } padded;
CONSTANT_TABLE float4 corners[2] = {(float4)(1, 2, 3, 4), (float4)(5.0f)};
CONSTANT int primes[3] = {2, 3, 5}, seven = 7;

KERNEL void vectors(PARAMETERS) {
    int4 v = (int4)(in[1], in[2], in[3], in[4]);
    EXPECT(v.x == 1 && v.y == 2 && v.s2 == 3 && v.w == 4);
    EXPECT(all((VECTOR(int, 4))(FOUR) == v) && all(LITERAL(FOUR) == v) && all(CAST(int4, (FOUR)) == v));
    EXPECT(all((int4)(v.xy, 3, 4) == v) && all((int4)((int2)(1, 2), v.s23) == v) && all(v.wzyx + v == 5));
    EXPECT(((colour)(1, 2, in[3], 4)).z == 3 && ((int2)(in[7])).y == 7 && ((int2)((in[1], 7))).x == 7);
    EXPECT(sizeof(float3) == 16 && sizeof(char3) == 4 && sizeof(long3) == 32 && sizeof(padded) == 48);
    EXPECT((v > 2).z == -1 && (v > 2).x == 0 && (make_uint2(1, 2) == make_uint2(1, 3)).x == -1);
    EXPECT(((uchar2)(200, 1) + (uchar2)(100)).x == 44 && as_uchar4(0x04030201 * in[1]).y == 2);
    EXPECT(make_int2(1, 2).y + make_int4(1, 2, 3, 4).w + make_uint4(1, 2, 3, 4).z == 9);
    float4 sum = 0;
    sum += corners[in[0]], sum *= 2, sum.y -= 1;
    EXPECT(dot(sum, corners[in[1]]) == 95 && make_float2(1, 2).y == make_float4(4, 3, 2, 1).z);
    EXPECT(((GLOBAL const int4 *)in)[1].y == 5 && primes[in[2]] + seven == 12);
}

enum kind { first, second };

KERNEL void integers(PARAMETERS) {
    uchar one = (uchar)in[1], two = (uchar)in[2];
    EXPECT(clz(one) == 7 && clz(one + one) == 30 && clz(in[0] ? one : two) == 30 && clz((one < two)) == 31);
    EXPECT(sizeof('a') == 4 && sizeof(one < two) == 4 && sizeof(!one) == 4 && clz('\1') == 31);
    EXPECT(abs(-in[3]) - 4 > 0 && clz(second) == 31 && (char)(in[1] * 200) < 0);
    EXPECT(sizeof(long long) == 8 && (0x8000000000000001ULL * in[2]) >> 63 == 0);
    EXPECT(sizeof(int8_t) + sizeof(uint16_t) + sizeof(int32_t) + sizeof(uint64_t) + sizeof(size_t) == 23);
    EXPECT(CHAR_BIT == 8 && CHAR_MIN == -128 && CHAR_MAX == 127 && SCHAR_MIN == -128 && SCHAR_MAX == 127);
    EXPECT(UCHAR_MAX == 255 && SHRT_MIN == -32768 && SHRT_MAX == 32767 && USHRT_MAX == 65535);
    EXPECT(INT_MIN == ~INT_MAX && INT_MAX == UINT_MAX / 2 && UINT_MAX + in[1] == 0);
    EXPECT(LONG_MIN == ~LONG_MAX && LONG_MAX == ULONG_MAX / 2 && ULONG_MAX + in[1] == 0);
}

KERNEL void floats(PARAMETERS) {
    float narrowed[2] = {in[1], in[2]};
    EXPECT((int)((float)(in[7] * 41) / in[41]) == 7 && narrowed[1] == 2 && sizeof(pow(narrowed[0], 2)) == 4);
    EXPECT(as_uint(FLT_MAX) == 0x7f7fffff && as_uint(FLT_MIN) == 1 << 23 && FLT_EPSILON == 0x1p-23f);
    EXPECT(fabs(sin((float2)(in[0] + 1e-30f, in[1] * 1e19f)).x) < 1e-20f && signbit(round(in[1] * -0.25f)));
    EXPECT(convert_int_sat(as_float(0x7fc00000 + in[1])) == 0);
    EXPECT(MAXFLOAT == FLT_MAX && as_uint(INFINITY) == 0x7f800000 && isnan(NAN));
    EXPECT(M_PI_F == 0x1.921fb6p1f && M_PI_2_F * 2 == M_PI_F && M_E_F == 0x1.5bf0a8p1f);
    EXPECT(M_LN2_F == 0x1.62e43p-1f && M_LOG2E_F == 0x1.715476p0f);
    EXPECT(M_SQRT2_F == 0x1.6a09e6p0f && M_SQRT1_2_F * 2 == M_SQRT2_F);
#if !defined(ANYROC_OPENCL) || defined(cl_khr_fp64)
    EXPECT(DBL_MAX == 0x1.fffffffffffffp1023 && DBL_MIN == 0x1p-1022 && DBL_EPSILON == 0x1p-52);
    EXPECT(M_PI == 0x1.921fb54442d18p1 && M_PI_2 * 2 == M_PI && M_E == 0x1.5bf0a8b145769p1);
    EXPECT(M_LN2 == 0x1.62e42fefa39efp-1 && M_LOG2E == 0x1.71547652b82fep0);
    EXPECT(M_SQRT2 == 0x1.6a09e667f3bcdp0 && M_SQRT1_2 * 2 == M_SQRT2);
#endif
}

/* Helpers as C has them: with no DEVICE, with names that C++ or a vendor has taken, and with no result. */
typedef struct { int yx, class; } pair;
int norm(int new) { return new * new; }
DEVICE int length(pair this) { return this.yx + this.class; }
DEVICE int ctz(int x) { return x + 100; }
DEVICE int store(int *place, int value) { *place = value; if (value < 0) return 1; }
inline __attribute__((noinline)) int apart(int x) { return x + 1; }

KERNEL void helpers(PARAMETERS) {
    pair both = {in[1], in[2]};
    int stored, y1 = 3;
    store(&stored, in[9]);
    EXPECT(norm(y1) == 9 && length(both) == 3 && ctz(in[1]) == 101 && stored == 9 && apart(in[1]) == 2);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    EXPECT(get_global_id(0) == ME && get_global_size(0) == 64 && get_num_groups(1) == 1 && get_group_id(2) == 0);
}

KERNEL void step(PARAMETERS) { EXPECT(in[1] == 1); }
KERNEL void exp(PARAMETERS) { EXPECT(in[1] == 1); }
KERNEL void normcdf(PARAMETERS) { EXPECT(in[1] == 1); }
KERNEL void rotate(PARAMETERS) { EXPECT(in[1] == 1); }

/* Code for one vendor keeps its own language, and sees the compiler's macros. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 300
template <class T> DEVICE T own(T x) { return __shfl_sync(~0U, x, threadIdx.x); }
#elif defined(ANYROC_HIP) && __has_builtin(__builtin_amdgcn_readfirstlane)
template <class T> DEVICE T own(T x) { return __builtin_amdgcn_readfirstlane(x); }
#elif defined(ANYROC_OPENCL) && __OPENCL_C_VERSION__ >= 100
#define own(x) ((int8)(x)).s7
#else
#error no compiler was recognised
#endif

KERNEL void vendors(PARAMETERS) { EXPECT(own(in[5]) == 5); }
