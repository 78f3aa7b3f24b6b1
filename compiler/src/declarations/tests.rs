use crate::Source;

/// The types of the kernel `k`, with `?` for those that are not certain.
fn types_in(source: Source) -> String {
    let parameters = source.declarations().remove("k").unwrap_or_default();
    let types: Vec<_> = parameters
        .iter()
        .map(|parameter| parameter.type_name.as_deref().unwrap_or("?"))
        .collect();
    types.join(", ")
}

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(types_in(Source::portable(text)), expected, "{text}");
}

#[test]
fn qualifiers_attributes_and_bodies_are_skipped() {
    check(
        "DEVICE void f(int a) { k(a, '}'); } // void k(int)\nKERNEL MAX_GROUP_SIZE(64) void k(GLOBAL const float4 *RESTRICT x,\n unsigned int, float y[], LOCAL_ARG(int) t) {}",
        "float4*, unsigned int, float*, LOCAL_ARG(int)",
    );
    check(
        "extern \"C\" { __global__ void __launch_bounds__(64) k(double *x, int n = 3) {} }",
        "double*, int",
    );
    check(
        "void k(std::size_t, const uint, struct S, int global, void *p, A<int, int> a);",
        "std::size_t, uint, struct S, int, void*, ?",
    );
    let parameters = &Source::portable("void k(long n, unsigned long);").declarations()["k"];
    assert_eq!(
        (parameters[0].name.as_deref(), parameters[1].name.as_deref()),
        (Some("n"), None)
    );
}

#[test]
fn typedefs_are_followed() {
    check(
        "typedef float real; typedef GLOBAL real *ptr; using index = long; void k(ptr x, real a, index i) {}",
        "float*, float, long",
    );
    check(
        "void f() { typedef int real; } typedef double real; void k(real *x) {}",
        "double*",
    );
    check(
        "typedef unsigned char uint8; typedef struct { int a; } float2; void k(uint8 a, float2 b);",
        "unsigned char, ?",
    );
    check(
        "typedef float v8 __attribute__((ext_vector_type(8))); void k(v8 *x);",
        "float*",
    );
}

#[test]
fn macros_are_expanded() {
    check(
        "#define T float\n#undef T\n#define T double\nvoid k(T *x) {}\n#undef T\n#define T int",
        "double*",
    );
    check("#define float double\nvoid k(float *x);", "double*");
    check(
        "#define CAT_(a, b) a##b\n#define CAT(a, b) CAT_(a, b)\n#define T int\nvoid k(CAT(T, 4) *x, CAT_(, T) y);",
        "int4*, int",
    );
    check(
        "#define MAKE(name, T, ...) KERNEL void name(GLOBAL T *x, ##__VA_ARGS__) { x[0] = 1; }\n#define M MAKE\nM(j, int)\nM(k,\nhalf, int a, long b)",
        "half*, int, long",
    );
    let text = "#ifndef T\n#define T float\n#endif\nvoid k(T *x);";
    check(text, "float*");
    assert_eq!(
        types_in(Source::portable(text).define("T", "long")),
        "long*"
    );
    assert_eq!(
        types_in(Source::portable(text).options("-D T=short")),
        "short*"
    );
    assert_eq!(
        types_in(Source::portable(text).options("-DT=short -UT")),
        "?"
    );
    assert_eq!(
        types_in(Source::portable(text).options("-include types.h")),
        ""
    );
}

#[test]
fn conditions_are_decided_where_the_text_decides_them() {
    for (condition, expected) in [
        ("BITS == 64", "double"),
        ("(BITS >> 3) * 2 - 1 < 0xf || defined(OTHER)", "float"),
        ("!defined OTHER && !OTHER", "double"),
        ("defined(cl_khr_fp64) || BITS", "double"),
        ("defined(cl_khr_fp64) && BITS", "?"),
        ("__HIP__", "?"),
        ("defined(KERNEL)", "?"),
        ("__has_include(<a.h>)", "?"),
        ("BITS ? 0 : 1", "?"),
    ] {
        for (first, second) in [
            ("typedef double T;", "typedef float T;"),
            ("#define T double", "#define T float"),
        ] {
            check(
                &format!(
                    "#define BITS 64\n#if 0\n#if 1\n#define T int\n#endif\n#elif {condition}\n{first}\n#else\n{second}\n#endif\nvoid k(T a);"
                ),
                expected,
            );
        }
    }
}

