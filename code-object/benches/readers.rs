//! Criterion's view of the readers, for tracking them from one change to the next.

mod inputs;

use std::hint::black_box;

use anyroc_code_object::{HiddenValues, TargetId};
use criterion::{BenchmarkId, Criterion, Throughput};

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    for (what, count, make) in inputs::SHAPES {
        let mut group = criterion.benchmark_group(format!("select/{what}"));
        for count in [count, 10 * count] {
            let file = make(count);
            group.throughput(Throughput::Elements(count as u64));
            group.bench_function(BenchmarkId::from_parameter(count), |bencher| {
                bencher.iter(|| inputs::select(&file))
            });
        }
    }
    let (layout, values) = (
        inputs::layout(),
        HiddenValues::new([3, 2, 1], [64, 2, 1], 2),
    );
    let mut block = vec![0; layout.size()];
    criterion.bench_function("write_hidden", |bencher| {
        bencher.iter(|| black_box(&layout).write_hidden(black_box(&mut block), black_box(&values)))
    });
    criterion.bench_function("parse target ID", |bencher| {
        bencher.iter(|| black_box("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-").parse::<TargetId>())
    });
    criterion.final_summary();
}
