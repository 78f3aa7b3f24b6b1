/* OpenCL's vectors of 2, 3 and 4. The vendors' differ in size, in comparisons and in what they lack. */
template <bool, class Tp = void> struct only_if {};
template <class Tp> struct only_if<true, Tp> { typedef Tp type; };
template <class Ta, class Tb> constexpr bool is_same = false;
template <class Tp> constexpr bool is_same<Tp, Tp> = true;
template <class Tp> constexpr bool is_float = is_same<Tp, float> || is_same<Tp, double>;
template <class Tp> constexpr bool is_signed = (Tp)-1 < (Tp)1;

/* The translator spells the type of a kernel's pointer to group memory with these. */
template <class Function> struct parameter_of;
template <class Tp> struct parameter_of<void(Tp)> { typedef Tp type; };
template <class Pointer> struct target_of;
template <class Tp> struct target_of<Tp *> { typedef Tp type; };

template <int Bytes> struct integers_of;
template <> struct integers_of<1> { typedef char with_sign; typedef uchar without_sign; };
template <> struct integers_of<2> { typedef short with_sign; typedef ushort without_sign; };
template <> struct integers_of<4> { typedef int with_sign; typedef uint without_sign; };
template <> struct integers_of<8> { typedef anyroc_long with_sign; typedef ulong without_sign; };
template <class Tp> using signed_like = typename integers_of<sizeof(Tp)>::with_sign;
template <class Tp> using unsigned_like = typename integers_of<sizeof(Tp)>::without_sign;
template <class Tp> constexpr Tp highest = (Tp)((unsigned_like<Tp>)-1 >> (is_signed<Tp> ? 1 : 0));
template <class Tp> constexpr Tp lowest = (Tp)~highest<Tp>;

template <class Tp, int Len> struct vector;
template <class Tp> constexpr bool is_vector = false;
template <class Tp, int Len> constexpr bool is_vector<vector<Tp, Len>> = true;
/* Whether Vec is a vendor's vector of this element and size, which code for one vendor may pass around. */
template <class Vec, class Tp, int Bytes>
using if_vendors = typename only_if<!is_vector<Vec> && sizeof(Vec) == Bytes && is_same<decltype(Vec::x), Tp>>::type;

#define ANYROC_VECTOR_MEMBERS(Len)                                                           \
    typedef Tp element;                                                                     \
    static constexpr int count = Len;                                                        \
    vector() = default;                                                                    \
    __device__ Tp &operator[](size_t i) { return ((Tp *)this)[i]; }                          \
    __device__ Tp operator[](size_t i) const { return ((const Tp *)this)[i]; }               \
    /* The result is const, so that assigning to `v.xy` fails to compile. */               \
    template <int... Ix> __device__ const vector<Tp, sizeof...(Ix)> swizzled() const {        \
        static_assert(((Ix < Len) && ...), "this vector has no such component");              \
        return vector<Tp, sizeof...(Ix)>((*this)[Ix]...);                                     \
    }                                                                                      \
    template <class Vec, class = if_vendors<Vec, Tp, Len * sizeof(Tp)>> __device__ vector(Vec other) { \
        for (int i = 0; i < Len; i++) (*this)[i] = ((const Tp *)&other)[i];                   \
    }

