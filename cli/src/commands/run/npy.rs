//! NumPy's `.npy` files, versions 1 to 3, with the element types that kernels have.

use std::io::{self, Read, Write};

use anyhow::{Context, bail, ensure};

use super::element::Element;

const MAGIC: &[u8] = b"\x93NUMPY";
const HEADER_LIMIT: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub element: Element,
    pub shape: Vec<usize>,
}

impl Layout {
    pub fn size(&self) -> anyhow::Result<usize> {
        let size = self
            .shape
            .iter()
            .try_fold(self.element.size, |size, &extent| size.checked_mul(extent));
        size.with_context(|| format!("the shape {:?} is too large", self.shape))
    }
}

/// Gives the elements little-endian and in C order, however the file has them. Refuses more than
/// `limit` bytes of them before reading any.
pub fn read(mut file: impl Read, limit: u64) -> anyhow::Result<(Layout, Vec<u8>)> {
    let header = read_header(&mut file)?;
    let (element, big_endian) = element(field(&header, "descr")?)?;
    let layout = Layout {
        element,
        shape: shape(field(&header, "shape")?).context("its header has a malformed shape")?,
    };
    let size = layout.size()?;
    ensure!(
        size as u64 <= limit,
        "its header promises {size} bytes, and the device's largest buffer has {limit}"
    );
    let mut data = Vec::new();
    data.try_reserve_exact(size + 1)
        .with_context(|| format!("there is no memory for its {size} bytes"))?;
    let found = file.take(size as u64 + 1).read_to_end(&mut data)?;
    ensure!(
        found >= size,
        "it is cut short: the shape {:?} of {element} takes {size} bytes, and {found} are there",
        layout.shape
    );
    ensure!(
        found == size,
        "more data follows its array; save each array to a file of its own"
    );
    if big_endian {
        data.chunks_exact_mut(element.size)
            .for_each(<[u8]>::reverse);
    }
    match field(&header, "fortran_order")? {
        text if text.starts_with("True") => data = to_c_order(&data, &layout),
        text => ensure!(
            text.starts_with("False"),
            "its header has a malformed fortran_order"
        ),
    }
    Ok((layout, data))
}

fn read_header(file: &mut impl Read) -> anyhow::Result<String> {
    let mut start = Vec::new();
    file.take(8).read_to_end(&mut start)?;
    let mut length = [0; 4];
    let length_size = match start.strip_prefix(MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        Some([major, minor]) => {
            bail!("it is .npy version {major}.{minor}; versions 1 to 3 are known")
        }
        _ if start.starts_with(b"PK") => {
            bail!("it is a .npz archive; unzip it, or save one array with numpy.save")
        }
        _ => bail!("it is not a .npy file; write one with numpy.save"),
    };
    let cut_short = "it is cut short in its header";
    file.read_exact(&mut length[..length_size])
        .context(cut_short)?;
    let length = u32::from_le_bytes(length) as usize;
    ensure!(
        length <= HEADER_LIMIT,
        "its header has {length} bytes, over the limit of {HEADER_LIMIT}"
    );
    let mut header = vec![0; length];
    file.read_exact(&mut header).context(cut_short)?;
    Ok(String::from_utf8_lossy(&header).replace('"', "'"))
}

/// The header from the start of this key's value on.
fn field<'a>(header: &'a str, key: &str) -> anyhow::Result<&'a str> {
    let after_key = header
        .split_once(&format!("'{key}'"))
        .map(|(_, rest)| rest.trim_start());
    let value = after_key
        .and_then(|rest| rest.strip_prefix(':'))
        .map(str::trim_start);
    value.with_context(|| format!("its header has no {key}"))
}

fn element(value: &str) -> anyhow::Result<(Element, bool)> {
    let Some((descr, _)) = value
        .strip_prefix('\'')
        .and_then(|rest| rest.split_once('\''))
    else {
        bail!("it holds records; save them as bytes, with .view(numpy.uint8)");
    };
    let known = || {
        let code = descr.trim_start_matches(['<', '>', '|', '=']);
        let (class, size) = if code == "b1" {
            ("u", "1")
        } else {
            code.split_at_checked(1)?
        };
        format!("{class}{}", u32::from(size.parse::<u8>().ok()?) * 8)
            .parse()
            .ok()
    };
    let element = known().with_context(|| {
        format!("its type is {descr:?}; expected booleans, integers or floats of up to 64 bits (convert it with .astype or .view)")
    })?;
    Ok((element, descr.starts_with('>')))
}

