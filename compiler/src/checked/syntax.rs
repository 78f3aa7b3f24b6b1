//! Takes apart lines of LLVM IR, as LLVM itself prints them.

/// Splits at each `separator` that is outside quotes and brackets, and trims the parts.
fn split(text: &str, separator: u8) -> Vec<&str> {
    let (mut parts, mut start, mut depth, mut is_quoted) = (Vec::new(), 0, 0, false);
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' => depth -= 1,
            _ if byte == separator && depth == 0 => {
                parts.push(text[start..index].trim());
                start = index + 1;
            }
            _ => {}
        }
    }
    parts.push(text[start..].trim());
    parts.retain(|part| !part.is_empty());
    parts
}

pub(super) fn items(text: &str) -> Vec<&str> {
    split(text, b',')
}

pub(super) fn words(text: &str) -> Vec<&str> {
    split(text, b' ')
}

/// The rest of `text` from `part`, which is a slice of it.
pub(super) fn from<'a>(text: &'a str, part: &str) -> &'a str {
    &text[part.as_ptr().addr() - text.as_ptr().addr()..]
}

/// What is between the brackets that `text` starts and ends with.
pub(super) fn inside(text: &str) -> Option<&str> {
    (text.strip_prefix(['(', '[', '{', '<']))?.strip_suffix([')', ']', '}', '>'])
}

/// `text` without the `keywords` that it starts with.
pub(super) fn after<'a>(mut text: &'a str, keywords: &[&str]) -> &'a str {
    while let Some((_, rest)) = (text.split_once(' ')).filter(|(word, _)| keywords.contains(word)) {
        text = rest;
    }
    text
}

/// The number after the word `align`.
pub(super) fn alignment(text: &str) -> Option<u64> {
    let words = words(text);
    let pair = words.windows(2).find(|pair| pair[0] == "align")?;
    pair[1].trim_end_matches(',').parse().ok()
}

pub(super) fn address_space(word: &str) -> Option<u32> {
    inside(word.strip_prefix("addrspace")?)?.parse().ok()
}

/// Splits `@name(a, b)` into the name and the list.
pub(super) fn name_and_list(word: &str) -> Option<(&str, Vec<&str>)> {
    let name_length = match word.strip_prefix(['@', '%'])?.strip_prefix('"') {
        Some(quoted) => quoted.find('"')? + 3,
        None => word.find('(')?,
    };
    let (name, list) = word.split_at(name_length);
    Some((name, items(inside(list)?)))
}

pub(super) const GROUP: u32 = 3;
pub(super) const PRIVATE: u32 = 5;

/// A value whose type is a pointer to flat, global, group, constant or private memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Pointer<'a> {
    pub(super) space: u32,
    /// A name, or a constant expression.
    pub(super) value: &'a str,
}

impl<'a> Pointer<'a> {
    /// Reads a type and a value, with any attributes between them and anything after them.
    pub(super) fn read(text: &'a str) -> Option<Self> {
        let (space, rest) = Self::read_type(text)?;
        let words = words(rest);
        let is_expression = |word| ["getelementptr", "addrspacecast", "inttoptr"].contains(word);
        let first = (words.iter()).position(|w| w.starts_with(['%', '@']) || is_expression(w))?;
        let mut value = words[first];
        if is_expression(&value) {
            let list = words[first..].iter().find(|word| word.starts_with('('))?;
            let whole = from(text, value);
            value = &whole[..whole.len() - from(text, list).len() + list.len()];
        }
        Some(Self { space, value })
    }

    /// The address space of the pointer type that `text` starts with, and the rest of the text.
    pub(super) fn read_type(text: &str) -> Option<(u32, &str)> {
        let rest = text.strip_prefix("ptr ")?;
        let (first, after) = rest.split_once(' ').unwrap_or((rest, ""));
        match address_space(first) {
            None => Some((0, rest)),
            Some(space) => [1, GROUP, 4, PRIVATE]
                .contains(&space)
                .then_some((space, after)),
        }
    }

    pub(super) fn type_name(space: u32) -> String {
        format!("ptr addrspace({space})")
    }
}

impl std::fmt::Display for Pointer<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", Self::type_name(self.space), self.value)
    }
}

/// A value's name without its sigil, quotes and escapes.
pub(super) fn plain_name(name: &str) -> String {
    String::from_utf8_lossy(&unescaped(name[1..].trim_matches('"'))).into_owned()
}

/// The bytes of what stands between quotes.
pub(super) fn unescaped(text: &str) -> Vec<u8> {
    let text = text.replace("\\\\", "\\5C");
    let mut parts = text.split('\\');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let (code, rest) = part.split_at_checked(2).unwrap_or(("", part));
        bytes.extend(u8::from_str_radix(code, 16));
        bytes.extend(rest.bytes());
    }
    bytes
}
