//! Hints for a mistyped name.

const MOST_SUGGESTIONS: usize = 3;

/// The few `known` names that are most like `wanted`, best first.
pub fn nearest<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    // Unlike edit distance this is linear, and libraries have thousands of very long names.
    let likeness = |name: &str| {
        strsim::sorensen_dice(
            &format!("^{wanted}$").to_lowercase(),
            &format!("^{name}$").to_lowercase(),
        )
    };
    let mut ranked: Vec<_> = known
        .into_iter()
        .map(|name| (likeness(name), name))
        .collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    ranked.dedup_by_key(|entry| entry.1);
    ranked
        .into_iter()
        .take(MOST_SUGGESTIONS)
        .map(|(_, name)| name)
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn ranks_the_likeliest_first_and_keeps_three() {
        let found = super::nearest("saxpi", ["gemm", "daxpy", "saxpy", "reduce", "saxpy"]);
        assert_eq!(found[..2], ["saxpy", "daxpy"]);
        assert_eq!(found.len(), 3);
    }
}
