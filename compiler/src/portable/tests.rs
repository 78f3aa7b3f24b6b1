//! The preprocessor's rules and limits. What translated code computes is in the conformance suite.

use super::*;

fn preprocessed(text: &str, answers: &Answers) -> Preprocessed {
    let source = Source::portable("")
        .header("dir/a.h", "#pragma once\n#include \"b.h\"\na")
        .header("dir/b.h", "b")
        .header("loop.h", "#include \"loop.h\"");
    Preprocessed::new(text, &Files::new(&source, &[]), answers)
}

/// The tokens with spaces between, or the first line that is left for the compiler.
fn expanded(text: &str) -> String {
    let output = preprocessed(text, &Answers::default());
    match output.passed.first() {
        Some((.., Passed::Directive(line))) => line.clone(),
        _ => output
            .tokens
            .iter()
            .map(|token| &*token.text)
            .collect::<Vec<_>>()
            .join(" "),
    }
}

#[test]
fn macros_expand_as_in_c() {
    for (text, expected) in [
        ("#define x x + y\n#define y x\nx y", "x + x x + y"),
        ("#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)", "2 * 9 * g"),
        (
            "#define id(a) a\n#define self id(self)\nid(self) id id\n(3)",
            "self id 3",
        ),
        (
            "#define cat(a, b) a##b\n#define N 4\n#define vec(t, n) cat(t, n)\nvec(float, N) cat(x, N) cat(,) cat(,1) cat(<,<=)",
            "float4 xN 1 <<=",
        ),
        (
            "#define s(a) #a\ns( a  +\"b\\n\" ) s()",
            r#""a +\"b\\n\"" """#,
        ),
        (
            "#define p(f, ...) q(f, ##__VA_ARGS__)\np(1) p(1, 2, (3, 4))",
            "q ( 1 ) q ( 1 , 2 , ( 3 , 4 ) )",
        ),
        (
            "#define p(a, ...) a __VA_OPT__(+ (__VA_ARGS__))\np(1) p(1, 2)",
            "1 1 + ( 2 )",
        ),
        (
            "#define f(a) [a]\nf(1\n#if 0\n+ 2\n#else\n+ 3\n#endif\n)",
            "[ 1 + 3 ]",
        ),
        (
            "#define A 0\n#define HAS defined(A)\n#if HAS\nyes\n#endif",
            "yes",
        ),
        ("1'000 R\"x(\" //)\n#)x\" R", "1'000 R\"x(\" //)\n#)x\" R"),
        ("#define a (x)\n#define b() 1\na b() b", "( x ) 1 b"),
        (
            "fo\\\no /* a\nb */ 1e+5f 'a' \"//\" // no\n__LINE__ __COUNTER__ __COUNTER__",
            "foo 1e+5f 'a' \"//\" 4 0 1",
        ),
        (
            "#define A 1\n#pragma push_macro(\"A\")\n#define A 2\nA\n#pragma pop_macro(\"A\")\nA",
            "2 1",
        ),
        (
            "#define H \"dir/a.h\"\n#include H\n#include <dir/a.h>\n%:include \"dir/b.h\"",
            "b a b",
        ),
        (
            "#define N 4\n#define U _Pragma(\"unroll N\")\nU",
            "pragma unroll 4",
        ),
        (
            "#line 70 \"a\\\\b.cl\"\n\n__LINE__ __FILE__",
            r#"71 "a\\b.cl""#,
        ),
    ] {
        assert_eq!(expanded(text), expected, "{text}");
    }
}

