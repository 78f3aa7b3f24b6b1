//! Refuses a `printf` that PoCL would print wrongly.
//!
//! A vector that is wider than the CPU's registers goes on the stack, where the kernel and PoCL's
//! `printf` disagree about its place. The text then has whatever else was on that stack.

use anyroc_core::{Error, ErrorKind, Result};

/// Fails if `source` has a conversion for a vector of more than `register_bytes`.
pub(crate) fn check(source: &str, register_bytes: usize) -> Result<()> {
    let mut vectors = source.split('%').skip(1).filter_map(vector_conversion);
    match vectors.find(|&(_, bytes)| bytes > register_bytes) {
        Some((conversion, bytes)) => {
            let message = format!(
                "printf's %{conversion} takes a vector of {bytes} bytes, and on this CPU PoCL prints wrong numbers for more than {register_bytes}. Print its halves, .lo and .hi, separately"
            );
            Err(Error::new(ErrorKind::Compile, message))
        }
        None => Ok(()),
    }
}

/// The conversion that `text` starts with and the size of its argument, if that is a vector.
fn vector_conversion(text: &str) -> Option<(&str, usize)> {
    let vector = text.trim_start_matches(|c: char| c.is_ascii_digit() || "-+ #.".contains(c));
    let vector = vector.strip_prefix('v')?;
    let length = vector.trim_start_matches(|c: char| c.is_ascii_digit());
    let count: u8 = vector[..vector.len() - length.len()].parse().ok()?;
    let (letter, element_bytes) = [("hh", 1), ("hl", 4), ("h", 2), ("l", 8)]
        .into_iter()
        .find_map(|(name, bytes)| Some((length.strip_prefix(name)?, bytes)))?;
    let rest = letter.strip_prefix(|c| "diouxXfFeEgGaA".contains(c))?;
    let bytes = usize::from(count).next_power_of_two() * element_bytes;
    Some((&text[..text.len() - rest.len()], bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_vectors_wider_than_a_register_are_refused() {
        let fits = r#"printf("%v4lu %v16hd %v8hlf %d%%", a, b, c, n % v16 + n %v8l);"#;
        check(fits, 32).unwrap();
        for conversion in ["%v8lu", "%-8.2v16hlf", "%#v16lx"] {
            let error = check(&format!("printf(\"{conversion}\", x);"), 32).unwrap_err();
            assert!(error.to_string().contains(conversion), "{error}");
        }
        check("%v3lf", 16).unwrap_err();
    }
}
