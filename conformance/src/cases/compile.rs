//! Programs from source, as users write and save it.

use std::fs;

use anyroc::{Code, ErrorKind, Feature, Grid, Language, Program, Source};

use crate::checks::assert_fails;
use crate::kernels::answer_source;
use crate::{Case, Check, Need, Stop, Subject};

pub(super) fn cases() -> Vec<Case> {
    let portable = Need::Compiler(Language::Portable);
    vec![
        case!(a_portable_file_as_windows_saves_it)
            .needs(portable)
            .quick(),
        case!(opencl_c)
            .needs(Need::Compiler(Language::OpenCl))
            .quick(),
        case!(hip_cpp).needs(Need::Compiler(Language::Hip)).quick(),
        case!(a_compiled_binary_loads_again).needs(portable),
        case!(an_error_shows_the_file_and_line).needs(portable),
        case!(a_foreign_language_is_passed_over).needs(portable),
    ]
}

/// What each of four work-items of the program's kernel `answer` writes.
fn answers(subject: &Subject, program: &Program) -> Check<Vec<f32>> {
    let queue = subject.queue()?;
    let out = queue.zeros(4)?;
    // SAFETY: in each of its forms, a work-item writes its own element.
    unsafe { queue.launch(&program.kernel("answer")?, Grid::groups(2, 2), (&out,)) }?;
    Ok(queue.download(&out)?)
}

fn a_compiled_binary_loads_again(subject: &Subject) -> Check {
    let compiled = subject
        .device()
        .compile(answer_source(Language::Portable))?;
    let compiler = compiled.compiler().unwrap_or_default();
    assert!(
        compiler.contains(|letter: char| letter.is_ascii_digit()),
        "{compiler:?} has no version"
    );
    let loaded = subject
        .device()
        .load(compiled.binary().unwrap_or_default())?;
    assert_eq!(answers(subject, &loaded)?, answers(subject, &compiled)?);
    assert_eq!((loaded.binary(), loaded.compiler()), (None, None));
    Ok(())
}

fn a_portable_file_as_windows_saves_it(subject: &Subject) -> Check {
    const KERNEL: &str = "#include \"anyroc.h\"\n#include \"größe.h\"\n// Größe × 2, 大小\n\
        KERNEL void answer(GLOBAL float *out) { out[get_global_id(0)] = SCALED(get_global_id(0)); }\n";
    const HEADER: &str = "#define SCALED(i) \\\n    (FACTOR * floor(i + 0.5f))\n";
    let folder = tempfile::Builder::new()
        .prefix("my kernels ")
        .tempdir()
        .map_err(Stop::fail)?;
    for (name, text) in [("first try.cl", KERNEL), ("größe.h", HEADER)] {
        fs::write(
            folder.path().join(name),
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
        )
        .map_err(Stop::fail)?;
    }
    let source = Source::from_file(folder.path().join("first try.cl"))?.define("FACTOR", "(1 + 2)");
    assert_eq!(
        answers(subject, &subject.device().compile(source)?)?,
        [0.0, 3.0, 6.0, 9.0]
    );
    Ok(())
}

fn opencl_c(subject: &Subject) -> Check {
    assert_eq!(
        answers(
            subject,
            &subject.device().compile(answer_source(Language::OpenCl))?
        )?,
        [5.0, 5.0, 7.0, 7.0]
    );
    Ok(())
}

fn hip_cpp(subject: &Subject) -> Check {
    assert_eq!(
        answers(
            subject,
            &subject.device().compile(answer_source(Language::Hip))?
        )?,
        [5.0, 5.0, 7.0, 7.0]
    );
    Ok(())
}

fn an_error_shows_the_file_and_line(subject: &Subject) -> Check {
    let source =
        Source::portable("KERNEL void answer(GLOBAL float *out) {\n\n    *out = misspelt;\n}\n")
            .named("my kernel.cl");
    let compiled = subject.device().compile(source);
    let log = compiled
        .as_ref()
        .err()
        .and_then(anyroc::Error::log)
        .unwrap_or_default();
    assert!(
        log.contains("my kernel.cl:3") || log.contains("my kernel.cl(3)"),
        "{compiled:?}"
    );
    assert_fails(compiled, ErrorKind::Compile, &["misspelt"]);
    Ok(())
}

fn a_foreign_language_is_passed_over(subject: &Subject) -> Check {
    let (foreign, own) = match [Language::OpenCl, Language::Hip]
        .map(|language| subject.device().info().has(Feature::Language(language)))
    {
        [true, false] => (
            answer_source(Language::Hip),
            answer_source(Language::OpenCl),
        ),
        [false, true] => (
            answer_source(Language::OpenCl),
            answer_source(Language::Hip),
        ),
        _ => return Err(Stop::skip("the device runs every language")),
    };
    assert_fails(
        subject.device().compile(foreign.clone()),
        ErrorKind::NoCodeForDevice,
        &[&foreign.language().to_string()],
    );
    let program = subject
        .device()
        .load_first([Code::from(foreign), Code::from(own)])?;
    assert_eq!(answers(subject, &program)?, [5.0, 5.0, 7.0, 7.0]);
    Ok(())
}