#[test]
fn conditions_compute_as_in_c() {
    let holding = [
        "1 + 2 * 3 == 7 && 7 - 2 - 1 == 4 && -7 / 2 == -3 && -7 % 2 == -1",
        "-1 < 0 && -1 > 0u && ~0u == 0xffffffffffffffff && -8 >> 1 == -4",
        "(0 && 1 / 0) == 0 && (1 ? 2 : 1 / 0) == 2 && (0 ? 1 : 0 ? 2 : 3) == 3",
        "defined A && defined(A) && !defined B && A == 010 && B == 0",
        "'a' == 97 && '\\n' == 10 && (5 & 3 | 8 ^ 1) == 9 && __has_include(\"dir/a.h\")",
    ];
    for condition in holding {
        let text = format!(
            "#define A 8\n#if !({condition})\nno\n#elif {condition}\nyes\n#else\nno\n#endif"
        );
        assert_eq!(expanded(&text), "yes", "{condition}");
    }
    assert_eq!(
        expanded("#if 0\n#if ?\n#else\nno\n#endif\n#else\nyes\n#endif"),
        "yes"
    );
}

#[test]
fn mistakes_and_excess_are_errors() {
    let doubling: String = (0..40)
        .map(|n| format!("#define m{} m{n} m{n}\n", n + 1))
        .collect();
    let nested = format!("#define f(a) a\n{}{}", "f(".repeat(1000), ")".repeat(1000));
    for (text, words) in [
        ("#if 1\n", "no #endif"),
        ("#else", "has no #if"),
        ("#if 1 +\n#endif", "not an integer expression"),
        (
            &format!("#if {}\n#endif", "(".repeat(100_000)),
            "not an integer expression",
        ),
        ("#define f(a, b) a\nf(1)", "takes 2 arguments, not 1"),
        ("#define f(a) a\nf(1", "has no `)`"),
        ("#define f(1) a", "malformed"),
        ("#define f(a) a##+\nf(x)", "not one token"),
        ("#include \"loop.h\"", "limit of 200"),
        (&format!("#define m0\n{doubling}m40"), "pass the limit"),
        (&nested, "pass the limit"),
    ] {
        let line = expanded(text);
        assert!(
            line.starts_with("error") && line.contains(words),
            "{words}: {line}"
        );
    }
}

#[test]
fn the_compiler_is_asked_about_names_that_the_source_does_not_define() {
    let text = "#if __ARCH__ >= 800 && __has_builtin(b)\nnew\n#else\nold\n#endif";
    let mut answers = Answers::default();
    let first = preprocessed(text, &answers);
    assert!(first.tokens[0].is("old"));
    assert_eq!(
        first.questions.keys().collect::<Vec<_>>(),
        ["__ARCH__", "__has_builtin(b)"]
    );
    assert!(!answers.learn(&questions::check("__ARCH__", "static_assert")));

    let log = "error: \"anyroc-macro<<__ARCH__=900>>anyroc-macro\"\nanyroc-macro<<__has_builtin(b)=1>>anyroc-macro";
    assert!(answers.learn(log) && !answers.learn(log));
    let second = preprocessed(text, &answers);
    assert!(
        second.tokens[0].is("new") && second.tokens[0].is_native && second.questions.is_empty()
    );
}

#[test]
fn no_text_makes_the_translator_panic() {
    let words: Vec<_> = "( ) ( ) { } [ ] ; , * = . ? < __local __constant __kernel typedef struct void int \
        float4 clz sizeof xy new work_group_any a b 1ULL 'c' \" /* \\ \n \n \n#define \n#if \n#else \n#endif \n#include \
        \n#pragma \n#line # ## ... defined _Pragma __attribute__ __VA_OPT__ __has_include"
        .split(' ')
        .collect();
    let mut state = 1u64;
    for round in 0..20_000 {
        let mut word = || {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            // Half the rounds have no directives, most of which end the work early.
            words[(state >> 33) as usize % if round % 2 == 0 { 33 } else { words.len() }]
        };
        let text = (0..24).map(|_| word()).collect::<Vec<_>>().join(" ");
        let mut rest = preprocessed(&text, &Answers::default());
        let tokens = std::mem::take(&mut rest.tokens);
        for dialect in [Dialect::OpenCl, Dialect::Hip] {
            let mut code = Code::new(tokens.clone());
            let _ = translate(&mut code, dialect);
            assert!(
                output::write(&code, &rest, dialect, false).contains("ANYROC_TEXT"),
                "{text}"
            );
        }
    }
}
