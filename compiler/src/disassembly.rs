//! Machine code to text, through comgr or llvm-objdump, in one format.

use crate::hosted::{Input, Job, Outcome, wire::Writer};
use crate::select::{Choice, Request};
use crate::{Compiler, Error, ErrorKind, Provider, Result, Stage, Target};
use anyroc_code_object::{CodeObject, Symbol, SymbolKind};
use anyroc_support::kernel_name::{bare_name, matching};
use anyroc_support::suggest::nearest;
use std::collections::BTreeMap;

/// A kernel of code object version 2 starts with a header of this size.
const LEGACY_HEADER_BYTES: u64 = 256;

struct Function<'a> {
    name: &'a str,
    address: u64,
    code: &'a [u8],
}

impl Compiler {
    /// Lists the instructions of every function, or of one kernel, by plain or demangled name.
    ///
    /// Each line is `instruction // address: words`. Listings are not cached.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if the object has no such kernel, and
    /// [`NoCompiler`](crate::ErrorKind::NoCompiler) if no installed tool knows its target.
    pub fn disassemble(&self, object: &CodeObject, kernel: Option<&str>) -> Result<String> {
        let mut functions = functions(object);
        if let Some(wanted) = kernel {
            let name = function_name(object, wanted)?;
            functions.retain(|function| function.name == name);
        }
        let target = Target::amd(object.target().clone(), u32::MAX);
        let request = Request {
            target: &target,
            languages: vec![],
            tools: &["llvm-objdump"],
        };
        let text = self
            .chooser()
            .with_choice(&request, |choice| self.list(choice, object, &functions))?;
        let lines: BTreeMap<_, _> = text
            .lines()
            .filter_map(|line| Some((address_of(line)?, line)))
            .collect();
        let mut listing = String::new();
        for Function {
            name,
            address,
            code,
        } in functions
        {
            let gap = if listing.is_empty() { "" } else { "\n" };
            listing.extend([gap, name, ":\n"]);
            for (_, line) in lines.range(address..address.saturating_add(code.len() as u64)) {
                listing.extend([*line, "\n"]);
            }
        }
        Ok(listing)
    }

    fn list(&self, choice: &Choice, object: &CodeObject, functions: &[Function]) -> Result<String> {
        let mut job = Job::new(Input::MachineCode, Stage::Assembly, choice.target.clone());
        if choice.info.provider == Provider::Clang {
            job.inputs.push(object.bytes().to_vec());
            job.options
                .push(format!("--mcpu={}", object.target().processor()));
            if let [only] = functions {
                job.options
                    .push(format!("--disassemble-symbols={}", only.name));
            }
        } else {
            for function in functions {
                let mut input = Writer::default();
                input
                    .number(function.address)
                    .0
                    .extend_from_slice(function.code);
                job.inputs.push(input.0);
            }
        }
        let reply = self.run(choice, &job)?;
        if reply.outcome != Outcome::Done {
            let message = format!(
                "cannot disassemble for {} with {}",
                choice.target, choice.info
            );
            return Err(Error::new(ErrorKind::Vendor, message).with_log(reply.log));
        }
        Ok(String::from_utf8_lossy(&reply.bytes).into_owned())
    }
}

fn function_name<'a>(object: &'a CodeObject, wanted: &'a str) -> Result<&'a str> {
    let readable = object
        .kernels()
        .iter()
        .map(|kernel| (kernel, kernel.demangled()));
    let kernel = match object.kernel(wanted) {
        Some(kernel) => kernel,
        None if object.symbol(wanted).is_some_and(is_code) => return Ok(wanted),
        None => match &matching(wanted, readable.clone())[..] {
            [(kernel, _)] => kernel,
            [] => {
                let near = nearest(wanted, readable.map(|(_, name)| bare_name(name)));
                let message = format!("no kernel is called {wanted:?}; the nearest are {near:?}");
                return Err(Error::new(ErrorKind::NotFound, message));
            }
            several => {
                let names: Vec<_> = several.iter().take(8).map(|(_, name)| name).collect();
                let message = format!("the name {wanted:?} fits several kernels: {names:?}");
                return Err(Error::new(ErrorKind::NotFound, message));
            }
        },
    };
    // The metadata's name is free text; the code goes by the descriptor's.
    Ok(kernel
        .symbol()
        .trim_end_matches(".kd")
        .trim_end_matches("@kd"))
}

fn is_code(symbol: &Symbol) -> bool {
    matches!(
        symbol.kind(),
        SymbolKind::Function | SymbolKind::LegacyKernel
    )
}

/// In order of address. One with no size, as in hand-written objects, runs up to the next.
fn functions(object: &CodeObject) -> Vec<Function<'_>> {
    let mut symbols: Vec<_> = object
        .symbols()
        .iter()
        .filter(|symbol| is_code(symbol))
        .collect();
    symbols.sort_by_key(|symbol| (symbol.address(), symbol.name()));
    symbols.dedup();
    let segments = object.segments();
    let function = |symbol: &&'_ Symbol| {
        let next =
            symbols.get(symbols.partition_point(|other| other.address() <= symbol.address()));
        let limit = next.map_or(u64::MAX, |next| next.address());
        let end = if symbol.size() == 0 {
            limit
        } else {
            symbol.address().saturating_add(symbol.size()).min(limit)
        };
        let header = if symbol.kind() == SymbolKind::LegacyKernel {
            LEGACY_HEADER_BYTES
        } else {
            0
        };
        let address = symbol.address().checked_add(header)?;
        let rest = segments
            .iter()
            .filter(|segment| segment.is_executable())
            .find_map(|segment| {
                segment
                    .bytes()
                    .get(usize::try_from(address.checked_sub(segment.address())?).ok()?..)
            })?;
        Some((
            address,
            &rest[..(rest.len() as u64).min(end.saturating_sub(address)) as usize],
        ))
    };
    let named = symbols
        .iter()
        .filter_map(|symbol| Some((symbol.name(), function(symbol)?)));
    named
        .map(|(name, (address, code))| Function {
            name,
            address,
            code,
        })
        .collect()
}

fn address_of(line: &str) -> Option<u64> {
    let (address, _) = line.rsplit_once("// ")?.1.split_once(':')?;
    u64::from_str_radix(address, 16).ok()
}
