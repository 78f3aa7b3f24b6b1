//! The `opencl` backend beside bare OpenCL.

use anyroc::{Device, Source};
use anyroc_test_support::bench::{Report, interleaved, time};

use crate::bare_opencl::BareOpenCl;
use crate::copies::{BareBuffer, GIB, curve};
use crate::launches::{BURST, Ours, ROUNDS, SOURCE};

pub fn launch(device: &Device, report: &mut Report) {
    let (ours, bare) = (
        Ours::new(device, Source::opencl(SOURCE)),
        BareOpenCl::new(device, 0),
    );
    let bare_burst = || {
        bare.launch(BURST);
        bare.finish();
    };
    let times = interleaved(
        ROUNDS,
        [&mut || time(|| ours.burst()), &mut || time(bare_burst)],
    );
    let [ours_ns, bare_ns] = times.map(|ns| ns / f64::from(BURST));
    ours.assert_counts((ROUNDS + 1) * BURST as usize);
    bare.assert_counts((ROUNDS + 1) * BURST as usize);
    report.row(
        "opencl launch",
        ours_ns,
        "clSetKernelArg x5 + enqueue",
        bare_ns,
    );
}

pub fn copies(device: &Device, report: &mut Report, shifts: &[usize]) {
    curve(device, report, &BareOpenCl::new(device, GIB), shifts);
}
