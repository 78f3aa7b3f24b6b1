// Each work-item computes RESULTS values from three operands, in the rounding mode `mode`: with the
// instructions themselves on the GPU, and with the C library's fesetround on the host.
#define RESULTS 10

#ifdef __AMDGCN__
#define OP(type, instruction, expression, a, b, c) ({                                      \
    type result;                                                                           \
    __asm volatile(instruction : "=v"(result) : "v"(a), "v"(b), "v"(c));                   \
    result;                                                                                \
})
#define SET_MODE(mode) __asm volatile("s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), %0" : : "s"((uint)(mode) * 5))
#define ENTRY kernel
#define EACH_INDEX uint i = __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();
#else
int fesetround(int);
#define OP(type, instruction, expression, a, b, c) ((type)(expression))
#define SET_MODE(mode) fesetround(mode == 1 ? UPWARD : mode == 2 ? DOWNWARD : mode == 3 ? UPWARD | DOWNWARD : 0)
#ifdef __x86_64__
enum { UPWARD = 0x800, DOWNWARD = 0x400 };
#else
enum { UPWARD = 0x400000, DOWNWARD = 0x800000 };
#endif
#define ENTRY
#define EACH_INDEX for (uint i = 0; i < count; i++)
#endif

ENTRY void round_in_mode(global const double *doubles, global const float *floats, global double *out, ulong mode, ulong count) {
    SET_MODE(mode);
    EACH_INDEX {
        double a = doubles[3 * i], b = doubles[3 * i + 1], c = doubles[3 * i + 2];
        float x = floats[3 * i], y = floats[3 * i + 1], z = floats[3 * i + 2];
        int n = as_int(x), exponent = n % 2200;
        global double *results = out + RESULTS * i;
        results[0] = OP(double, "v_add_f64 %0, %1, %2", a + b, a, b, c);
        results[1] = OP(double, "v_mul_f64 %0, %1, %2", a * b, a, b, c);
        results[2] = OP(double, "v_fma_f64 %0, %1, %2, %3", __builtin_fma(a, b, c), a, b, c);
        results[3] = OP(double, "v_ldexp_f64 %0, %1, %2", __builtin_ldexp(a, exponent), a, exponent, c);
        results[4] = OP(float, "v_sub_f32 %0, %1, %2", x - y, x, y, z);
        results[5] = OP(float, "v_mul_f32 %0, %1, %2", x * y, x, y, z);
        results[6] = OP(float, "v_fma_f32 %0, %1, %2, %3", __builtin_fmaf(x, y, z), x, y, z);
        results[7] = OP(float, "v_ldexp_f32 %0, %1, %2", __builtin_ldexpf(x, exponent / 8), x, exponent / 8, z);
        results[8] = OP(float, "v_cvt_f32_f64 %0, %1", a, a, b, c);
        results[9] = OP(float, "v_cvt_f32_i32 %0, %1", n, n, y, z);
    }
    SET_MODE(0);
}
