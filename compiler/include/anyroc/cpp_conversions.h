/* OpenCL's `as_*` and `convert_*`. */
template <class To, class From> DEVICE To same_bits(From from) {
    static_assert(sizeof(To) == sizeof(From), "as_* needs an argument of the same size; use convert_*");
    union { From from; To to; } both = {from};
    return both.to;
}
/* A comparison is an int in C. */
template <class To> DEVICE To same_bits(bool from) { return same_bits<To>((int)from); }

enum rounding { by_default, to_nearest, to_zero, upward, downward };

/* Moves `bits`, the float nearest to an exact value, to where `mode` wants it. */
template <rounding mode, class Bits> DEVICE Bits rounded(Bits bits, bool is_above, bool is_below) {
    bool is_negative = (signed_like<Bits>)bits < 0;
    bool is_outside = is_negative ? is_below : is_above, is_inside = is_negative ? is_above : is_below;
    if (mode == by_default || mode == to_nearest) return bits;
    if (mode == (is_negative ? downward : upward)) return (Bits)(bits + is_inside);
    return (Bits)(bits - is_outside);
}

template <class To, rounding mode, class From> DEVICE To to_float(From x) {
    To nearest = (To)x;
    bool is_above, is_below;
    if constexpr (is_float<From>) {
        is_above = nearest > x, is_below = nearest < x;
    } else {
        /* The nearest float can be one past the integer type. */
        bool is_past = nearest >= (To)2 * (To)(highest<From> / 2 + 1);
        is_above = is_past || (From)nearest > x, is_below = !is_past && (From)nearest < x;
    }
    return same_bits<To>(rounded<mode>(same_bits<unsigned_like<To>>(nearest), is_above, is_below));
}

template <rounding mode> DEVICE float whole(float x) {
    return mode == to_nearest ? ::rintf(x) : mode == upward ? ::ceilf(x) : mode == downward ? ::floorf(x) : x;
}
template <rounding mode> DEVICE double whole(double x) {
    return mode == to_nearest ? ::rint(x) : mode == upward ? ::ceil(x) : mode == downward ? ::floor(x) : x;
}

template <class To, bool saturates, rounding mode, class From> DEVICE To converted(From x) {
    if constexpr (is_vector<To>) {
        static_assert(To::count == From::count, "convert_* keeps the number of elements");
        typedef typename To::element element;
        ANYROC_EACH_ELEMENT(element, To::count, (converted<element, saturates, mode>(x[i])))
    } else if constexpr (is_float<From> && !is_float<To>) {
        x = whole<mode>(x);
        if (!saturates) return (To)x;
        return x != x ? (To)0 : x <= (From)lowest<To> ? lowest<To> : x >= (From)highest<To> ? highest<To> : (To)x;
    } else if constexpr (is_float<To>) {
        return to_float<To, mode>(+x);
    } else {
        if (!saturates) return (To)x;
        if (!(x > 0)) return (anyroc_long)x < (anyroc_long)lowest<To> ? lowest<To> : (To)x;
        return (ulong)x > (ulong)highest<To> ? highest<To> : (To)x;
    }
}

#define ANYROC_CONVERT(Tp, name, saturates, mode) \
    template <class From> DEVICE Tp convert_##name(From x) { return converted<Tp, saturates, mode>(x); }
#define ANYROC_CONVERT_MODES(Tp, name, saturates)                                                      \
    ANYROC_CONVERT(Tp, name, saturates, by_default) ANYROC_CONVERT(Tp, name##_rte, saturates, to_nearest) \
    ANYROC_CONVERT(Tp, name##_rtz, saturates, to_zero) ANYROC_CONVERT(Tp, name##_rtp, saturates, upward) \
    ANYROC_CONVERT(Tp, name##_rtn, saturates, downward)
#define ANYROC_CONVERSIONS(Tp, name)                                           \
    template <class From> DEVICE Tp as_##name(From x) { return same_bits<Tp>(x); } \
    ANYROC_CONVERT_MODES(Tp, name, false) ANYROC_CONVERT_MODES(Tp, name##_sat, true)
#define ANYROC_VECTOR_CONVERSIONS(Tp, name) \
    ANYROC_CONVERSIONS(name##2, name##2) ANYROC_CONVERSIONS(name##3, name##3) ANYROC_CONVERSIONS(name##4, name##4)
inline namespace exported {
ANYROC_EACH_TYPE(ANYROC_CONVERSIONS)
}
ANYROC_EACH_TYPE(ANYROC_VECTOR_CONVERSIONS)
#undef ANYROC_CONVERT
#undef ANYROC_CONVERT_MODES
#undef ANYROC_CONVERSIONS
#undef ANYROC_VECTOR_CONVERSIONS
