//! The headers that HIP sources include, with whichever compiler the machine has.

use anyroc::{Grid, Language, Source};

use crate::subject::unless_no_compiler;
use crate::{Case, Check, Need, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![case!(standard_and_hip_headers_work).needs(Need::Compiler(Language::Hip))]
}

fn standard_and_hip_headers_work(subject: &Subject) -> Check {
    let source = Source::hip(include_str!("../../kernels/headers.hip")).named("headers.hip");
    let kernel = unless_no_compiler(subject.device().compile(source))?.kernel("headers")?;
    let queue = subject.queue()?;
    let inputs = queue.upload(&[1.0 + 1.0 / 256.0, 3.0, -2.5f32])?;
    let out = queue.zeros::<f32>(64 * 16)?;
    // SAFETY: the sizes are those that the source's comments give.
    unsafe { queue.launch(&kernel, Grid::groups(1, 64), (&inputs, &out)) }?;
    for (item, found) in queue.download(&out)?.chunks(16).enumerate() {
        let (x, tile) = (item as f32, (item / 16 * 16) as f32);
        let expected = [
            10.5,
            x.min(10.0) + x.max(5.0) + 1.0,
            3.0,
            2.0 + 3.0 * x,
            21.0,
            3.5,
            1.0,
            1.015625,
            17.25,
            2.03125,
            63.0 - x,
            16.0 * tile + 120.0,
            x - tile + 100.0 * (tile + 1.0) + 640_000.0,
            1.0,
            1.0,
            1.0,
        ];
        assert_eq!(found, expected, "work-item {item}");
    }
    Ok(())
}
