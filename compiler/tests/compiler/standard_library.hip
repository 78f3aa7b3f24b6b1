// Compiles only if the standard library gives these answers. clang with libstdc++ is the judge of
// the answers, and the headers that anyroc supplies to hiprtc and NVRTC must agree.
#include <algorithm>
#include <array>
#include <cfloat>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <new>
#include <numeric>
#include <tuple>
#include <type_traits>
#include <utility>

using namespace std;

#define SAME(...) static_assert(is_same_v<__VA_ARGS__>)

enum class Small : unsigned char {};
struct Base { char a; int b; };
struct Derived : Base { __host__ __device__ Derived(int) {} };

static_assert(sizeof(int8_t) + sizeof(uint16_t) + sizeof(std::int32_t) + sizeof(std::uint64_t) + sizeof(uintptr_t) == 23);
static_assert(INT8_MIN == -128 && UINT16_MAX == 65535 && INT32_MIN == INT_MIN && UINT32_MAX + 1 == 0 && CHAR_MIN == -128);
static_assert(INT64_MAX == LLONG_MAX && INT64_MIN == LONG_MIN && UINT64_C(1) << 63 == UINT64_MAX / 2 + 1 && SIZE_MAX == size_t(-1));
SAME(decltype(INT64_MAX), int64_t);
static_assert(offsetof(Base, b) == 4 && to_integer<int>(byte{7}) == 7 && alignof(std::max_align_t) >= alignof(double));
static_assert(FLT_MAX == 0x1.fffffep127f && FLT_MIN == 0x1p-126f && FLT_EPSILON == 0x1p-23f && FLT_TRUE_MIN == 0x1p-149f);
static_assert(DBL_MAX == 0x1.fffffffffffffp1023 && DBL_MIN == 0x1p-1022 && DBL_EPSILON == 0x1p-52 && M_PI == 0x1.921fb54442d18p1);

static_assert(is_integral_v<const volatile int> && is_integral_v<char16_t> && !is_integral_v<float> && !is_integral_v<int &>);
static_assert(is_floating_point_v<const double> && is_arithmetic_v<const bool> && !is_arithmetic_v<Small>);
static_assert(is_signed_v<const int> && is_signed_v<float> && !is_signed_v<bool> && is_unsigned_v<const bool> && !is_unsigned_v<Small>);
static_assert(is_pointer_v<int *const> && !is_pointer_v<int[2]> && is_array_v<int[]> && is_function_v<int()> && is_void_v<const void>);
static_assert(is_scalar_v<Small> && is_scalar_v<int *> && !is_scalar_v<Base> && is_enum_v<Small> && is_class_v<Base>);
static_assert(is_trivially_copyable_v<Derived> && !is_trivial_v<Derived> && is_base_of_v<Base, Derived> && is_standard_layout_v<Base>);
static_assert(is_convertible_v<Derived *, Base *> && !is_convertible_v<Small, int> && is_constructible_v<Derived, int>);
static_assert(!is_default_constructible_v<Derived> && is_copy_constructible_v<Derived> && is_trivially_destructible_v<Base>);
static_assert(rank_v<int[2][3]> == 2 && extent_v<int[2][3], 1> == 3 && alignment_of_v<Base> == 4);
static_assert(conjunction_v<true_type, negation<false_type>> && !disjunction_v<> && is_invocable_v<plus<int>, int, int> && !is_invocable_v<int>);
SAME(decay_t<const int (&)[2]>, const int *);
SAME(decay_t<int()>, int (*)());
SAME(remove_pointer_t<const int *volatile>, const int);
SAME(remove_cv_t<const volatile int>, int);
SAME(make_unsigned_t<const long long>, const unsigned long long);
SAME(make_signed_t<unsigned long>, long);
SAME(make_signed_t<char>, signed char);
SAME(underlying_type_t<Small>, unsigned char);
SAME(common_type_t<char, short, float>, float);
SAME(conditional_t<false, int, add_lvalue_reference_t<void>>, void);
SAME(invoke_result_t<less<>, int, long>, bool);
SAME(make_index_sequence<5>, index_sequence<0, 1, 2, 3, 4>);
SAME(tuple_element_t<1, const tuple<int, float>>, const float);

template <class T> constexpr bool has_range(T least, T most, int digits, int digits10) {
    typedef numeric_limits<T> L;
    return L::lowest() == least && L::max() == most && L::digits == digits && L::digits10 == digits10 && L::is_specialized;
}
static_assert(has_range(false, true, 1, 0) && has_range<signed char>(-128, 127, 7, 2) && has_range<uint16_t>(0, 65535, 16, 4));
static_assert(has_range(INT_MIN, INT_MAX, 31, 9) && has_range(LLONG_MIN, LLONG_MAX, 63, 18) && has_range(0ul, ULONG_MAX, 64, 19));
static_assert(has_range(-FLT_MAX, FLT_MAX, 24, 6) && has_range(-DBL_MAX, DBL_MAX, 53, 15) && !numeric_limits<Base>::is_specialized);
static_assert(numeric_limits<const float>::min() == FLT_MIN && numeric_limits<double>::max_digits10 == 17);
static_assert(numeric_limits<double>::infinity() > DBL_MAX && numeric_limits<unsigned>::is_modulo && numeric_limits<int>::is_signed);

constexpr array<int, 5> odd = {1, 3, 3, 7, 9};
static_assert(odd.size() == 5 && get<3>(odd) == 7 && odd.back() == 9 && sizeof(odd) == 20 && *std::begin(odd) == 1);
static_assert(*max_element(odd.begin(), odd.end()) == 9 && min_element(odd.begin() + 1, odd.end()) == odd.begin() + 1);
static_assert(std::min({4, 2, 3}) == 2 && std::max(1, 2, greater<int>()) == 1 && clamp(9, 0, 5) == 5 && gcd(-12, 18) == 6 && lcm(4, -6) == 12);
static_assert(make_pair(1, 2) < make_pair(1, 3) && make_tuple(1, 2.f) != make_tuple(1, 3.f) && apply(minus<int>(), make_tuple(5, 3)) == 2);

#if __cplusplus >= 202002L || !defined(__GLIBCXX__)
constexpr bool algorithms_work() {
    array<int, 5> a = {};
    iota(a.begin(), a.end(), 1);
    reverse(a.begin(), a.end());
    int x = 0, y = 0;
    tie(x, y) = make_tuple(a[0], a[4]);
    swap(x, y);
    return x == 1 && y == 5 && accumulate(a.begin(), a.end(), 1, multiplies<int>()) == 120 && count(odd.begin(), odd.end(), 3) == 2
        && lower_bound(odd.begin(), odd.end(), 3) == &odd[1] && upper_bound(odd.begin(), odd.end(), 3) == &odd[3]
        && !binary_search(odd.begin(), odd.end(), 4) && find(a.begin(), a.end(), 2) == &a[3] && odd < a;
}
static_assert(algorithms_work());
#endif

extern "C" __global__ void k(float *x, double *y, size_t *n) {
    SAME(decltype(std::sqrt(*x)), float);
    SAME(decltype(std::sqrt(2)), double);
    SAME(decltype(std::fmax(*x, *y)), double);
    SAME(decltype(std::abs(*x)), float);
    SAME(decltype(std::abs(1L)), long);
    auto [a, b] = make_tuple(*x, *y);
    *new (x) float = sqrt(a) + std::pow(b, 2) + std::fma(a, a, a) + min(*n, n[1]) + max(a, 1.f) + std::isfinite(b) + exp(a);
    printf("%" PRIu64 "\n", uint64_t(*n));
}
