/* OpenCL's floating-point functions. Unlike C++'s, they never widen `pow(x, 2)` to double. */
#define ANYROC_UNARY(name)                                  \
    DEVICE float name(float x) { return ::name##f(x); }     \
    DEVICE double name(double x) { return ::name(x); }      \
    ANYROC_LIFT(name)
#define ANYROC_BINARY(name)                                         \
    DEVICE float name(float x, float y) { return ::name##f(x, y); } \
    DEVICE double name(double x, double y) { return ::name(x, y); } \
    ANYROC_LIFT(name)
ANYROC_UNARY(acos) ANYROC_UNARY(acosh) ANYROC_UNARY(asin) ANYROC_UNARY(asinh) ANYROC_UNARY(atan)
ANYROC_UNARY(atanh) ANYROC_UNARY(cbrt) ANYROC_UNARY(ceil) ANYROC_UNARY(cos) ANYROC_UNARY(cosh)
ANYROC_UNARY(cospi) ANYROC_UNARY(erf) ANYROC_UNARY(erfc) ANYROC_UNARY(exp) ANYROC_UNARY(exp2)
ANYROC_UNARY(exp10) ANYROC_UNARY(expm1) ANYROC_UNARY(fabs) ANYROC_UNARY(floor) ANYROC_UNARY(lgamma)
ANYROC_UNARY(log) ANYROC_UNARY(log2) ANYROC_UNARY(log10) ANYROC_UNARY(log1p) ANYROC_UNARY(logb)
ANYROC_UNARY(rint) ANYROC_UNARY(rsqrt) ANYROC_UNARY(sin) ANYROC_UNARY(sinh)
ANYROC_UNARY(sinpi) ANYROC_UNARY(sqrt) ANYROC_UNARY(tan) ANYROC_UNARY(tanh) ANYROC_UNARY(tgamma)
ANYROC_UNARY(trunc)
ANYROC_BINARY(atan2) ANYROC_BINARY(copysign) ANYROC_BINARY(fdim) ANYROC_BINARY(fmax) ANYROC_BINARY(fmin)
ANYROC_BINARY(fmod) ANYROC_BINARY(hypot) ANYROC_BINARY(nextafter) ANYROC_BINARY(pow) ANYROC_BINARY(remainder)
#undef ANYROC_UNARY
#undef ANYROC_BINARY

/* `f` is the suffix of the C library's function for Tp. */
#define ANYROC_FLOAT_FUNCTIONS(Tp, f, least_normal)                                                    \
    DEVICE Tp fma(Tp a, Tp b, Tp c) { return ::fma##f(a, b, c); }                                         \
    /* ROCm 5 loses the sign of a zero. */                                                            \
    DEVICE Tp round(Tp x) { return copysign(::round##f(x), x); }                                      \
    DEVICE Tp ldexp(Tp x, int exponent) { return ::ldexp##f(x, exponent); }                             \
    DEVICE int ilogb(Tp x) { return ::ilogb##f(x); }                                                   \
    DEVICE Tp frexp(Tp x, int *exponent) { return ::frexp##f(x, exponent); }                            \
    DEVICE Tp modf(Tp x, Tp *whole) { return ::modf##f(x, whole); }                                      \
    DEVICE Tp sincos(Tp x, Tp *cosine) { return *cosine = cos(x), sin(x); }                              \
    DEVICE Tp min(Tp a, Tp b) { return fmin(a, b); }                                                     \
    DEVICE Tp max(Tp a, Tp b) { return fmax(a, b); }                                                     \
    DEVICE Tp sign(Tp x) { return x > 0 ? (Tp)1 : x < 0 ? (Tp)-1 : x == 0 ? x : (Tp)0; }                   \
    DEVICE Tp dot(Tp a, Tp b) { return a * b; }                                                          \
    DEVICE Tp select(Tp a, Tp b, signed_like<Tp> choice) { return choice ? b : a; }                       \
    DEVICE Tp select(Tp a, Tp b, unsigned_like<Tp> choice) { return choice ? b : a; }                     \
    DEVICE Tp bitselect(Tp a, Tp b, Tp mask) {                                                            \
        typedef unsigned_like<Tp> Un;                                                                   \
        return same_bits<Tp>(bitselect(same_bits<Un>(a), same_bits<Un>(b), same_bits<Un>(mask)));         \
    }                                                                                                 \
    DEVICE int isnan(Tp x) { return x != x; }                                                          \
    DEVICE int isinf(Tp x) { return fabs(x) == (Tp)INFINITY; }                                          \
    DEVICE int isfinite(Tp x) { return fabs(x) < (Tp)INFINITY; }                                        \
    DEVICE int isnormal(Tp x) { return isfinite(x) && fabs(x) >= least_normal; }                       \
    DEVICE int signbit(Tp x) { return same_bits<signed_like<Tp>>(x) < 0; }                              \
    inline namespace exported {                                                                       \
    DEVICE Tp mad(Tp a, Tp b, Tp c) { return a * b + c; }                                                 \
    DEVICE Tp mix(Tp a, Tp b, Tp share) { return a + (b - a) * share; }                                   \
    DEVICE Tp step(Tp edge, Tp x) { return x < edge ? (Tp)0 : (Tp)1; }                                     \
    DEVICE Tp clamp(Tp x, Tp low, Tp high) { return fmin(fmax(x, low), high); }                           \
    }
ANYROC_FLOAT_FUNCTIONS(float, f, FLT_MIN)
ANYROC_FLOAT_FUNCTIONS(double, , DBL_MIN)
#undef ANYROC_FLOAT_FUNCTIONS

inline namespace exported {
DEVICE float native_sin(float x) { return __sinf(x); }
DEVICE float native_cos(float x) { return __cosf(x); }
DEVICE float native_exp(float x) { return __expf(x); }
DEVICE float native_log(float x) { return __logf(x); }
DEVICE float native_sqrt(float x) { return sqrtf(x); }
DEVICE float native_rsqrt(float x) { return rsqrtf(x); }
DEVICE float native_divide(float a, float b) { return __fdividef(a, b); }
}

template <class Tp, int Len> DEVICE typename only_if<is_float<Tp>, Tp>::type dot(ANYROC_V a, ANYROC_V b) {
    Tp sum = a[0] * b[0];
    _Pragma("unroll") for (int i = 1; i < Len; i++) sum += a[i] * b[i];
    return sum;
}

#define ANYROC_TEST(name)                                                      \
    template <class Tp, int Len> DEVICE vector<signed_like<Tp>, Len> name(ANYROC_V x) { \
        ANYROC_EACH_ELEMENT(signed_like<Tp>, Len, -name(x[i]))                    \
    }
ANYROC_TEST(isnan) ANYROC_TEST(isinf) ANYROC_TEST(isfinite) ANYROC_TEST(isnormal) ANYROC_TEST(signbit)
#undef ANYROC_TEST

/* Here, after every scalar overload of the names that integers and floats share. */
ANYROC_LIFT(min) ANYROC_LIFT(max) ANYROC_LIFT(clamp) ANYROC_LIFT(bitselect) ANYROC_LIFT(abs)
ANYROC_LIFT(abs_diff) ANYROC_LIFT(hadd) ANYROC_LIFT(rhadd) ANYROC_LIFT(add_sat) ANYROC_LIFT(sub_sat)
ANYROC_LIFT(mad_hi) ANYROC_LIFT(mad_sat) ANYROC_LIFT(mul_hi) ANYROC_LIFT(popcount) ANYROC_LIFT(clz)
ANYROC_LIFT(rotate) ANYROC_LIFT(upsample) ANYROC_LIFT(mul24) ANYROC_LIFT(mad24) ANYROC_LIFT(fma)
ANYROC_LIFT(round) ANYROC_LIFT(mad) ANYROC_LIFT(mix) ANYROC_LIFT(step) ANYROC_LIFT(sign) ANYROC_LIFT(ilogb)
ANYROC_LIFT_WITH(ldexp, int) ANYROC_LIFT(native_sin) ANYROC_LIFT(native_cos) ANYROC_LIFT(native_exp)
ANYROC_LIFT(native_log) ANYROC_LIFT(native_sqrt) ANYROC_LIFT(native_rsqrt) ANYROC_LIFT(native_divide)

/* As in OpenCL C 1.2, it is only stored: `vload_half` and `vstore_half` take a pointer to it. */
struct half { ushort bits; };
