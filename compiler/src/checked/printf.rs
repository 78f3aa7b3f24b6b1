//! OpenCL's `printf` is lowered by a pass that a checked build runs only after the libraries are linked.

use std::collections::HashMap;

use super::instruction::Instruction;
use super::syntax::{Pointer, unescaped};

/// The lowered code calls this function, which would not be linked in if nothing called it yet.
pub(super) const KEEP_ALLOCATOR: &str = "\n#line 1 \"<anyroc>/printf\"\n\
    __global char *__printf_alloc(unsigned);\n\
    static __attribute__((used, nodebug)) __global char *__anyroc_printf(void) { return __printf_alloc(0); }\n";

fn arguments_in(line: &str) -> Option<Vec<&str>> {
    let line = Some(line).filter(|line| line.starts_with(' ') && line.contains("@printf("))?;
    Some(Instruction::read(line)?.call()?.arguments)
}

pub(super) fn is_called(text: &str) -> bool {
    text.lines().any(|line| arguments_in(line).is_some())
}

/// The pass skips a `printf` that has a body, and some libraries give it an empty one.
pub(super) fn ready_for_lowering(text: &str, llvm: u32) -> String {
    let strings = text.lines().filter_map(string_constant).collect();
    let (mut lines, mut ready) = (text.lines(), String::new());
    while let Some(line) = lines.next() {
        if line.starts_with("define ") && line.contains(" @printf(") {
            lines.find(|line| *line == "}");
            ready += "declare i32 @printf(ptr addrspace(4), ...)";
        } else if llvm <= 15
            && let Some(arguments) = arguments_in(line)
            && let Some(changed) = for_llvm_15(&arguments, &strings)
        {
            ready += &line.replacen(&arguments.join(", "), &changed.join(", "), 1);
        } else {
            ready += line;
        }
        ready.push('\n');
    }
    ready
}

fn string_constant(line: &str) -> Option<(&str, Vec<u8>)> {
    let (name, rest) = line.split_once(" = ").filter(|_| line.starts_with('@'))?;
    let (_, text) = rest.split_once(" x i8] ")?;
    match text.strip_prefix("c\"") {
        Some(text) => Some((name, unescaped(text.split('"').next()?))),
        None => text.starts_with("zeroinitializer").then(|| (name, vec![0])),
    }
}

/// LLVM 15 looks for the format only inside a constant expression, of which it then ignores the rest.
/// It crashes on a string for `%s`, so that is passed as a vector, which leaves the same bytes.
fn for_llvm_15(arguments: &[&str], strings: &HashMap<&str, Vec<u8>>) -> Option<Vec<String>> {
    let string = |argument: &str| strings.get_key_value(Pointer::read(argument)?.value);
    let (name, format) = string(arguments.first()?)?;
    let prints_address = format.windows(2).any(|pair| pair == b"%p");
    let rest = arguments[1..]
        .iter()
        .map(|argument| match string(argument) {
            Some((_, bytes)) if !prints_address => as_vector(bytes),
            _ => argument.to_string(),
        });
    let format = format!("ptr addrspace(4) getelementptr (i8, ptr addrspace(4) {name}, i64 1)");
    Some([format].into_iter().chain(rest).collect())
}

fn as_vector(bytes: &[u8]) -> String {
    let mut padded = bytes.to_vec();
    padded.resize(bytes.len().next_power_of_two().max(8), 0);
    let (words, _) = padded.as_chunks();
    let elements = Vec::from_iter(
        words
            .iter()
            .map(|&word| format!("i32 {}", i32::from_le_bytes(word))),
    );
    format!("<{} x i32> <{}>", words.len(), elements.join(", "))
}
