//! A kernel's argument, as it is typed on the command line.

use std::path::PathBuf;
use std::str::FromStr;

use super::element::Element;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    Scalar(Element, Vec<u8>),
    Bytes(Vec<u8>),
    In(PathBuf),
    Out {
        element: Element,
        shape: Vec<usize>,
        to: PathBuf,
    },
    InOut {
        from: PathBuf,
        to: PathBuf,
    },
    Local(u32),
    Null,
}

const FORMS: &str = "expected TYPE:VALUE (such as f32:2.5), in:FILE, out:TYPE:COUNT:FILE, inout:FILE,FILE, local:BYTES, bytes:HEX or null";

impl FromStr for Argument {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            None if text == "null" => Ok(Self::Null),
            None => Err(FORMS.into()),
            Some(("in", file)) => path(file).map(Self::In),
            Some(("out", rest)) => output(rest),
            Some(("inout", files)) => input_and_output(files),
            Some(("local", size)) => size
                .parse()
                .map(Self::Local)
                .map_err(|_| format!("expected a number of bytes, found {size:?}")),
            Some(("bytes", digits)) => hex(digits)
                .map(Self::Bytes)
                .ok_or("expected two hex digits for each byte".into()),
            Some((name, value)) => {
                let element: Element = name
                    .parse()
                    .map_err(|unknown| format!("{unknown}, or in, out, inout, local or bytes"))?;
                Ok(Self::Scalar(element, element.encode(value)?))
            }
        }
    }
}

impl Argument {
    pub fn input(&self) -> Option<&PathBuf> {
        match self {
            Self::In(from) | Self::InOut { from, .. } => Some(from),
            _ => None,
        }
    }

    pub fn output(&self) -> Option<&PathBuf> {
        match self {
            Self::Out { to, .. } | Self::InOut { to, .. } => Some(to),
            _ => None,
        }
    }
}

fn path(text: &str) -> Result<PathBuf, String> {
    if text.is_empty() {
        Err("a file name is missing".into())
    } else {
        Ok(text.into())
    }
}

fn output(text: &str) -> Result<Argument, String> {
    let [name, count, file] = text.splitn(3, ':').collect::<Vec<_>>()[..] else {
        return Err("expected out:TYPE:COUNT:FILE, such as out:f32:1024:y.npy".into());
    };
    let shape = count.split('x').map(str::parse).collect::<Result<_, _>>();
    let shape = shape.map_err(|_| {
        format!("expected a count such as 1024 or a shape such as 32x32, found {count:?}")
    })?;
    Ok(Argument::Out {
        element: name.parse()?,
        shape,
        to: path(file)?,
    })
}

/// Names may hold commas, as long as just one of them follows `.npy`.
fn input_and_output(text: &str) -> Result<Argument, String> {
    let mut commas: Vec<_> = text.match_indices(',').map(|(at, _)| at).collect();
    if commas.len() > 1 {
        commas.retain(|&at| text[..at].ends_with(".npy"));
    }
    match commas[..] {
        [at] => Ok(Argument::InOut {
            from: path(&text[..at])?,
            to: path(&text[at + 1..])?,
        }),
        _ => Err(
            "expected two files with a comma between them, such as inout:y.npy,result.npy".into(),
        ),
    }
}

fn hex(digits: &str) -> Option<Vec<u8>> {
    let digits: Vec<_> = digits
        .chars()
        .map(|digit| digit.to_digit(16))
        .collect::<Option<_>>()?;
    let is_whole = !digits.is_empty() && digits.len().is_multiple_of(2);
    is_whole.then(|| {
        digits
            .chunks(2)
            .map(|pair| (pair[0] << 4 | pair[1]) as u8)
            .collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_names_keep_their_colons_and_commas() {
        assert_eq!(
            "in:C:/a b.npy".parse(),
            Ok(Argument::In("C:/a b.npy".into()))
        );
        let output = Argument::Out {
            element: "u8".parse().unwrap(),
            shape: vec![2, 3],
            to: "a:b".into(),
        };
        assert_eq!("out:u8:2x3:a:b".parse(), Ok(output));
        assert_eq!(
            "inout:a,b.npy,c,d.npy".parse(),
            Ok(Argument::InOut {
                from: "a,b.npy".into(),
                to: "c,d.npy".into()
            })
        );
    }

    #[test]
    fn bytes_are_in_memory_order() {
        assert_eq!(
            "bytes:0000803F".parse(),
            Ok(Argument::Bytes(1f32.to_le_bytes().into()))
        );
    }

    #[test]
    fn refuses_malformed_arguments() {
        for text in [
            "",
            "7",
            "x.npy",
            "in:",
            "out:f32:y.npy",
            "out:f32:-1:y",
            "inout:y.npy",
            "inout:a,b,c",
            "local:4k",
            "bytes:",
            "bytes:123",
            "bytes:éé",
            "float:1",
        ] {
            assert!(text.parse::<Argument>().is_err(), "{text}");
        }
    }
}
