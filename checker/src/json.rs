//! The form in which tools read findings. `docs/debugging.md` describes it.

use anyroc_core::Finding;
use serde::Serialize;

#[derive(Serialize)]
struct JsonFinding<'a> {
    kind: &'static str,
    message: &'a str,
    argument: Option<&'a str>,
    count: u64,
    sites: Vec<JsonSite<'a>>,
}

#[derive(Serialize)]
struct JsonSite<'a> {
    action: &'a str,
    kernel: Option<&'a str>,
    step: Option<usize>,
    work_item: Option<[u32; 3]>,
    group: Option<[u32; 3]>,
    instruction: Option<u64>,
    lines: Vec<JsonLine<'a>>,
}

#[derive(Serialize)]
struct JsonLine<'a> {
    file: &'a str,
    line: u32,
    column: Option<u32>,
    function: Option<&'a str>,
    text: Option<&'a str>,
}

/// One value for each finding, to be given to a serialiser.
pub fn json(findings: &[Finding]) -> Vec<impl Serialize> {
    Vec::from_iter(findings.iter().map(|finding| JsonFinding {
        kind: finding.kind.name(),
        message: &finding.message,
        argument: finding.argument.as_deref(),
        count: finding.count,
        sites: Vec::from_iter(finding.sites.iter().map(|site| JsonSite {
            action: &site.action,
            kernel: site.kernel.as_deref(),
            step: site.step,
            work_item: site.work_item,
            group: site.group,
            instruction: site.instruction,
            lines: Vec::from_iter(site.lines.iter().map(|line| JsonLine {
                file: &line.file,
                line: line.line,
                column: line.column,
                function: line.function.as_deref(),
                text: line.text.as_deref(),
            })),
        })),
    }))
}
