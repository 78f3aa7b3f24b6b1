//! Traces, in a program of their own, since they take the process's `tracing` subscriber.

use anyroc::{Config, ErrorKind, Result, Selector, Trace};
use serde_json::Value;
use tracing::level_filters::LevelFilter;

fn slices(trace: Trace) -> Result<Vec<Value>> {
    let mut json = Vec::new();
    assert_eq!(trace.finish(&mut json)?, 0);
    let mut whole: Value = serde_json::from_slice(&json).unwrap();
    let mut events: Vec<Value> = serde_json::from_value(whole["traceEvents"].take()).unwrap();
    events.retain(|event| event["ph"] == "X");
    Ok(events)
}

#[test]
fn traces_follow_each_other_and_cost_nothing_in_between() -> Result<()> {
    const NAME: &str = "a \"name\"\\ with\n\u{1} größe";
    let device = Selector::new()
        .config(Config::default())
        .backend("emu")
        .device(0)
        .open()?;
    let (queue, other) = (device.queue()?, device.queue()?);
    let trace = Trace::start()?;
    assert_eq!(Trace::start().unwrap_err().kind(), ErrorKind::Unsupported);
    tracing::info_span!("the application's own").in_scope(|| ());
    let start = queue.timestamp()?;
    let x = queue.upload(&[0u32; 100])?;
    let end = queue.timestamp()?;
    end.wait()?;
    let later = other.timestamp()?;
    trace.add_device_time("later", &later, &later)?;
    trace.add_device_time(NAME, &start, &end)?;
    let events = slices(trace)?;
    let named = |name: &str| events.iter().find(|event| event["name"] == name);
    let (write, timed, later) = (
        named("write").unwrap(),
        named(NAME).unwrap(),
        named("later").unwrap(),
    );
    assert_eq!(write["args"]["bytes"], 400);
    assert!(write["pid"] != timed["pid"] && timed["tid"] != later["tid"]);
    assert!(timed["ts"].as_f64() < later["ts"].as_f64());
    assert_eq!(named("the application's own"), None);
    assert_eq!(LevelFilter::current(), LevelFilter::OFF);

    drop(Trace::start()?);
    let trace = Trace::start()?;
    queue.download(&x)?;
    let names: Vec<_> = slices(trace)?
        .iter()
        .map(|event| event["name"].clone())
        .collect();
    assert_eq!(names, ["read"]);
    assert_eq!(
        Trace::start()?
            .finish(&mut [0u8; 4][..])
            .unwrap_err()
            .kind(),
        ErrorKind::Io
    );
    Ok(())
}
