//! Promises of the facade that no backend takes part in, on the emulator with a prebuilt kernel.

use std::collections::HashSet;
use std::fmt::Debug;
use std::hash::Hash;

use anyroc::{
    ArgList, Arguments, Batch, Buffer, ByValue, Code, Commands, Config, Device, Error, ErrorKind,
    Event, EventFuture, Grid, HostRead, HostWrite, Invocation, Kernel, Library, Loan, Pinned,
    Program, Queue, Result, Selector, Source, Timing, Transfer, TransferError, TransferFuture,
    Variable,
};

const SAXPY: &[u8] = include_bytes!("../examples/kernels/prebuilt/saxpy-v4.hipfb");

fn emulator() -> Selector {
    Selector::new()
        .config(Config::default())
        .backend("emu")
        .device(0)
}

struct Saxpy {
    queue: Queue,
    kernel: Kernel,
    x: Buffer<f32>,
    y: Buffer<f32>,
}

impl Saxpy {
    fn new() -> Result<Self> {
        let device = emulator().open()?;
        let queue = device.queue()?;
        Ok(Self {
            kernel: device.load(SAXPY)?.kernel("saxpy")?,
            x: queue.upload(&[1.0; 2])?,
            y: queue.zeros(2)?,
            queue,
        })
    }

    fn launch(&self, args: impl Arguments) -> Result<Vec<f32>> {
        // SAFETY: the emulator checks every access.
        unsafe { self.queue.launch(&self.kernel, Grid::exact(2), args)? };
        self.queue.download(&self.y)
    }
}

#[test]
fn handles_and_errors_cross_threads() {
    fn shared<T: Send + Sync + 'static>() {}
    shared::<(Device, Queue, Program, Kernel, Buffer<f32>, Event, Batch)>();
    shared::<(EventFuture, TransferFuture<f32>, Variable)>();
    shared::<(HostRead<f32>, HostWrite<f32>, Loan<f32, Vec<f32>>)>();
    shared::<(
        Pinned<f32>,
        Transfer<f32>,
        TransferError<f32>,
        Error,
        ArgList,
    )>();
    shared::<(
        Library,
        Invocation,
        Timing,
        Selector,
        Config,
        Source,
        Code<'static>,
    )>();
}

#[test]
fn an_integer_is_not_taken_for_a_float_unless_its_bits_are_meant() -> Result<()> {
    let saxpy = Saxpy::new()?;
    let (x, y) = (&saxpy.x, &saxpy.y);
    let mut list = ArgList::new();
    for (refused, reason) in [
        (
            saxpy.launch((2, x, y, 2u32)),
            "(float a): expected a float, but got an integer",
        ),
        (
            saxpy.launch(list.push(2u32).push(x).push(y).push(2u32)),
            "expected a float",
        ),
        (
            saxpy.launch((2.0f32, x, y, 2.0f32)),
            "n): expected an integer, but got a float",
        ),
        (
            saxpy.launch((2u64, x, y, 2u32)),
            "expected a value of 4 bytes",
        ),
        (
            saxpy.launch((2.0f32, x, y)),
            "but got 3; it takes (float a, float* x, float* y, uint n)",
        ),
    ] {
        let error = refused.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidLaunch);
        assert!(error.to_string().contains(reason), "{error}");
    }
    assert_eq!(
        saxpy.launch((ByValue(2.0f32.to_bits()), x, y, 2))?,
        [2.0; 2]
    );
    Ok(())
}

#[test]
fn an_option_is_a_buffer_or_null() -> Result<()> {
    let saxpy = Saxpy::new()?;
    assert_eq!(
        saxpy.launch((3.0f32, Some(&saxpy.x), &saxpy.y, 2u32))?,
        [3.0; 2]
    );
    let fault = saxpy.launch((3.0f32, None::<&Buffer<f32>>, &saxpy.y, 2u32));
    assert_eq!(fault.unwrap_err().kind(), ErrorKind::DeviceLost);
    Ok(())
}

#[test]
fn commands_can_be_lent() -> Result<()> {
    fn fill(mut to: impl Commands, buffer: &Buffer<f32>, value: f32) -> Result<()> {
        to.fill(buffer, value)
    }
    fn fill_both(mut to: impl Commands, saxpy: &Saxpy, value: f32) -> Result<()> {
        fill(&mut to, &saxpy.x, value)?;
        fill(&mut to, &saxpy.y, value)
    }
    let saxpy = Saxpy::new()?;
    let (queue, mut batch) = (&saxpy.queue, saxpy.queue.device().batch());
    fill_both(&mut batch, &saxpy, 8.0)?;
    fill_both(queue, &saxpy, 7.0)?;
    assert_eq!(queue.download(&saxpy.y)?, [7.0; 2]);
    // SAFETY: it has no kernel.
    unsafe { queue.replay(&mut batch)? };
    assert_eq!(queue.download(&saxpy.y)?, [8.0; 2]);
    Ok(())
}

