//! OpenCL's `printf` is lowered by a pass that a checked build runs only after the libraries are linked.

use super::instruction::Instruction;

/// The lowered code calls this function, which would not be linked in if nothing called it yet.
pub(super) const KEEP_ALLOCATOR: &str = "\n#line 1 \"<anyroc>/printf\"\n\
    __global char *__printf_alloc(unsigned);\n\
    static __attribute__((used, nodebug)) __global char *__anyroc_printf(void) { return __printf_alloc(0); }\n";

fn format_in(line: &str) -> Option<&str> {
    let line = Some(line).filter(|line| line.starts_with(' ') && line.contains("@printf("))?;
    Instruction::read(line)?.call()?.arguments.first().copied()
}

pub(super) fn is_called(text: &str) -> bool {
    text.lines().any(|line| format_in(line).is_some())
}

/// The pass skips a `printf` that has a body, and some libraries give it an empty one.
pub(super) fn ready_for_lowering(text: &str, llvm: u32) -> String {
    let (mut lines, mut ready) = (text.lines(), String::new());
    while let Some(line) = lines.next() {
        if line.starts_with("define ") && line.contains(" @printf(") {
            lines.find(|line| *line == "}");
            ready += "declare i32 @printf(ptr addrspace(4), ...)";
        } else if llvm <= 15
            && let Some(format) = format_in(line)
        {
            ready += &with_format_in_expression(line, format);
        } else {
            ready += line;
        }
        ready.push('\n');
    }
    ready
}

/// LLVM 15 looks for the format only inside a constant expression, of which it then ignores the rest.
fn with_format_in_expression(line: &str, format: &str) -> String {
    match format.split_once(" @") {
        Some((kind, name)) if !name.contains(' ') => {
            let wrapped = format!("{kind} getelementptr (i8, ptr addrspace(4) @{name}, i64 1)");
            line.replacen(format, &wrapped, 1)
        }
        _ => line.into(),
    }
}
