//! Misuses that the types must stop. Each has a twin that compiles and differs only in the mistake,
//! so that neither can pass for another reason.

macro_rules! misuses {
    ($($name:ident: $code:literal, $wrong:literal, $right:literal;)*) => {$(
        #[doc = concat!("```compile_fail,", $code, "\n", in_function!($wrong), "```")]
        #[doc = concat!("```\n", in_function!($right), "```")]
        mod $name {}
    )*};
}

macro_rules! in_function {
    ($body:literal) => {
        concat!(
            "use anyroc::*;\n",
            "fn case(device: Device, queue: Queue, kernel: Kernel, grid: Grid, x: Buffer<f32>,\n",
            "        mut pinned: Pinned<f32>, mut batch: Batch) -> Result<()> {\n",
            $body,
            "\nOk(()) }\n",
            // Some checks run only when code is generated.
            "std::hint::black_box(case as *const ());\n"
        )
    };
}

misuses! {
    launching_is_unsafe: "E0133",
        "queue.launch(&kernel, grid, (&x,))?;",
        "unsafe { queue.launch(&kernel, grid, (&x,))? };";
    launching_through_commands_is_unsafe: "E0133",
        "Commands::launch(&mut &queue, &kernel, grid, ())?;",
        "unsafe { Commands::launch(&mut &queue, &kernel, grid, ())? };";
    launching_by_name_is_unsafe: "E0133",
        "Library::new(\"l\", &queue)?.launch_all(&[])?;",
        "unsafe { Library::new(\"l\", &queue)?.launch_all(&[])? };";
    replaying_is_unsafe: "E0133",
        "queue.replay(&mut batch)?;",
        "unsafe { queue.replay(&mut batch)? };";
    uninitialised_memory_is_unsafe: "E0133",
        "queue.uninit::<u8>(1)?;",
        "queue.zeros::<u8>(1)?;";
    running_init_kernels_is_unsafe: "E0133",
        "device.load_with_init([Code::file(\"k.co\")])?;",
        "device.load_first([Code::file(\"k.co\")])?;";
    giving_up_order_is_unsafe: "E0133",
        "device.unordered_queue()?;",
        "device.queue()?;";
    raw_handles_are_unsafe: "E0133",
        "x.raw()?;",
        "unsafe { x.raw()? };";
    opening_a_backend_past_the_facade_is_unsafe: "E0133",
        "fn f(b: &dyn backend::Backend) { b.open(0, &Default::default()); }",
        "fn f(b: &dyn backend::Backend) { b.devices(&Default::default()); }";
    implementing_a_backend_trait_is_unsafe: "E0200",
        "struct M; impl backend::Memory for M { fn handle(&self) -> u64 { 0 } }",
        "struct M; unsafe impl backend::Memory for M { fn handle(&self) -> u64 { 0 } }";
    pinned_memory_is_out_of_reach_during_a_copy: "E0382",
        "let copy = queue.read_async(pinned, &x)?; pinned[0] = 1.0;",
        "let copy = queue.read_async(pinned, &x)?; copy.wait()?[0] = 1.0;";
    no_borrow_of_pinned_memory_outlives_the_start_of_a_copy: "E0505",
        "let first = &pinned[0]; let copy = queue.read_async(pinned, &x)?; dbg!(first);",
        "let first = pinned[0]; let copy = queue.read_async(pinned, &x)?; dbg!(first);";
    no_reference_outlives_its_guard: "E0505",
        "let guard = x.host_read()?; let first = &guard[0]; drop(guard); dbg!(first);",
        "let guard = x.host_read()?; let first = guard[0]; drop(guard); dbg!(first);";
    a_reading_guard_does_not_write: "E0594",
        "x.host_read()?[0] = 1.0;",
        "x.host_write()?[0] = 1.0;";
    a_loan_keeps_no_reference_that_can_end: "E0597",
        "let local = [1u8; 4]; device.lend::<u8, _>(&local)?;",
        "let local = [1u8; 4]; device.lend::<u8, _>(local)?;";
    shared_memory_is_not_lent_for_writing: "E0277",
        "device.lend_mut::<u8, _>(std::sync::Arc::<[u8]>::from([1]))?;",
        "device.lend::<u8, _>(std::sync::Arc::<[u8]>::from([1]))?;";
    capturing_is_unsafe: "E0133",
        "batch.capture(&[], drop)?;",
        "unsafe { batch.capture(&[], drop)? };";
    a_buffer_is_no_slice: "E0608",
        "x[0];",
        "queue.download(&x)?[0];";
    elements_are_plain_data: "E0277",
        "queue.zeros::<bool>(1)?;",
        "queue.zeros::<u8>(1)?;";
    a_copy_keeps_its_element_type: "E0308",
        "queue.write(&x, &[1u32])?;",
        "queue.write(&x.cast()?, &[1u32])?;";
    host_memory_is_no_argument: "E0277",
        "batch.launch(&kernel, grid, (&vec![1.0f32],))?;",
        "batch.launch(&kernel, grid, (&queue.upload(&vec![1.0f32])?,))?;";
    a_host_pointer_is_no_argument: "E0277",
        "batch.launch(&kernel, grid, (pinned.as_ptr(),))?;",
        "batch.launch(&kernel, grid, (Null,))?;";
    a_value_holds_no_reference: "E0277",
        "batch.launch(&kernel, grid, (ByValue(&1u32),))?;",
        "batch.launch(&kernel, grid, (ByValue(1u32),))?;";
    arguments_are_sealed: "E0277",
        "struct A; impl Arguments for A { fn each<'a>(&'a self, _: impl Sized) {} }",
        "fn f(_: impl Arguments) {}";
    a_grid_has_at_most_three_dimensions: "E0080",
        "let _ = Grid::exact([1; 4]);",
        "let _ = Grid::exact([1; 3]);";
    elements_have_a_size: "E0080",
        "queue.zeros::<()>(1)?;",
        "queue.zeros::<[u8; 1]>(1)?;";
    enums_may_grow: "E0004",
        "match Ownership::Owned { Ownership::Owned | Ownership::Borrowed => {} }",
        "match Ownership::Owned { Ownership::Owned | Ownership::Borrowed => {} _ => {} }";
}