template <class Tp> struct alignas(2 * sizeof(Tp)) vector<Tp, 2> {
    union { Tp x, s0; };
    union { Tp y, s1; };
    ANYROC_VECTOR_MEMBERS(2)
    __device__ constexpr vector(Tp all) : x(all), y(all) {}
    __device__ constexpr vector(Tp a, Tp b) : x(a), y(b) {}
    template <class Vec, class = if_vendors<Vec, Tp, 2 * sizeof(Tp)>> __device__ operator Vec() const { return Vec{x, y}; }
};
template <class Tp> struct alignas(4 * sizeof(Tp)) vector<Tp, 3> {
    union { Tp x, s0; };
    union { Tp y, s1; };
    union { Tp z, s2; };
    ANYROC_VECTOR_MEMBERS(3)
    __device__ constexpr vector(Tp all) : x(all), y(all), z(all) {}
    __device__ constexpr vector(Tp a, Tp b, Tp c) : x(a), y(b), z(c) {}
    __device__ constexpr vector(vector<Tp, 2> a, Tp b) : x(a.x), y(a.y), z(b) {}
    __device__ constexpr vector(Tp a, vector<Tp, 2> b) : x(a), y(b.x), z(b.y) {}
};
template <class Tp> struct alignas(4 * sizeof(Tp)) vector<Tp, 4> {
    union { Tp x, s0; };
    union { Tp y, s1; };
    union { Tp z, s2; };
    union { Tp w, s3; };
    ANYROC_VECTOR_MEMBERS(4)
    __device__ constexpr vector(Tp all) : x(all), y(all), z(all), w(all) {}
    __device__ constexpr vector(Tp a, Tp b, Tp c, Tp d) : x(a), y(b), z(c), w(d) {}
    __device__ constexpr vector(vector<Tp, 2> a, Tp b, Tp c) : x(a.x), y(a.y), z(b), w(c) {}
    __device__ constexpr vector(Tp a, vector<Tp, 2> b, Tp c) : x(a), y(b.x), z(b.y), w(c) {}
    __device__ constexpr vector(Tp a, Tp b, vector<Tp, 2> c) : x(a), y(b), z(c.x), w(c.y) {}
    __device__ constexpr vector(vector<Tp, 2> a, vector<Tp, 2> b) : x(a.x), y(a.y), z(b.x), w(b.y) {}
    __device__ constexpr vector(vector<Tp, 3> a, Tp b) : x(a.x), y(a.y), z(a.z), w(b) {}
    __device__ constexpr vector(Tp a, vector<Tp, 3> b) : x(a), y(b.x), z(b.y), w(b.z) {}
    template <class Vec, class = if_vendors<Vec, Tp, 4 * sizeof(Tp)>> __device__ operator Vec() const { return Vec{x, y, z, w}; }
};
#undef ANYROC_VECTOR_MEMBERS

/* Each type, with the name that OpenCL gives it. */
#define ANYROC_EACH_TYPE(DEFINE)                                                           \
    DEFINE(char, char) DEFINE(uchar, uchar) DEFINE(short, short) DEFINE(ushort, ushort)    \
    DEFINE(int, int) DEFINE(uint, uint) DEFINE(anyroc_long, long) DEFINE(ulong, ulong)     \
    DEFINE(float, float) DEFINE(double, double)
#define ANYROC_VECTORS_OF(Tp, name) \
    typedef vector<Tp, 2> name##2; typedef vector<Tp, 3> name##3; typedef vector<Tp, 4> name##4;
ANYROC_EACH_TYPE(ANYROC_VECTORS_OF)
#undef ANYROC_VECTORS_OF

#define ANYROC_MAKE(Tp)                                                                  \
    __device__ constexpr Tp##2 make_##Tp##2(Tp x, Tp y) { return Tp##2(x, y); }              \
    __device__ constexpr Tp##3 make_##Tp##3(Tp x, Tp y, Tp z) { return Tp##3(x, y, z); }      \
    __device__ constexpr Tp##4 make_##Tp##4(Tp x, Tp y, Tp z, Tp w) { return Tp##4(x, y, z, w); }
ANYROC_MAKE(int) ANYROC_MAKE(uint) ANYROC_MAKE(float)
#undef ANYROC_MAKE

/* The body of a function that returns a vector of R, whose element `i` is `value`. */
#define ANYROC_EACH_ELEMENT(R, Len, value)                              \
    vector<R, Len> result;                                              \
    _Pragma("unroll") for (int i = 0; i < Len; i++) result[i] = (R)(value); \
    return result;