#[test]
fn a_changed_invocation_forgets_its_last_launch() -> Result<()> {
    let Saxpy { queue, x, y, .. } = Saxpy::new()?;
    let library = Library::new("test", &queue)?;
    library.add(Code::bytes(SAXPY))?;
    let launch = |library: &Library, invocation: &Invocation| {
        // SAFETY: the emulator checks every access.
        unsafe { library.launch(invocation) }.and_then(|()| queue.download(&y))
    };
    let first = Invocation::new("saxpy", Grid::exact(1));
    let first = first
        .arg("a", 1.0f32)
        .arg("x", &x)
        .arg("y", &y)
        .arg("n", 2u32);
    assert_eq!(launch(&library, &first)?, [1.0, 0.0]);
    assert_eq!(
        launch(&library, &first.clone().grid(Grid::exact(2)))?,
        [2.0, 1.0]
    );
    assert_eq!(launch(&library, &first)?, [3.0, 1.0]);
    let kind = |outcome: Result<Vec<f32>>| outcome.unwrap_err().kind();
    assert_eq!(
        kind(launch(&library, &first.clone().arg("extra", 0))),
        ErrorKind::InvalidLaunch
    );
    assert_eq!(
        kind(launch(&library, &first.clone().file("other.co"))),
        ErrorKind::NotFound
    );
    assert_eq!(
        kind(launch(&Library::new("empty", &queue)?, &first)),
        ErrorKind::NotFound
    );
    Ok(())
}

#[test]
fn a_second_opening_is_another_device_and_the_error_says_so() -> Result<()> {
    let [twin] = &emulator().open_all()?[..] else {
        panic!("the emulator has one device");
    };
    assert!(!twin.is_last_resort());
    let error = twin.queue()?.download(&Saxpy::new()?.x).unwrap_err();
    assert!(error.to_string().contains("opened twice"), "{error}");
    Ok(())
}

#[test]
fn handles_are_equal_when_they_name_the_same_object() -> Result<()> {
    #[track_caller]
    fn check<T: Eq + Hash + Debug>(one: T, same: T, other: T) {
        assert_eq!(one, same);
        assert_ne!(one, other);
        assert_eq!(HashSet::from([one, same, other]).len(), 2);
    }
    let Saxpy {
        queue,
        kernel,
        x,
        y,
    } = Saxpy::new()?;
    let (program, event) = (queue.device().load(SAXPY)?, queue.event()?);
    check(program.kernel("saxpy")?, program.kernel("saxpy")?, kernel);
    check(program.clone(), program, queue.device().load(SAXPY)?);
    check(event.clone(), event, queue.event()?);
    check(queue.clone(), queue.clone(), queue.device().queue()?);
    check(x.slice(1..)?, x.slice(1..)?, x.slice(..1)?);
    check(x.clone(), x.cast::<u8>()?.cast()?, y);
    Ok(())
}

#[test]
fn an_error_keeps_its_cause() -> Result<()> {
    fn cause<T: std::error::Error + 'static>(error: &Error) -> &T {
        let source = std::error::Error::source(error);
        source
            .and_then(|source| source.downcast_ref())
            .unwrap_or_else(|| panic!("{error:?} has the source {source:?}"))
    }
    let queue = emulator().open()?.queue()?;
    let device = queue.device();
    for error in [
        device.load_file("absent.co").unwrap_err(),
        device.load_file("absent.cl").unwrap_err(),
        Config::from_file("absent.toml").unwrap_err(),
        Library::new("test", &queue)?
            .add_folder("absent")
            .unwrap_err(),
    ] {
        assert_eq!(
            cause::<std::io::Error>(&error.clone()).kind(),
            std::io::ErrorKind::NotFound
        );
    }
    let damaged = device.load(&SAXPY[..100]).unwrap_err();
    assert!(matches!(
        cause(&damaged),
        anyroc::code_object::Error::Malformed { .. }
    ));
    assert!(std::error::Error::source(&Config::from_toml("=").unwrap_err()).is_some());
    Ok(())
}