#[test]
fn only_what_all_undecided_branches_share_is_reported() {
    check(
        "#ifdef ANYROC_CUDA\nvoid k(int a, float *x) {\n#else\nvoid k(int a, double *x) {\n#endif\n}",
        "int, ?",
    );
    check(
        "#ifdef __HIP__\nvoid k(int a) {}\n#else\nvoid k(float a, int b) {}\n#endif",
        "",
    );
    check("void k(\n#ifdef __HIP__\nlong\n#endif\nint *x);", "");
    check(
        "#ifdef __HIP__\n#define float double\n#endif\nvoid k(float *x, int n);",
        "?, int",
    );
    check(
        "#ifdef cl_khr_fp64\nvoid k(double *x) {}\n#endif",
        "double*",
    );
    check(
        "#include \"unseen.h\"\n#ifndef T\n#define T float\n#endif\nvoid k(T *x, int n);",
        "?, int",
    );
}

#[test]
fn doubt_spreads_through_macros() {
    let doubt = "#ifdef __HIP__\n#define T float\n#endif\n";
    for (text, expected) in [
        (
            "#define CAT_(a, b) a##b\n#define CAT(a, b) CAT_(a, b)\nvoid k(CAT(T, 4) a, int n);",
            "?, int",
        ),
        ("#include <T.h>\nvoid k(int n);", "int"),
        ("#define H <T.h>\n#include H\nvoid k(int n);", ""),
        (
            "#define HAS defined(T)\n#if HAS\n#define U int\n#endif\nvoid k(U n);",
            "?",
        ),
        (
            "#define U int\n#pragma push_macro(\"U\")\n#define U long\n#ifdef T\n#pragma push_macro(\"U\")\n#endif\n#pragma pop_macro(\"U\")\nvoid k(U n);",
            "?",
        ),
        (
            "#ifdef T\n#if 1\n#define U int\n#endif\n#endif\nvoid k(U n);",
            "?",
        ),
    ] {
        check(&format!("{doubt}{text}"), expected);
    }
}

#[test]
fn every_macro_of_the_portable_header_may_be_defined() {
    let tokens: Vec<_> = crate::preprocessor::tokens(crate::PORTABLE_HEADER, &"".into()).collect();
    let defines = tokens
        .windows(3)
        .filter(|three| three[0].is("#") && three[1].is("define"));
    let names: Vec<_> = defines.map(|three| &*three[2].text).collect();
    assert!(names.contains(&"NAN"));
    for name in names {
        check(
            &format!("#ifndef {name}\n#define T int\n#endif\nvoid k(T a);"),
            "?",
        );
    }
}

#[test]
fn literals_hide_braces() {
    check(
        "void f() { g(1'000, '{', R\"(\" {\n#endif)\"); }\nvoid k(int a);",
        "int",
    );
}

#[test]
fn headers_are_read_from_memory_and_from_disk() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("index.h"),
        "\u{feff}#pragma once\r\n#include \"index.h\"\r\n#define I long\r\n",
    )
    .unwrap();
    let source = Source::portable(
        "#include \"anyroc.h\"\n#include \"lib/a.h\"\n#include \"lib/a.h\"\nvoid k(T *x, I n);",
    )
    .header(
        "lib/a.h",
        "#ifndef _A_H_\n#define _A_H_\n#include \"b.h\"\n#include <index.h>\n#endif",
    )
    .header("lib/b.h", "#define T half")
    .header("b.h", "#define T int")
    .include_dir(folder.path());
    assert_eq!(types_in(source), "half*, long");
}

#[test]
fn runaway_text_ends_without_types() {
    let doubling: String = (1..60)
        .map(|n| format!("#define M{n} M{0} M{0}\n", n - 1))
        .collect();
    check(&format!("#define M0\n{doubling}M59 void k(int a);"), "");
    check(
        &format!(
            "#define F(x) x\n{}{} void k(int a);",
            "F(".repeat(500),
            ")".repeat(500)
        ),
        "",
    );
    assert_eq!(
        types_in(
            Source::portable("#include \"a.h\"\nvoid k(int a);").header("a.h", "#include \"a.h\"")
        ),
        ""
    );
    let (calls, ends) = ("D(".repeat(60), ")".repeat(60));
    check(
        &format!("#define C(x) x##x\n#define D(x) C(x)\n{calls}x{ends}; void k(int a);"),
        "",
    );
    check("#endif\n#define\n#\n\"", "");
}