#define ANYROC_V vector<Tp, Len>
#define ANYROC_OPERATOR(op, R, value)                                                                    \
    template <class Tp, int Len> DEVICE vector<R, Len> operator op(ANYROC_V a, ANYROC_V b) { ANYROC_EACH_ELEMENT(R, Len, value) } \
    template <class Tp, int Len> DEVICE vector<R, Len> operator op(ANYROC_V a, typename ANYROC_V::element b) { return a op ANYROC_V(b); } \
    template <class Tp, int Len> DEVICE vector<R, Len> operator op(typename ANYROC_V::element a, ANYROC_V b) { return ANYROC_V(a) op b; }
#define ANYROC_ASSIGNMENT(op)                                                                            \
    template <class Tp, int Len, class Tb> DEVICE ANYROC_V &operator op##=(ANYROC_V &a, Tb b) { return a = a op b; }
#define ANYROC_ARITHMETIC(op) ANYROC_OPERATOR(op, Tp, a[i] op b[i]) ANYROC_ASSIGNMENT(op)
/* True is -1 in a vector. */
#define ANYROC_COMPARISON(op) ANYROC_OPERATOR(op, signed_like<Tp>, a[i] op b[i] ? -1 : 0)
#define ANYROC_SHIFT(op) ANYROC_OPERATOR(op, Tp, a[i] op (b[i] & (8 * sizeof(Tp) - 1))) ANYROC_ASSIGNMENT(op) \
    template <class Tp, class Un, int Len> DEVICE ANYROC_V operator op(ANYROC_V a, vector<Un, Len> b) { ANYROC_EACH_ELEMENT(Tp, Len, a[i] op (b[i] & (8 * sizeof(Tp) - 1))) }
ANYROC_ARITHMETIC(+) ANYROC_ARITHMETIC(-) ANYROC_ARITHMETIC(*) ANYROC_ARITHMETIC(/) ANYROC_ARITHMETIC(%)
ANYROC_ARITHMETIC(&) ANYROC_ARITHMETIC(|) ANYROC_ARITHMETIC(^) ANYROC_SHIFT(<<) ANYROC_SHIFT(>>)
ANYROC_COMPARISON(==) ANYROC_COMPARISON(!=) ANYROC_COMPARISON(<) ANYROC_COMPARISON(>)
ANYROC_COMPARISON(<=) ANYROC_COMPARISON(>=) ANYROC_COMPARISON(&&) ANYROC_COMPARISON(||)
template <class Tp, int Len> DEVICE ANYROC_V operator+(ANYROC_V a) { return a; }
template <class Tp, int Len> DEVICE ANYROC_V operator-(ANYROC_V a) { ANYROC_EACH_ELEMENT(Tp, Len, -a[i]) }
template <class Tp, int Len> DEVICE ANYROC_V operator~(ANYROC_V a) { ANYROC_EACH_ELEMENT(Tp, Len, ~a[i]) }
template <class Tp, int Len> DEVICE vector<signed_like<Tp>, Len> operator!(ANYROC_V a) { return a == (Tp)0; }
#undef ANYROC_OPERATOR
#undef ANYROC_ASSIGNMENT
#undef ANYROC_ARITHMETIC
#undef ANYROC_COMPARISON
#undef ANYROC_SHIFT

template <class... Ta> struct first_vector {};
template <class Ta, class... Rest> struct first_vector<Ta, Rest...> : first_vector<Rest...> {};
template <class Tp, int Len, class... Rest> struct first_vector<ANYROC_V, Rest...> { typedef ANYROC_V type; };

/* Element `i` of an argument. A scalar beside vectors stands for a vector of Ts. */
template <class Ts, class Ta> DEVICE auto element_of(Ta argument, int i) {
    if constexpr (is_vector<Ta>) return argument[i];
    else return (Ts)argument;
}

/* Extends a function of scalars to vectors. */
#define ANYROC_LIFT_WITH(name, Ts)                                                                \
    template <class... Ta, class Vec = typename first_vector<Ta...>::type> DEVICE auto name(Ta... a) { \
        ANYROC_EACH_ELEMENT(decltype(name(element_of<Ts>(a, 0)...)), Vec::count, name(element_of<Ts>(a, i)...)) \
    }
#define ANYROC_LIFT(name) ANYROC_LIFT_WITH(name, typename Vec::element)
