//! The commands of `docs/debugging.md` print what that page says.

use anyroc_test_support::sim::Stack;
use anyroc_test_support::{Trial, cases, output_within};
use serde_json::Value;

use crate::scratch::Scratch;

const PAGE: &str = include_str!("../../../docs/debugging.md");

pub fn trials() -> Vec<Trial> {
    cases!([Stack::V5_2.need()]; the_page_shows_real_output)
}

/// An instruction's address depends on the compiler's release.
fn without_address(json: &[u8]) -> Value {
    let mut value: Value = serde_json::from_slice(json).unwrap();
    assert!(
        value["findings"][0]["sites"][0]["instruction"]
            .take()
            .is_u64()
    );
    value
}

fn the_page_shows_real_output() {
    let (scratch, mut commands) = (Scratch::new(), 0);
    for block in PAGE.split("```").skip(1).step_by(2) {
        if let Some(text) = block.strip_prefix("c\n") {
            let name = text.lines().next().unwrap().trim_start_matches("// ");
            scratch.write(name, text);
            continue;
        }
        let session = block.strip_prefix("console\n$ anyroc ").unwrap();
        let (line, shown) = session.split_once('\n').unwrap();
        let output = output_within(300, &mut scratch.command(line));
        if line.contains("--json") {
            assert_eq!(
                without_address(&output.stdout),
                without_address(shown.as_bytes())
            );
        } else {
            let printed = [output.stdout, output.stderr].concat();
            assert_eq!(String::from_utf8_lossy(&printed), shown);
        }
        commands += 1;
    }
    assert_eq!(commands, 4);
}
