//! Tells the tokens outside braces from those inside.

#[derive(Default)]
pub(super) struct Blocks {
    pub(super) depth: usize,
    follows_linkage: bool,
}

impl Blocks {
    /// Whether the next token is at the top level. All that stays of a block is its `}`.
    pub(super) fn keeps(&mut self, token: &str) -> bool {
        let follows_linkage = self.follows_linkage;
        self.follows_linkage = self.depth == 0 && token.starts_with("\"C");
        match token.as_bytes() {
            // The declarations inside `extern "C" { ... }` are at the top level.
            [b'{'] if !follows_linkage => self.depth += 1,
            [b'}'] => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        self.depth == 0
    }
}
