/* OpenCL's integer functions. There is one overload for each type, so that calls resolve as they do there. */
template <class Tp> DEVICE Tp high_half(Tp a, Tp b) {
    if constexpr (sizeof(Tp) == 8) return is_signed<Tp> ? (Tp)__mul64hi(a, b) : (Tp)__umul64hi(a, b);
    else if constexpr (is_signed<Tp>) return (Tp)((anyroc_long)a * b >> 8 * sizeof(Tp));
    else return (Tp)((ulong)a * b >> 8 * sizeof(Tp));
}

template <class Tp> DEVICE Tp saturated_product_plus(Tp a, Tp b, Tp c) {
    typedef unsigned_like<Tp> Un;
    Un low = (Un)((ulong)a * (ulong)b + (ulong)c);
    Tp high = (Tp)((Un)high_half(a, b) + (Un)(low < (Un)c) - (Un)(is_signed<Tp> && (signed_like<Tp>)c < 0));
    if (high == (is_signed<Tp> && (signed_like<Tp>)low < 0 ? (Tp)-1 : (Tp)0)) return (Tp)low;
    return is_signed<Tp> && (signed_like<Tp>)high < 0 ? lowest<Tp> : highest<Tp>;
}

#define ANYROC_INTEGER_FUNCTIONS(Tp, Un)                                                              \
    DEVICE Tp min(Tp a, Tp b) { return b < a ? b : a; }                                                \
    DEVICE Tp max(Tp a, Tp b) { return a < b ? b : a; }                                                \
    DEVICE Un abs_diff(Tp a, Tp b) { return (Un)((Un)max(a, b) - (Un)min(a, b)); }                        \
    DEVICE Un abs(Tp x) { return abs_diff(x, (Tp)0); }                                                 \
    DEVICE Tp hadd(Tp a, Tp b) { return (Tp)((a >> 1) + (b >> 1) + (a & b & 1)); }                      \
    DEVICE Tp rhadd(Tp a, Tp b) { return (Tp)((a >> 1) + (b >> 1) + ((a | b) & 1)); }                   \
    DEVICE Tp add_sat(Tp a, Tp b) { return (Tp)(b > 0 ? min(a, (Tp)(highest<Tp> - b)) + b : max(a, (Tp)(lowest<Tp> - b)) + b); } \
    DEVICE Tp sub_sat(Tp a, Tp b) { return (Tp)(b > 0 ? max(a, (Tp)(lowest<Tp> + b)) - b : min(a, (Tp)(highest<Tp> + b)) - b); } \
    DEVICE Tp mad_hi(Tp a, Tp b, Tp c) { return (Tp)((Un)high_half(a, b) + (Un)c); }                       \
    DEVICE Tp mad_sat(Tp a, Tp b, Tp c) { return saturated_product_plus(a, b, c); }                     \
    DEVICE Tp bitselect(Tp a, Tp b, Tp mask) { return (Tp)((a & ~mask) | (b & mask)); }                  \
    DEVICE Tp select(Tp a, Tp b, signed_like<Tp> choice) { return choice ? b : a; }                     \
    DEVICE Tp select(Tp a, Tp b, Un choice) { return choice ? b : a; }                                  \
    inline namespace exported {                                                                     \
    DEVICE Tp clamp(Tp x, Tp low, Tp high) { return min(max(x, low), high); }                           \
    DEVICE Tp mul_hi(Tp a, Tp b) { return high_half(a, b); }                                           \
    DEVICE Tp popcount(Tp x) { return (Tp)(sizeof(Tp) == 8 ? __popcll((Un)x) : __popc((uint)(Un)x)); }    \
    DEVICE Tp clz(Tp x) { return (Tp)(sizeof(Tp) == 8 ? __clzll((long long)x) : __clz((int)(Un)x) - (32 - 8 * (int)sizeof(Tp))); } \
    DEVICE Tp rotate(Tp x, Tp by) {                                                                    \
        const uint last = 8 * sizeof(Tp) - 1;                                                        \
        return (Tp)((Un)x << ((uint)by & last) | (Un)x >> ((0U - (uint)by) & last));                   \
    }                                                                                               \
    }
ANYROC_EACH_INTEGER(ANYROC_INTEGER_FUNCTIONS)
#undef ANYROC_INTEGER_FUNCTIONS

#define ANYROC_UPSAMPLE(Wide, Tp, Un) \
    DEVICE Wide upsample(Tp high, Un low) { return (Wide)((unsigned_like<Wide>)(Un)high << 8 * sizeof(Tp) | low); }
ANYROC_UPSAMPLE(short, char, uchar) ANYROC_UPSAMPLE(ushort, uchar, uchar)
ANYROC_UPSAMPLE(int, short, ushort) ANYROC_UPSAMPLE(uint, ushort, ushort)
ANYROC_UPSAMPLE(anyroc_long, int, uint) ANYROC_UPSAMPLE(ulong, uint, uint)
#undef ANYROC_UPSAMPLE

DEVICE int mul24(int a, int b) { return (int)((uint)a * (uint)b); }
DEVICE uint mul24(uint a, uint b) { return a * b; }
DEVICE int mad24(int a, int b, int c) { return (int)((uint)a * (uint)b + (uint)c); }
DEVICE uint mad24(uint a, uint b, uint c) { return a * b + c; }

/* These look at the top bit, of a scalar too. `select` does so only in a vector. */
#define ANYROC_TOP_BIT(Tp) DEVICE int any(Tp x) { return x < 0; } DEVICE int all(Tp x) { return x < 0; }
ANYROC_TOP_BIT(char) ANYROC_TOP_BIT(short) ANYROC_TOP_BIT(int) ANYROC_TOP_BIT(anyroc_long)
#undef ANYROC_TOP_BIT
template <class Tp, int Len> DEVICE int any(ANYROC_V x) { return any((Tp)(x[0] | x[1] | x[Len - 1] | x[Len - 2])); }
template <class Tp, int Len> DEVICE int all(ANYROC_V x) { return all((Tp)(x[0] & x[1] & x[Len - 1] & x[Len - 2])); }
template <class Ta, class Tb, class Tc, int Len> DEVICE auto select(Ta a, Tb b, vector<Tc, Len> choice) {
    typedef typename first_vector<Ta, Tb>::type::element Tp;
    ANYROC_EACH_ELEMENT(Tp, Len, (signed_like<Tc>)choice[i] < 0 ? element_of<Tp>(b, i) : element_of<Tp>(a, i))
}
