//! Every kernel, in three or four lines.

use std::io::{self, Write};

use anyroc_code_object::{Arg, ArgKind, KernelInfo, KernelKind};

use crate::binary::BinaryArgs;
use crate::output::{Output, count, escape};

pub fn print(binary: &BinaryArgs, out: &mut Output) -> anyhow::Result<()> {
    let mut separator = "";
    binary.for_each_object(|found| {
        if out.is_closed() {
            return Ok(());
        }
        let object = found.entry.load()?;
        let kernels = count(object.kernels().len(), "kernel");
        writeln!(
            out,
            "{separator}{}, code object v{}, bundle {}: {kernels}",
            found.target,
            object.version(),
            found.bundle
        )?;
        separator = "\n";
        // Neighbouring kernels mostly have the same arguments, which are then formatted once.
        for kernels in object.kernels().chunk_by(|a, b| a.args() == b.args()) {
            let args = describe_args(kernels[0].args());
            for kernel in kernels {
                print_kernel(kernel, out)?;
                writeln!(out, "    args ({} B): {args}", kernel.kernarg_size())?;
            }
        }
        for global in object.globals() {
            writeln!(
                out,
                "  variable {}: {}",
                escape(global.name()),
                count(global.size() as usize, "byte")
            )?;
        }
        for format in object.printf_formats() {
            writeln!(out, "  printf {}", escape(format))?;
        }
        Ok(())
    })?;
    Ok(())
}

fn print_kernel(kernel: &KernelInfo, out: &mut Output) -> io::Result<()> {
    writeln!(out, "  {}", escape(kernel.demangled()))?;
    if kernel.demangled() != kernel.name() {
        writeln!(out, "    name: {}", escape(kernel.name()))?;
    }

    write!(
        out,
        "    wave{}, {} SGPRs, {} VGPRs",
        kernel.wave_size(),
        kernel.sgprs(),
        kernel.vgprs()
    )?;
    for (number, what) in [
        (kernel.agprs(), "AGPRs"),
        (kernel.spilled_sgprs(), "SGPRs spilled"),
        (kernel.spilled_vgprs(), "VGPRs spilled"),
    ] {
        if number > 0 {
            write!(out, ", {number} {what}")?;
        }
    }
    write!(
        out,
        ", {} B group, {} B private",
        kernel.group_bytes(),
        kernel.private_bytes()
    )?;
    if kernel.uses_dynamic_stack() {
        write!(out, " and a dynamic stack")?;
    }
    match kernel.required_group_size() {
        Some([x, y, z]) => write!(out, ", groups of {x}x{y}x{z}")?,
        None => write!(out, ", groups up to {}", kernel.max_group_size())?,
    }
    match kernel.kind() {
        KernelKind::Init => writeln!(out, ", runs at load")?,
        KernelKind::Fini => writeln!(out, ", runs at unload")?,
        _ => writeln!(out)?,
    }
    Ok(())
}

/// `x: buffer@0, n: value[4]@8`. Declared types are left out: hand-written files get them wrong.
fn describe_args(args: &[Arg]) -> String {
    let describe = |arg: &Arg| {
        let (name, colon) = arg
            .name()
            .map_or(("".into(), ""), |name| (escape(name), ": "));
        let offset = arg.offset();
        match arg.kind() {
            ArgKind::ByValue => format!("{name}{colon}value[{}]@{offset}", arg.size()),
            ArgKind::GlobalBuffer => format!("{name}{colon}buffer@{offset}"),
            ArgKind::DynamicSharedPointer => format!("{name}{colon}local@{offset}"),
            kind => format!("{name}{colon}{kind}@{offset}"),
        }
    };
    match args {
        [] => "none".into(),
        _ => args.iter().map(describe).collect::<Vec<_>>().join(", "),
    }
}
