//! Puts the marks into one function.

use std::collections::{HashMap, HashSet};

use super::instruction::{Access, Call, Instruction, Size};
use super::mark::{Mark, divider};
use super::module::{Function, Module};
use super::ordering;
use super::origin::{Origin, Values, Variable};
use super::syntax::{GROUP, PRIVATE, Pointer, after, alignment, inside, items, words};
use super::types::Form;

pub(super) const COPY: &str = "@llvm.memcpy.p5.p5.i32";
/// Memory that nothing writes. A new variable is copied from it, so that the optimiser can keep the
/// variable in a register, and yet cannot tell that it has no value.
const BLANK: &str = "%anyroc.blank";
/// The largest variable that is treated so. Others stay in memory.
const BLANK_BYTES: u64 = 128;

pub(super) struct Marker<'m, 'a> {
    function: &'m Function<'a>,
    values: Values<'m, 'a>,
    instructions: Vec<Option<Instruction<'a>>>,
    text: String,
    /// The `!dbg` attachment for what is written next.
    location: Option<&'a str>,
    serial: &'m mut u64,
}

impl<'m, 'a> Marker<'m, 'a> {
    pub(super) fn new(module: &'m Module<'a>, of: &'m Function<'a>, serial: &'m mut u64) -> Self {
        let instructions = Vec::from_iter(of.lines.iter().map(|line| Instruction::read(line)));
        let named =
            |instruction: &Instruction<'a>| Some((instruction.result?, instruction.clone()));
        let definitions = instructions.iter().flatten().filter_map(named).collect();
        Self {
            function: of,
            values: Values {
                module,
                definitions,
                parameters: &of.parameters,
            },
            instructions,
            text: String::new(),
            location: None,
            serial,
        }
    }

    pub(super) fn run(mut self) -> String {
        let instructions = std::mem::take(&mut self.instructions);
        let mut outgoing = HashMap::<_, Vec<_>>::new();
        for (pointer, block) in (instructions.iter().flatten()).flat_map(|i| i.incoming_pointers())
        {
            outgoing.entry(block).or_default().push(pointer);
        }
        // A function without named values numbers its first block after its parameters.
        let first_block = self.function.parameters.len().to_string();
        let (mut block, mut has_begun) = (&*first_block, false);
        for (&line, instruction) in self.function.lines.iter().zip(&instructions) {
            let Some(instruction) = instruction else {
                block = line.split_once(':').map_or(block, |(label, _)| label);
                self.text.extend([line, "\n"]);
                continue;
            };
            if instruction.opcode != "alloca" && !std::mem::replace(&mut has_begun, true) {
                self.begin(&instructions);
            }
            self.location = instruction.location();
            if ["br", "switch"].contains(&instruction.opcode) {
                (outgoing.remove(block).into_iter().flatten()).for_each(|p| self.passed_on(p));
            }
            self.instruction(line, instruction);
        }
        self.text
    }

    fn is_followed(&self, function: &str) -> bool {
        self.values.module.followed.contains(function)
    }

    fn write(&mut self, instruction: &str) {
        self.text.extend(["  ", instruction]);
        (self.text).extend(self.location.into_iter().flat_map(|place| [", ", place]));
        self.text.push('\n');
    }

    fn divide(&mut self) {
        *self.serial += 1;
        self.text += &format!("  {}\n", divider(*self.serial));
    }

    fn new_name(&mut self) -> String {
        *self.serial += 1;
        format!("%anyroc.{}", self.serial)
    }

