//! Reads the description of launches that opens each of piglit's program tests.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::values::{Tolerance, Type, Values};

pub type Parsed<T> = Result<T, String>;

pub struct Spec {
    pub source: String,
    pub build_options: String,
    pub extensions: Vec<String>,
    pub needs_opencl_2: bool,
    pub amd_only: bool,
    pub launches: Vec<Launch>,
}

pub struct Launch {
    pub name: String,
    pub kernel: String,
    pub global: Vec<usize>,
    pub local: Option<Vec<usize>>,
    pub args: Vec<Arg>,
}

#[derive(Debug, PartialEq)]
pub enum Arg {
    Value(Values),
    /// Group memory of this many bytes for a `local` pointer, and null for any other.
    Null(usize),
    Buffer {
        input: Option<Values>,
        expected: Option<(Values, Tolerance)>,
    },
}

type Section<'a> = Vec<(&'a str, &'a str)>;

impl Spec {
    pub fn read(path: &Path) -> Parsed<Self> {
        let read =
            |path: &Path| fs::read_to_string(path).map_err(|error| format!("{path:?}: {error}"));
        let file = read(path)?;
        let comment = file
            .split_once("/*!")
            .and_then(|(_, rest)| rest.split_once("!*/"));
        let text = join_lines(comment.map_or(&file, |(inside, _)| inside));
        let sections = sections(&text)?;
        let (config, tests) = sections.split_first().ok_or("there is no [config]")?;
        let setting = |key| value(config, key).unwrap_or_default();
        Ok(Self {
            build_options: setting("build_options").into(),
            extensions: setting("require_device_extensions")
                .split_whitespace()
                .map(Into::into)
                .collect(),
            needs_opencl_2: setting("clc_version_min").starts_with('2'),
            amd_only: setting("device_regex").starts_with("gfx"),
            launches: tests
                .iter()
                .map(|test| launch(test, config))
                .collect::<Parsed<_>>()?,
            source: match value(config, "program_source_file") {
                Some(name) => read(&path.with_file_name(name))?,
                None => file,
            },
        })
    }
}

/// Drops comments, and joins each line that ends in a backslash to the next.
fn join_lines(text: &str) -> String {
    let lines = text
        .lines()
        .map(|line| line.split('#').next().unwrap_or_default().trim());
    lines
        .flat_map(|line| {
            line.strip_suffix('\\')
                .map_or([line, "\n"], |start| [start, " "])
        })
        .collect()
}

fn sections(text: &str) -> Parsed<Vec<Section<'_>>> {
    const KEYS: &str = "name kernel_name dimensions global_size local_size arg_in arg_out build_options \
        clc_version_min require_device_extensions device_regex program_source_file";
    let mut sections = Vec::<Section>::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        match (line, line.split_once(':'), sections.last_mut()) {
            ("[config]", _, None) | ("[test]", _, Some(_)) => sections.push(Vec::new()),
            (_, Some((key, value)), Some(section))
                if KEYS.split(' ').any(|known| known == key.trim()) =>
            {
                section.push((key.trim(), value.trim()));
            }
            _ => return Err(format!("cannot read the line {line:?}")),
        }
    }
    Ok(sections)
}

fn value<'a>(section: &Section<'a>, key: &str) -> Option<&'a str> {
    section
        .iter()
        .rfind(|(name, _)| *name == key)
        .map(|&(_, value)| value)
}

fn number(text: &str) -> Parsed<usize> {
    text.parse()
        .map_err(|_| format!("expected a whole number, found {text:?}"))
}

fn launch(test: &Section, config: &Section) -> Parsed<Launch> {
    let setting = |key| value(test, key).or(value(config, key));
    let rank = setting("dimensions").map_or(Ok(1), number)?;
    let sizes = |text: &str| {
        text.split_whitespace()
            .take(rank)
            .map(number)
            .collect::<Parsed<Vec<_>>>()
    };
    let kernel = setting("kernel_name").ok_or("a test names no kernel")?;
    let mut args = BTreeMap::new();
    for &(key, text) in test.iter().filter(|(key, _)| key.starts_with("arg_")) {
        add_arg(&mut args, key == "arg_out", text)
            .map_err(|cause| format!("{key}: {text}: {cause}"))?;
    }
    Ok(Launch {
        name: value(test, "name").unwrap_or(kernel).into(),
        kernel: kernel.into(),
        global: sizes(setting("global_size").unwrap_or("1 1 1"))?,
        local: setting("local_size").map(sizes).transpose()?,
        args: args.into_values().collect(),
    })
}

fn add_arg(args: &mut BTreeMap<usize, Arg>, is_output: bool, text: &str) -> Parsed<()> {
    let (text, tolerance) = match text.split_once("tolerance") {
        Some((text, tolerance)) => (text, tolerance.parse()?),
        None => (text, Tolerance::Absolute(0.0)),
    };
    let words: Vec<_> = text.split_whitespace().collect();
    let (index, array, words) = match words[..] {
        [index, "buffer", array, ref words @ ..] => (number(index)?, array, words),
        [index, name, ref words @ ..] => {
            args.insert(
                number(index)?,
                Arg::Value(Values::parse(name.parse()?, 1, words, false)?),
            );
            return Ok(());
        }
        _ => return Err("expected an index, a type and values".into()),
    };
    let (name, length) = array
        .trim_end_matches(']')
        .split_once('[')
        .ok_or("expected TYPE[LENGTH]")?;
    let (element, length): (Type, _) = (name.parse()?, number(length)?);
    let values = match words {
        ["NULL"] => {
            args.insert(index, Arg::Null(element.size() * length));
            return Ok(());
        }
        ["repeat", pattern @ ..] => Values::parse(element, length, pattern, true)?,
        _ => Values::parse(element, length, words, false)?,
    };
    match args.entry(index).or_insert(Arg::Buffer {
        input: None,
        expected: None,
    }) {
        Arg::Buffer { expected, .. } if is_output => *expected = Some((values, tolerance)),
        Arg::Buffer { input, .. } => *input = Some(values),
        _ => return Err("this argument is not a buffer".into()),
    }
    Ok(())
}
