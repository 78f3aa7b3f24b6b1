//! What the translator knows of OpenCL's and C++'s names.

const ELEMENTS: &str = "char uchar short ushort int uint long ulong float double";
/// The functions whose result depends on the width of an integer argument.
const INTEGER_FUNCTIONS: &str = "abs abs_diff add_sat all any bitselect clamp clz ctz hadd mad24 mad_hi \
    mad_sat max min mul24 mul_hi popcount rhadd rotate select sub_sat upsample";
/// The functions that OpenCL shares with the C library.
const C_FUNCTIONS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi erf \
    erfc exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma log log10 \
    log1p log2 logb modf nextafter pow remainder rint round rsqrt sin sincos sinh sinpi sqrt tan tanh \
    tgamma trunc";
const OTHER_FUNCTIONS: &str =
    "barrier dot isfinite isinf isnan isnormal mad mem_fence mix sign signbit step";
const FUNCTION_PREFIXES: &str = "as_ atom_ atomic_ convert_ dot_4x8 dot_acc_sat_ get_ native_ sub_group_ \
    vload vstore work_group_";
/// More that CUDA declares with C linkage. Each also has a form that ends in `f`.
const CUDA_FUNCTIONS: &str = "abs assert clock clock64 erfcinv erfcx erfinv fdivide free j0 j1 jn labs llabs \
    llmax llmin llrint llround lrint lround malloc max memcpy memset min nan nearbyint norm norm3d norm4d \
    normcdf normcdfinv printf rcbrt remquo rhypot rnorm rnorm3d rnorm4d saturate scalbln scalbn sincospi \
    ullmax ullmin umax umin y0 y1 yn main";
const CPP_KEYWORDS: &str = "and bitand bitor catch class compl concept delete explicit export friend mutable \
    namespace new not operator or protected public requires template this throw try typename using virtual xor";

/// OpenCL's functions that the portable language lacks, with what to write.
const REPLACEMENTS: [(&str, &str); 20] = [
    ("length fast_length", "write sqrt(dot(v, v))"),
    ("distance fast_distance", "write sqrt(dot(a - b, a - b))"),
    ("normalize fast_normalize", "write v * rsqrt(dot(v, v))"),
    ("cross", "write a.yzx * b.zxy - a.zxy * b.yzx"),
    (
        "pown powr native_powr half_powr rootn",
        "write pow(x, y) with a float y",
    ),
    ("fract", "write x - floor(x)"),
    (
        "degrees radians",
        "multiply by 180 / M_PI_F, or divide by it",
    ),
    ("smoothstep", "write t * t * (3 - 2 * t), with t from clamp"),
    (
        "tanpi acospi asinpi atanpi atan2pi",
        "use the plain function and M_PI_F",
    ),
    ("maxmag minmag", "compare the results of fabs"),
    ("nan", "write NAN"),
    (
        "isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isordered isunordered",
        "use the comparison operators and isnan",
    ),
    (
        "native_exp2 native_exp10 native_log2 native_log10 native_tan native_recip half_sqrt half_rsqrt \
         half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_sin half_cos half_tan half_recip \
         half_divide",
        "use the plain function or operator, and Math::Fast for speed",
    ),
    (
        "get_work_dim",
        "pass the number of dimensions as an argument",
    ),
    ("get_global_offset", "write 0, since a grid has no offset"),
    ("read_mem_fence write_mem_fence", "write mem_fence"),
    ("work_group_barrier", "write barrier"),
    (
        "async_work_group_copy async_work_group_strided_copy wait_group_events prefetch",
        "copy in a loop, and then call barrier",
    ),
    (
        "shuffle shuffle2",
        "write a vector literal, such as (float4)(v.w, v.z, v.y, v.x)",
    ),
    ("vec_step", "write the number of elements"),
];

