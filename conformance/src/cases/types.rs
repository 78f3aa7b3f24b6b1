//! Arguments of the wrong element type, which are refused wherever the type can be known.

use anyroc::{
    AddressOf, ArgList, Arguments, Buffer, ByValue, ErrorKind, Grid, Invocation, Kernel, Language,
    Library, Null, Queue, Source, bf16, f16,
};

use crate::checks::assert_fails;
use crate::{Case, Check, Need, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case!(from_the_metadata_or_the_text).quick(),
        case!(from_a_mangled_name),
        case!(from_a_portable_text).needs(Need::Compiler(Language::Portable)),
        case!(from_a_cpp_text).needs(Need::Compiler(Language::Hip)),
    ]
}

fn one() -> Grid {
    Grid::exact(1)
}

/// Launching and recording refuse these arguments, with these words.
#[track_caller]
fn refuses(queue: &Queue, kernel: &Kernel, args: impl Arguments, words: &[&str]) {
    assert_fails(
        queue.device().batch().launch(kernel, one(), &args),
        ErrorKind::InvalidLaunch,
        words,
    );
    // SAFETY: the same check has just refused it, so nothing runs.
    assert_fails(
        unsafe { queue.launch(kernel, one(), &args) },
        ErrorKind::InvalidLaunch,
        words,
    );
}

fn from_the_metadata_or_the_text(subject: &Subject) -> Check {
    let (queue, saxpy) = (subject.queue()?, subject.kernel("saxpy")?);
    let (x, y) = (queue.upload(&[1.0f32; 2])?, queue.upload(&[5.0f32; 2])?);
    let (doubles, words) = (
        queue.upload(&[1.0, 2.0])?,
        ["argument 1", "buffer of f32", "buffer of f64", "cast"],
    );
    refuses(&queue, &saxpy, (2.0f32, &doubles, &y, 1), &words);
    refuses(&queue, &saxpy, (2.0f32, Some(&doubles), &y, 1), &words);
    refuses(&queue, &saxpy, (2.0f32, AddressOf(&doubles), &y, 1), &words);
    refuses(
        &queue,
        &saxpy,
        (2.0f32, &doubles.slice(..1)?, &y, 1),
        &words,
    );
    refuses(
        &queue,
        &saxpy,
        (2.0f32, &doubles.cast::<[f64; 2]>()?, &y, 1),
        &words,
    );
    refuses(
        &queue,
        &saxpy,
        ArgList::new().push(2.0f32).push(&doubles).push(&y).push(1),
        &words,
    );
    refuses(
        &queue,
        &saxpy,
        (2.0f32, &x.cast::<i32>()?, &y, 1),
        &["buffer of i32"],
    );
    refuses(
        &queue,
        &saxpy,
        (2, &x, &y, 1),
        &["argument 0", "expected a float"],
    );
    refuses(
        &queue,
        &saxpy,
        (2.0f32, &x, &y, 1.0f32),
        &["argument 3", "expected an integer"],
    );

    let mut batch = subject.device().batch();
    let step = batch.launch(&saxpy, one(), (2.0f32, &x, &y, 1))?;
    assert_fails(
        batch.update(step, one(), (2.0f32, &doubles, &y, 1)),
        ErrorKind::InvalidLaunch,
        &words,
    );

    let library = Library::new("types", &queue)?.dry_run(true);
    library.add_program(subject.common()?)?;
    let start = Invocation::new("saxpy", one());
    for (start, words) in [
        (
            start.clone().arg("a", 2.0f32).arg("x", &doubles),
            &words[..],
        ),
        (start.arg("a", 2).arg("x", &x), &["expected a float"]),
    ] {
        // SAFETY: a dry run starts nothing.
        assert_fails(
            unsafe { library.launch(&start.arg("y", &y).arg("n", 1)) },
            ErrorKind::InvalidLaunch,
            words,
        );
    }

    // SAFETY: in each launch, the kernel uses the first float of two buffers.
    unsafe {
        queue.replay(&mut batch)?;
        queue.launch(
            &saxpy,
            one(),
            (ByValue(2.0f32.to_bits()), &x.cast::<u8>()?, &y, 1),
        )?;
        queue.launch(
            &saxpy,
            one(),
            (2.0f32, &x.cast::<f64>()?.cast::<[f32; 2]>()?, &y, 1u32),
        )?;
    }
    assert_eq!(queue.download(&y)?, [11.0, 5.0]);
    Ok(())
}

fn from_a_mangled_name(subject: &Subject) -> Check {
    let (queue, scale) = (
        subject.queue()?,
        subject.cpp()?.kernel("maths::scale<float>")?,
    );
    let x = queue.upload(&[3.0f32])?;
    refuses(
        &queue,
        &scale,
        (&x.cast::<i32>()?, 2.0f32),
        &["argument 0", "buffer of f32"],
    );
    refuses(&queue, &scale, (&x, 2), &["argument 1", "expected a float"]);
    // SAFETY: the one work-item changes the one element.
    unsafe { queue.launch(&scale, one(), (&x, 2.0f32)) }?;
    assert_eq!(queue.download(&x)?, [6.0]);
    Ok(())
}

fn from_a_portable_text(subject: &Subject) -> Check {
    through_typedefs_and_macros(subject, Language::Portable)
}

/// As C++, the kernel is `extern "C"`, and so its binary tells no types.
fn from_a_cpp_text(subject: &Subject) -> Check {
    through_typedefs_and_macros(subject, Language::Hip)
}

fn through_typedefs_and_macros(subject: &Subject, language: Language) -> Check {
    const TEXT: &str = "#include \"anyroc.h\"
        #include \"real.h\"
        typedef struct { int a, b; } Pair;
        #define MAKE(name, I) KERNEL void name##_##I(real a, GLOBAL const real *x, GLOBAL float4 *v, GLOBAL I *i, \\
            GLOBAL uint16_t *h, GLOBAL Pair *p, GLOBAL void *any, GLOBAL uint8_t *bytes) {}
        MAKE(take, int32_t)";
    let source = Source::new(language, TEXT)
        .header("real.h", "typedef REAL real;")
        .define("REAL", "float");
    let (queue, kernel) = (
        subject.queue()?,
        subject.device().compile(source)?.kernel("take_int32_t")?,
    );
    let f: Buffer<f32> = queue.zeros(4)?;
    let (d, u, h) = (&f.cast::<f64>()?, &f.cast::<u32>()?, &f.cast::<f16>()?);
    let mut batch = subject.device().batch();
    batch.launch(&kernel, one(), (1.0f32, &f, &f, u, h, u, d, d))?;
    batch.launch(
        &kernel,
        one(),
        (
            1.0f32,
            Null,
            &f.cast::<[f32; 4]>()?,
            u,
            &f.cast::<bf16>()?,
            d,
            u,
            h,
        ),
    )?;
    refuses(&queue, &kernel, (1, &f, &f, u, h, u, d, d), &["argument 0"]);
    refuses(
        &queue,
        &kernel,
        (1.0f32, d, &f, u, h, u, d, d),
        &["argument 1"],
    );
    refuses(
        &queue,
        &kernel,
        (1.0f32, &f, d, u, h, u, d, d),
        &["argument 2"],
    );
    refuses(
        &queue,
        &kernel,
        (1.0f32, &f, &f, &f.cast::<i64>()?, h, u, d, d),
        &["argument 3"],
    );
    refuses(
        &queue,
        &kernel,
        (1.0f32, &f, &f, u, u, u, d, d),
        &["argument 4"],
    );
    Ok(())
}