    /// What follows the function's own `alloca`s.
    fn begin(&mut self, instructions: &[Option<Instruction<'a>>]) {
        let (function, module) = (self.function, self.values.module);
        if !function.has_lines {
            return;
        }
        self.text += &format!("  {BLANK} = alloca [{BLANK_BYTES} x i8], align 16, addrspace(5)\n");
        let instructions = || instructions.iter().flatten();
        self.location = instructions().find_map(Instruction::location);
        let scoped = instructions().filter_map(|instruction| self.scope_begun_by(instruction));
        let scoped = HashSet::<_>::from_iter(scoped.map(|variable| variable.pointer.value));
        let allocas = instructions().take_while(|instruction| instruction.opcode == "alloca");
        for name in allocas.filter_map(|alloca| alloca.result) {
            let is_new = !scoped.contains(name) && !name.contains(".addr");
            (self.values.variable(name).filter(|_| is_new)).inspect(|new| self.declared(new));
        }
        if function.is_kernel && !module.callers.contains_key(function.name) {
            let pointers = function.parameters.iter().filter_map(|p| Pointer::read(p));
            for pointer in pointers.filter(|pointer| pointer.space == GROUP) {
                let mark = Mark::new("pointer").pointer("at", pointer);
                let mark = mark.pointer("from", pointer).flag("dynamic", true);
                let name = module.users_name(pointer.value);
                self.write(&mark.fact("name", name).statement());
            }
        }
    }

    fn instruction(&mut self, line: &str, instruction: &Instruction<'a>) {
        let (module, is_followed) = (self.values.module, self.is_followed(self.function.name));
        let callee = instruction.call().map(|call| call.callee);
        let mut is_set_apart = self.function.has_lines
            && callee.is_some_and(|callee| module.synchronising.contains(callee));
        if is_set_apart {
            self.divide();
        }
        if let Some(mark) = ordering::mark(line, callee, module.has_opencls_rules) {
            self.write(&mark.statement());
        }
        (self.handed_over(instruction).into_iter()).for_each(|pointer| self.passed_on(pointer));
        for access in instruction.accesses(&module.types) {
            if is_followed || access.is_atomic {
                is_set_apart |= self.access(&access);
            }
        }
        self.text += &match instruction.call() {
            Some(call) if self.must_inline(&call) => {
                line.replacen(call.text, &format!("{} alwaysinline", call.text), 1)
            }
            _ => self.with_aligned_array(line, instruction),
        };
        self.text.push('\n');
        if is_set_apart {
            self.divide();
        }
        if let Some(variable) = self.scope_begun_by(instruction)
            && self.function.has_lines
        {
            self.declared(&variable);
        }
        // Such a pointer may equal one that has left its array, and must not be taken for it.
        if let ("inttoptr", Some(value), true) =
            (instruction.opcode, instruction.result, is_followed)
            && let Some((_, kind)) = instruction.operands[0].rsplit_once(" to ")
            && let Some((space, _)) = Pointer::read_type(&format!("{kind} "))
        {
            let mark = Mark::new("pointer").pointer("at", Pointer { space, value });
            self.write(&mark.statement());
        }
    }

    /// A library's access has no line but that of its call, and a helper's barrier is another barrier
    /// in each call. HIP's headers keep a failed `assert` out of line, where it has no caller's line.
    fn must_inline(&self, call: &Call<'a>) -> bool {
        let module = self.values.module;
        let takes_pointer = || call.arguments.iter().any(|a| Pointer::read(a).is_some());
        self.is_followed(call.callee)
            && (module.synchronising.contains(call.callee)
                || call.callee == "@__assert_fail"
                || !module.with_lines.contains(call.callee) && takes_pointer())
    }

    /// An array that the ordinary build keeps in registers can be read there as any type.
    fn with_aligned_array(&self, line: &str, instruction: &Instruction<'a>) -> String {
        let variable = instruction.result.and_then(|v| self.values.variable(v));
        let is_array = variable.is_some_and(|variable| !variable.kind.shape().is_empty());
        match instruction.operands.get(1).filter(|_| is_array) {
            Some(old) if alignment(old) < Some(16) => line.replacen(old, "align 16", 1),
            _ => line.into(),
        }
    }

    fn scope_begun_by(&self, instruction: &Instruction<'a>) -> Option<Variable<'a>> {
        let call = (instruction.call()).filter(|c| c.callee.starts_with("@llvm.lifetime.start"))?;
        let pointer = Pointer::read(call.arguments.last()?)?;
        self.values.origin(pointer).variable
    }

    /// The pointers that an instruction takes out of sight.
    fn handed_over(&self, instruction: &Instruction<'a>) -> Vec<Pointer<'a>> {
        let operands = match (instruction.opcode, instruction.call()) {
            (_, Some(call)) if call.callee.starts_with('%') || self.is_followed(call.callee) => {
                call.arguments
            }
            ("store", _) => vec![after(instruction.operands[0], &["atomic", "volatile"])],
            ("ret" | "select" | "insertvalue", _) => instruction.operands.clone(),
            _ => Vec::new(),
        };
        operands.into_iter().filter_map(Pointer::read).collect()
    }

    fn declared(&mut self, variable: &Variable<'a>) {
        let (size, space) = (variable.kind.size(), PRIVATE);
        let name = self.values.module.users_name(variable.pointer.value);
        let mark = Mark::new("new").fact("size", size).fact("name", name);
        if variable.kind.is_empty_class() || variable.is_external {
        } else if size > BLANK_BYTES || matches!(variable.kind.form, Form::Array(..)) {
            self.write(&mark.pointer("at", variable.pointer).statement());
        } else {
            let (blank, to, value) = (self.new_name(), variable.pointer, BLANK);
            let mark = mark.pointer("at", Pointer { space, value });
            self.write(&format!("{blank} = {}", mark.expression()));
            self.write(&format!(
                "call void {COPY}({to}, ptr addrspace(5) align 16 {blank}, i32 {size}, i1 false)"
            ));
        }
    }

    /// Tells the checker which variable a pointer belongs to, for when it is met again.
    fn passed_on(&mut self, pointer: Pointer<'a>) {
        let origin = self.values.origin(pointer);
        let is_news = match &origin.variable {
            Some(variable) => !variable.kind.is_empty_class(),
            None => origin.offset != Some(0),
        };
        if is_news && self.is_followed(self.function.name) {
            self.mark(Mark::new("pointer"), pointer, &origin);
        }
    }

    /// Whether it got a mark.
    fn access(&mut self, access: &Access<'a>) -> bool {
        let origin = self.values.origin(access.pointer);
        let sized = |mark: Mark| match access.size {
            Size::Bytes(bytes) => mark.fact("size", bytes),
            Size::Variable(kind, name) => mark.register("size", "", format!("{kind} {name}")),
        };
        if let Some(member) = &origin.member
            && (origin.offset.is_none() || origin.leaves_member)
        {
            let mark = sized(Mark::new(access.kind)).flag("member", true);
            let mark = mark.pointer("at", access.pointer);
            self.write(&self.described(mark, member).statement());
        }
        let constants = origin.variable.iter().filter(|global| global.is_constant);
        for pointer in constants.flat_map(|global| pointers_in(global.initialiser)) {
            self.passed_on(pointer);
        }
        if is_plainly_right(access, &origin) {
            return false;
        }
        let mark = sized(Mark::new(access.kind)).fact("align", access.align);
        let mark = (mark.flag("atomic", access.is_atomic)).flag("narrow", access.is_narrow);
        let mark = mark.flag("volatile", access.is_volatile);
        let is_filled = access
            .stored
            .is_some_and(|value| self.has_no_padding(value));
        self.mark(mark.flag("filled", is_filled), access.pointer, &origin);
        true
    }

    /// Whether every bit of a value is meant. That is not so for a word of bit-fields, for a vector
    /// that is made of a shorter one, or for a copy of integers, which may be pieces of a struct.
    fn has_no_padding(&self, typed_value: &str) -> bool {
        let [kind, .., name] = words(typed_value)[..] else {
            return false;
        };
        let element = kind
            .trim_end_matches('>')
            .rsplit(' ')
            .next()
            .unwrap_or(kind);
        match self.values.definitions.get(name).map(|made| made.opcode) {
            // A constant may have undefined elements.
            _ if !name.starts_with('%') => false,
            _ if kind.starts_with(['%', '{', '[']) || name.starts_with("%bf.") => false,
            Some("shufflevector" | "insertelement") => false,
            Some("load" | "call" | "phi" | "select") => !element.starts_with('i'),
            _ => true,
        }
    }

    fn mark(&mut self, mark: Mark, pointer: Pointer<'a>, origin: &Origin<'a>) {
        let Some(variable) = &origin.variable else {
            let mark = mark.pointer("at", pointer).pointer("from", origin.root);
            return self.write(&mark.statement());
        };
        // The short form is what the access itself will use, so it costs no more instructions.
        let (space, short) = (variable.pointer.space, self.new_name());
        let mut at = pointer;
        if pointer.space == 0 && space != 0 {
            let kind = Pointer::type_name(space);
            self.write(&format!("{short} = addrspacecast {pointer} to {kind}"));
            (at.space, at.value) = (space, &short);
        }
        self.write(&self.described(mark.pointer("at", at), variable).statement());
    }

    fn described(&self, mark: Mark, variable: &Variable<'a>) -> Mark {
        let (pointer, kind) = (variable.pointer, &variable.kind);
        let shape = Vec::from_iter(kind.shape().iter().map(u64::to_string)).join(",");
        let mut mark = mark.pointer("from", pointer);
        if pointer.value.starts_with(['%', '@']) {
            mark = mark.fact("name", self.values.module.users_name(pointer.value));
        }
        match variable.is_external || kind.size() == 0 {
            true => mark.flag("dynamic", pointer.space == GROUP),
            false => mark.fact("bytes", kind.size()).fact("shape", shape),
        }
    }
}

/// Such an access needs no mark, so that the optimiser can keep its variable in registers.
fn is_plainly_right(access: &Access<'_>, origin: &Origin<'_>) -> bool {
    let (Some(variable), Some(offset @ 0..), Size::Bytes(bytes)) =
        (&origin.variable, origin.offset, access.size)
    else {
        return false;
    };
    (variable.pointer.space == PRIVATE || variable.is_constant)
        && (offset as u64).saturating_add(bytes) <= variable.kind.size()
        && (offset as u64).is_multiple_of(access.align)
}

/// The pointers into group memory in a constant, such as the first value of a struct that wraps one.
fn pointers_in(typed_value: &str) -> Vec<Pointer<'_>> {
    if !typed_value.contains("addrspace(3) @") {
        return Vec::new();
    }
    let parts = words(typed_value).last().and_then(|last| inside(last));
    match Pointer::read(typed_value) {
        Some(pointer) => vec![pointer],
        None => (items(parts.unwrap_or_default()).into_iter())
            .flat_map(pointers_in)
            .collect(),
    }
}