fn lists(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// Whether the header, or a driver's own, may have a function of this name.
pub(super) fn is_function(word: &str) -> bool {
    let mut prefixes = FUNCTION_PREFIXES.split_ascii_whitespace();
    [INTEGER_FUNCTIONS, C_FUNCTIONS, OTHER_FUNCTIONS]
        .iter()
        .any(|list| lists(list, word))
        || prefixes.any(|prefix| word.starts_with(prefix))
        || REPLACEMENTS.iter().any(|(names, _)| lists(names, word))
}

/// Whether a kernel of this name would be a second declaration of a vendor's function.
pub(super) fn has_c_linkage(word: &str) -> bool {
    let is_listed = |word| lists(C_FUNCTIONS, word) || lists(CUDA_FUNCTIONS, word);
    is_listed(word) || word.strip_suffix('f').is_some_and(is_listed) || is_cpp_keyword(word)
}

pub(super) fn is_cpp_keyword(word: &str) -> bool {
    lists(CPP_KEYWORDS, word)
}

pub(super) fn sees_width(word: &str) -> bool {
    word == "sizeof" || word.starts_with("as_") || lists(INTEGER_FUNCTIONS, word)
}

pub(super) fn needs_scratch(word: &str) -> bool {
    let operation = word.strip_prefix("work_group_").unwrap_or_default();
    lists("all any broadcast", operation)
        || operation.starts_with("reduce_")
        || operation.starts_with("scan_")
}

/// The 4 of `float4`.
pub(super) fn vector_length(word: &str) -> Option<&str> {
    let (element, length) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
    (lists(ELEMENTS, element) && lists("2 3 4 8 16", length)).then_some(length)
}

/// The components that a name such as `zyx` or `s01` selects, if they are several.
pub(super) fn swizzle(word: &str) -> Option<Vec<usize>> {
    let (letters, alphabet) = word
        .strip_prefix('s')
        .map_or((word, "xyzw"), |digits| (digits, "0123"));
    let components: Option<Vec<_>> = letters
        .chars()
        .map(|letter| alphabet.find(letter))
        .collect();
    components.filter(|components| (2..=4).contains(&components.len()))
}

/// What to write for a name that only OpenCL compilers have. `next` is the token after it.
pub(super) fn instead_of(word: &str, next: &str) -> Option<&'static str> {
    if matches!(vector_length(word), Some("8" | "16"))
        || lists("vload8 vload16 vstore8 vstore16", word)
    {
        return Some("use vectors of 2, 3 or 4 elements");
    }
    if lists("half2 half3 half4 half8 half16", word) {
        return Some("compute in float, with vload_half4 and vstore_half4");
    }
    let replacement = REPLACEMENTS
        .iter()
        .find(|(names, _)| next == "(" && lists(names, word));
    replacement.map(|(_, advice)| *advice)
}

/// What to write for an attribute that a C++ compiler would ignore, though it matters.
pub(super) fn instead_of_attribute(word: &str) -> Option<&'static str> {
    match word.trim_matches('_') {
        "reqd_work_group_size" => {
            Some("write MAX_GROUP_SIZE(n), and give the group's size in the Grid")
        }
        "ext_vector_type" | "vector_size" => Some("use a vector type such as float4"),
        "address_space" => Some("write GLOBAL, LOCAL or CONSTANT"),
        _ => None,
    }
}

/// Words of a compiler's error, and what to write. Each compiler has its own words.
const ADVICE: [(&[&str], &str); 7] = [
    (
        &["in 'anyroc::vector", "class \"anyroc::vector"],
        "name a vector's components one at a time, as in v.x",
    ),
    (
        &["half"],
        "half is only stored: compute in float, with vload_half and vstore_half",
    ),
    (
        &["to 'bool'", "bool type"],
        "choose between vectors with select, any or all",
    ),
    (
        &["void *"],
        "cast a void pointer to the type that it is assigned to",
    ),
    (
        &["atomic_"],
        "atomic_* take int and uint, atom_* take long and ulong, and atomic_add_global_float and its like add floats",
    ),
    (
        &["ambiguous", "more than one instance"],
        "give a built-in function arguments of one type, with casts",
    ),
    (
        &["anyroc_scratch"],
        "call work_group_* from a kernel, or from a helper that the source defines",
    ),
];

/// Advice for the first error in a log. It is general where nothing is known of the error.
pub(super) fn advice_for(log: &str) -> Option<&'static str> {
    let (_, error) = log.lines().find_map(|line| line.split_once("error"))?;
    if error.contains("is not portable") {
        return None;
    }
    let found = ADVICE
        .iter()
        .find(|(words, _)| words.iter().any(|word| error.contains(word)));
    Some(found.map_or(
        "write OpenCL C 1.2 with the names that the manual's page \"The portable language\" lists",
        |(_, advice)| advice,
    ))
}
