//! A mark is inline assembly: one `s_nop`, whose address and description go into a section of their own.

use std::fmt::Display;

use super::syntax::Pointer;

pub(super) struct Mark {
    description: String,
    operands: Vec<String>,
}

impl Mark {
    pub(super) fn new(kind: &str) -> Self {
        Self {
            description: kind.into(),
            operands: Vec::new(),
        }
    }

    pub(super) fn flag(mut self, name: &str, is_set: bool) -> Self {
        if is_set {
            self.description += &format!(" {name}");
        }
        self
    }

    pub(super) fn fact(mut self, name: &str, value: impl Display) -> Self {
        self.description += &format!(" {name}={value}");
        self
    }

    /// The compiler puts the name of the register that holds the value in place of `$N`.
    pub(super) fn register(self, name: &str, prefix: &str, typed_value: String) -> Self {
        let known = self.operands.iter().position(|old| *old == typed_value);
        let index = known.unwrap_or(self.operands.len());
        let mut mark = self.fact(name, format_args!("{prefix}${index}"));
        mark.operands.extend(known.is_none().then_some(typed_value));
        mark
    }

    pub(super) fn pointer(self, name: &str, pointer: Pointer<'_>) -> Self {
        self.register(name, &format!("{}:", pointer.space), pointer.to_string())
    }

    fn assembly(&self) -> String {
        let lines = [
            ".Lanyroc_mark${:uid}: s_nop 0",
            ".pushsection .anyroc.marks",
            ".quad .Lanyroc_mark${:uid}",
            &format!(".asciz \\22{}\\22", self.description),
            ".popsection",
        ];
        lines.join("\\0A")
    }

    /// To the optimiser it may read and write any memory, so no access moves across it.
    pub(super) fn statement(&self) -> String {
        format!(
            "call void asm sideeffect \"{}\", \"{}\"({}) nounwind",
            self.assembly(),
            vec!["v"; self.operands.len()].join(","),
            self.operands.join(", ")
        )
    }

    /// It gives back its one operand, a private pointer, and goes away if nothing uses that.
    pub(super) fn expression(&self) -> String {
        format!(
            "call ptr addrspace(5) asm \"{}\", \"=v,0\"({}) nounwind readnone willreturn",
            self.assembly(),
            self.operands.join(", ")
        )
    }
}

/// No instruction at all. Since no two are alike, the code beside one is not merged with other code.
pub(super) fn divider(serial: u64) -> String {
    format!("call void asm sideeffect \"; {serial}\", \"\"() nounwind")
}