fn shape(value: &str) -> Option<Vec<usize>> {
    let (extents, _) = value.strip_prefix('(')?.split_once(')')?;
    // Python 2 wrote an L after long integers.
    extents
        .trim()
        .split_terminator(',')
        .map(|extent| extent.trim().trim_end_matches('L').parse().ok())
        .collect()
}

fn to_c_order(data: &[u8], layout: &Layout) -> Vec<u8> {
    let size = layout.element.size;
    let mut stride = size;
    let strides: Vec<_> = layout
        .shape
        .iter()
        .map(|extent| (stride, stride *= extent).0)
        .collect();
    let (mut index, mut offset) = (vec![0; strides.len()], 0);
    let mut ordered = Vec::with_capacity(data.len());
    while ordered.len() < data.len() {
        ordered.extend_from_slice(&data[offset..offset + size]);
        for axis in (0..index.len()).rev() {
            index[axis] += 1;
            offset += strides[axis];
            if index[axis] < layout.shape[axis] {
                break;
            }
            offset -= strides[axis] * std::mem::take(&mut index[axis]);
        }
    }
    ordered
}

pub fn write(mut file: impl Write, layout: &Layout, data: &[u8]) -> io::Result<()> {
    let Element { class, size } = layout.element;
    let order = if size == 1 { '|' } else { '<' };
    let extents: Vec<_> = layout.shape.iter().map(usize::to_string).collect();
    let shape = extents.join(", ") + if extents.len() == 1 { "," } else { "" };
    let header = format!(
        "{{'descr': '{order}{class}{size}', 'fortran_order': False, 'shape': ({shape}), }}"
    );
    // With the ten bytes before it and its newline, the header ends at a multiple of 64.
    let width = (header.len() + 11).next_multiple_of(64) - 11;
    let length =
        u16::try_from(width + 1).map_err(|_| io::Error::other("the shape has too many axes"))?;
    file.write_all(
        &[
            MAGIC,
            &[1, 0],
            &length.to_le_bytes(),
            format!("{header:width$}\n").as_bytes(),
        ]
        .concat(),
    )?;
    file.write_all(data)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let header =
            format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
        [
            MAGIC,
            &[2, 0],
            &(header.len() as u32).to_le_bytes(),
            header.as_bytes(),
            data,
        ]
        .concat()
    }

    #[test]
    fn reads_fortran_order_and_big_endian() {
        let data: Vec<u8> = (0..12).flat_map(|value| [1, value]).collect();
        let (layout, data) = read(&file("'>u2'", "True", "(2, 3, 2)", &data)[..], 100).unwrap();
        assert_eq!(layout.shape, [2, 3, 2]);
        assert_eq!(
            data,
            [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11]
                .map(|value| [value, 1])
                .concat()
        );
    }

    #[test]
    fn reads_what_it_writes() {
        for shape in [vec![], vec![0], vec![3], vec![2, 0, 4], vec![2, 3]] {
            let layout = Layout {
                element: "f16".parse().unwrap(),
                shape,
            };
            let data: Vec<u8> = (0..layout.size().unwrap() as u8).collect();
            let mut bytes = Vec::new();
            write(&mut bytes, &layout, &data).unwrap();
            assert_eq!((bytes.len() - data.len()) % 64, 0);
            assert_eq!(read(&bytes[..], 100).unwrap(), (layout, data));
        }
    }

    #[test]
    fn names_the_cause() {
        let whole = file("'<f4'", "False", "(2,)", &[0; 8]);
        for (bytes, cause) in [
            (b"1,2,3".to_vec(), "not a .npy"),
            (b"PK\x03\x04....".to_vec(), ".npz"),
            (file("'<c8'", "False", "(1,)", &[0; 8]), "<c8"),
            (file("'|O'", "False", "(1,)", &[]), "|O"),
            (file("[('x', '<f4')]", "False", "(1,)", &[0; 4]), "records"),
            (file("'<f4'", "False", "(-1,)", &[]), "shape"),
            (
                file("'<f4'", "False", "(4294967296, 4294967296)", &[]),
                "too large",
            ),
            (file("'<f4'", "False", "(1000,)", &[]), "largest buffer"),
            ([&whole[..], &whole].concat(), "more data"),
        ] {
            let message = read(&bytes[..], 100).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
        assert!((0..whole.len()).all(|length| read(&whole[..length], 100).is_err()));
    }
}
