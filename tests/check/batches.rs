//! The steps of batches and graphs.

use anyroc::FindingKind::{OutOfBounds, Race, ReadOnlyWrite};
use anyroc::{Batch, Finding, Reaching, Variable};
use anyroc_test_support::{Trial, cases};

use crate::rig::{LEN, Rig, compiler, found, found_in, grid};

pub fn trials() -> Vec<Trial> {
    cases!(compiler();
        a_finding_names_its_step_as_the_calls_count,
        changed_arguments_and_variables_are_followed,
        steps_that_no_buffer_orders_race,
        a_step_races_with_a_copy_and_a_fill,
        whatever_orders_steps_is_no_race,
    )
}

fn replay(rig: &Rig, batch: &mut Batch) -> anyroc::Result<()> {
    // SAFETY: no kernel can leave the emulator's memory.
    unsafe { rig.queue.replay(batch) }?;
    rig.queue.finish()
}

fn steps(finding: &Finding) -> Vec<usize> {
    let mut steps = Vec::from_iter(finding.sites.iter().filter_map(|site| site.step));
    steps.sort();
    steps
}

fn a_finding_names_its_step_as_the_calls_count() {
    let rig = Rig::new();
    let (put, data) = (rig.kernel("put"), rig.zeros(3 * LEN));
    for mut batch in [rig.device.batch(), rig.device.graph()] {
        // The first fill takes several commands, and the next two steps none.
        batch.fill(&data.cast().unwrap(), [1, 2, 3]).unwrap();
        batch.fill(&data.slice(..0).unwrap(), 0).unwrap();
        batch.timestamp();
        batch.launch(&put, grid(), (&data, 0, 5)).unwrap();
        let first = data.slice(..LEN).unwrap();
        batch.launch(&put, grid(), (&first, 1, 5)).unwrap();
        let finding = found_in(replay(&rig, &mut batch), OutOfBounds, "put");
        assert_eq!(steps(&finding), [4]);
        assert_eq!(rig.queue.download(&data).unwrap()[3 * LEN - 3..], [1, 2, 3]);
    }
}

fn changed_arguments_and_variables_are_followed() {
    let rig = Rig::new();
    let (data, mut batch) = (rig.zeros(2 * LEN), rig.device.batch());
    let (half, shift) = (data.slice(..LEN).unwrap(), Variable::new(1));
    let step = (batch.launch(&rig.kernel("put"), grid(), (&data, &shift, 5))).unwrap();
    replay(&rig, &mut batch).unwrap();
    batch.set_argument(step, 0, &half).unwrap();
    found(replay(&rig, &mut batch), OutOfBounds);
    batch.set(&shift, 0).unwrap();
    replay(&rig, &mut batch).unwrap();

    let to = Variable::new(half.read_only());
    batch.update(step, grid(), (&to, 0, 5)).unwrap();
    found(replay(&rig, &mut batch), ReadOnlyWrite);
    batch.set(&to, &half).unwrap();
    replay(&rig, &mut batch).unwrap();
}

fn steps_that_no_buffer_orders_race() {
    let rig = Rig::new();
    let (hidden, out) = (rig.zeros(LEN), rig.zeros(LEN));
    let table = rig.queue.upload(&[hidden.address().unwrap()]).unwrap();
    for writes_first in [true, false] {
        let mut graph = rig.device.graph();
        for writes in [writes_first, !writes_first] {
            match writes {
                true => graph.launch(&rig.kernel("put_through"), grid(), (&table,)),
                false => graph.launch(&rig.kernel("get"), grid(), (&out, &hidden)),
            }
            .unwrap();
            graph.launch(&rig.kernel("nothing"), grid(), ()).unwrap();
        }
        let first = found(replay(&rig, &mut graph), Race);
        assert_eq!(steps(&first), [0, 2]);
        assert!(
            first.sites.iter().all(|site| !site.lines.is_empty()),
            "{first}"
        );
        assert_eq!(found(replay(&rig, &mut graph), Race), first);
    }
}

fn a_step_races_with_a_copy_and_a_fill() {
    let rig = Rig::new();
    let (hidden, other) = (rig.zeros(3 * LEN), rig.zeros(3 * LEN));
    let end = hidden.slice(2 * LEN..).unwrap().address().unwrap();
    type Record<'a> = &'a dyn Fn(&mut Batch) -> anyroc::Result<()>;
    let steps_of: [Record<'_>; 3] = [
        &|graph| graph.fill(&hidden.cast()?, [1, 2, 3]),
        &|graph| graph.copy(&hidden, &other),
        &|graph| graph.copy(&other, &hidden),
    ];
    for record in steps_of {
        let mut graph = rig.device.graph();
        record(&mut graph).unwrap();
        graph
            .launch(&rig.kernel("put_at"), grid(), (end, 0))
            .unwrap();
        assert_eq!(steps(&found(replay(&rig, &mut graph), Race)), [0, 1]);
    }
}

fn whatever_orders_steps_is_no_race() {
    let rig = Rig::new();
    let (hidden, out) = (rig.zeros(LEN), rig.zeros(LEN));
    let table = rig.queue.upload(&[hidden.address().unwrap()]).unwrap();
    let write = rig.kernel("put_through");
    let mut in_order = rig.device.batch();
    in_order.launch(&write, grid(), (&table,)).unwrap();
    let mut named = rig.device.graph();
    (named.launch(&write, grid(), Reaching((&table,), &[&hidden]))).unwrap();
    let mut parted = rig.device.graph();
    parted.launch(&write, grid(), (&table,)).unwrap();
    parted.timestamp();
    // The last step follows the writer only by way of the fill.
    let mut chained = rig.device.graph();
    (chained.launch(&write, grid(), Reaching((&table,), &[&out]))).unwrap();
    chained.fill(&out, 0).unwrap();
    for mut batch in [in_order, named, parted, chained] {
        batch
            .launch(&rig.kernel("get"), grid(), (&out, &hidden))
            .unwrap();
        for _ in 0..2 {
            replay(&rig, &mut batch).unwrap();
        }
    }
}
