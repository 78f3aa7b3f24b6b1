//! What each choice of `Math` promises, on random floats.

use anyroc::{Device, Feature, Grid, Language, Math, Source};

use crate::Check;
use crate::checks::noise;
use crate::subject::unless_no_compiler;

const ITEMS: usize = 8192;
pub(super) const TEXT: &str = "KERNEL void compute(GLOBAL const float *in, GLOBAL float *out) {
    size_t i = get_global_id(0);
    float a = in[4 * i], b = in[4 * i + 1], c = in[4 * i + 2], d = in[4 * i + 3];
    out[6 * i] = a / b;
    out[6 * i + 1] = sqrt(c);
    out[6 * i + 2] = 1.0f / sqrt(d);
    out[6 * i + 3] = fma(a, b, c);
    out[6 * i + 4] = a * c + d;
    float product = b * d;
    out[6 * i + 5] = product - a;
}";
/// The results before this one leave nothing to contract.
const UNCONTRACTED: usize = 4;

pub(super) fn check(device: &Device) -> Check {
    let bytes = noise(16 * ITEMS, 1);
    // Between 1 and 4, so that a sum's last bit depends on the product's.
    let float = |bytes: &[u8]| {
        f32::from_bits(0x3f80_0000 + u32::from_le_bytes([bytes[0], bytes[1], bytes[2], 0]))
    };
    let numbers: Vec<_> = bytes.chunks(4).map(float).collect();
    let queue = device.queue()?;
    let (given, out) = (queue.upload(&numbers)?, queue.zeros::<f32>(6 * ITEMS)?);
    let with_pragma = Source::portable(format!("#pragma OPENCL FP_CONTRACT OFF\n{TEXT}"));
    let mut sources = vec![
        (Source::portable(TEXT).math(Math::Strict), 6),
        (with_pragma, 6),
        (Source::portable(TEXT), UNCONTRACTED),
    ];
    sources.push((Source::portable(TEXT).math(Math::Fast), 0));
    for language in [Language::OpenCl, Language::Hip] {
        let source = Source::new(language, format!("#include \"anyroc.h\"\n{TEXT}"));
        if device.info().has(Feature::Language(language))
            && unless_no_compiler(device.compile(crate::kernels::answer_source(language))).is_ok()
        {
            sources.extend([
                (source.clone().math(Math::Strict), 6),
                (source, UNCONTRACTED),
            ]);
        }
    }
    for (source, exact) in sources {
        let kernel = unless_no_compiler(device.compile(&source))?.kernel("compute")?;
        // SAFETY: each work-item reads four numbers and writes six.
        unsafe { queue.launch(&kernel, Grid::groups(ITEMS / 64, 64), (&given, &out)) }?;
        for (found, given) in queue.download(&out)?.chunks(6).zip(numbers.chunks(4)) {
            let [a, b, c, d] = [0, 1, 2, 3].map(|index| given[index]);
            let expected = [
                a / b,
                c.sqrt(),
                1.0 / d.sqrt(),
                a.mul_add(b, c),
                a * c + d,
                b * d - a,
            ];
            assert_eq!(
                found[..exact],
                expected[..exact],
                "from {given:?} in {source:?}"
            );
            let is_near = found
                .iter()
                .zip(expected)
                .all(|(found, expected)| (found - expected).abs() < 1e-4);
            assert!(
                is_near,
                "expected about {expected:?}, found {found:?} in {source:?}"
            );
        }
    }
    Ok(())
}
