//! The declarations of the header, read from the regular text that cbindgen writes.

pub const HEADER: &str = include_str!("../include/anyroc/runtime.h");

/// An exported function.
pub struct Function {
    pub name: String,
    pub result: String,
    pub comment: String,
    /// The type and the name of each.
    pub parameters: Vec<(String, String)>,
}

/// Splits `const char *name` into its type and its name.
fn split_name(declaration: &str) -> (String, String) {
    let start = declaration.rfind([' ', '*']).map_or(0, |at| at + 1);
    let (type_name, name) = declaration.split_at(start);
    (type_name.trim().into(), name.into())
}

pub fn functions() -> Vec<Function> {
    let (_, rest) = HEADER.split_once("extern \"C\" {\n").unwrap();
    let (prototypes, _) = rest.split_once("}  // extern").unwrap();
    let function = |paragraph: &str| {
        let lines = paragraph.lines().map(str::trim);
        let (comment, code): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with("///"));
        let code = code.join(" ");
        let (head, parameters) = code.strip_suffix(");")?.split_once('(')?;
        let (result, name) = split_name(head);
        let parameters = parameters.split(", ").filter(|&one| one != "void");
        Some(Function {
            name,
            result,
            comment: comment.concat().replace("///", ""),
            parameters: parameters.map(split_name).collect(),
        })
    };
    prototypes.split("\n\n").filter_map(function).collect()
}

pub fn is_handle(name: &str) -> bool {
    HEADER.contains(&format!("typedef struct {name} {name};"))
}

pub fn is_enum(name: &str) -> bool {
    HEADER.contains(&format!("\nenum {name}\n"))
}

/// One line for each thing that a compiled program or its source relies on.
pub fn promises() -> Vec<String> {
    let mut promises = Vec::new();
    for paragraph in HEADER.split("\n\n") {
        let is_code = |line: &&str| !line.starts_with(['/', '#']);
        let lines: Vec<_> = paragraph.lines().map(str::trim).filter(is_code).collect();
        let (Some(first), Some(last)) = (lines.first(), lines.last()) else {
            continue;
        };
        let numbered = |owner: &str, end: char| {
            let members = lines[1..].iter().filter_map(|line| line.strip_suffix(end));
            let members = members
                .filter(|member| !member.starts_with('}'))
                .enumerate();
            Vec::from_iter(members.map(|(index, member)| format!("{owner} {index}: {member}")))
        };
        if let Some(name) = first.strip_prefix("enum ") {
            promises.extend(numbered(name, ','));
        } else if first.starts_with("typedef") && first.ends_with('{') {
            promises.extend(numbered(last.trim_matches(['}', ' ', ';']), ';'));
        } else if first.starts_with("typedef") {
            promises.push(lines.join(" "));
        } else {
            let code = lines.join(" ");
            let inline = code.split("static inline ").skip(1);
            promises.extend(inline.filter_map(|rest| Some(rest.split_once(" {")?.0.to_owned())));
        }
    }
    promises.extend(functions().into_iter().map(|function| {
        let types = Vec::from_iter(function.parameters.into_iter().map(|(of, _)| of));
        format!(
            "{} {}({})",
            function.result,
            function.name,
            types.join(", ")
        )
    }));
    promises
}
