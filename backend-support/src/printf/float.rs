//! C's `%f`, `%e`, `%g` and `%a`, without the sign and the padding.

/// `magnitude` is finite and not negative, and `conversion` is in lower case.
pub(super) fn digits(
    magnitude: f64,
    conversion: u8,
    precision: Option<usize>,
    alternate: bool,
) -> String {
    let places = precision.unwrap_or(6);
    let (mut number, exponent) = match conversion {
        b'f' => (format!("{magnitude:.places$}"), String::new()),
        b'e' => with_exponent(magnitude, places),
        b'a' => hexadecimal(magnitude, precision),
        _ => shortest(magnitude, places.max(1), alternate),
    };
    if alternate && !number.contains('.') {
        number.push('.');
    }
    number + &exponent
}

fn with_exponent(magnitude: f64, places: usize) -> (String, String) {
    let text = format!("{magnitude:.places$e}");
    let (number, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let exponent: i32 = exponent.parse().unwrap_or(0);
    (number.to_owned(), format!("e{exponent:+03}"))
}

fn shortest(magnitude: f64, significant: usize, keep_zeros: bool) -> (String, String) {
    let (mut number, mut exponent) = with_exponent(magnitude, significant - 1);
    let power: isize = exponent[1..].parse().unwrap_or(0);
    if (-4..significant as isize).contains(&power) {
        let places = (significant as isize - 1 - power) as usize;
        (number, exponent) = (format!("{magnitude:.places$}"), String::new());
    }
    if !keep_zeros && number.contains('.') {
        number.truncate(number.trim_end_matches('0').trim_end_matches('.').len());
    }
    (number, exponent)
}

fn hexadecimal(magnitude: f64, precision: Option<usize>) -> (String, String) {
    const PLACES: usize = 13;
    let (biased, fraction) = (
        magnitude.to_bits() >> 52,
        magnitude.to_bits() & ((1 << 52) - 1),
    );
    let (mut significand, exponent) = match biased {
        0 => (fraction, if fraction == 0 { 0 } else { -1022 }),
        _ => (fraction | 1 << 52, biased as i64 - 1023),
    };
    let places =
        precision.unwrap_or(PLACES - (significand.trailing_zeros() as usize / 4).min(PLACES));
    if places < PLACES {
        let unit = 1u64 << (4 * (PLACES - places));
        let odd = u64::from(significand & unit != 0);
        significand = (significand + unit / 2 - 1 + odd) & !(unit - 1);
    }
    let all = format!("{significand:014x}");
    let point = if places == 0 { "" } else { "." };
    (
        format!("{}{point}{:0<places$.places$}", &all[..1], &all[1..]),
        format!("p{exponent:+}"),
    )
}

/// The value of an IEEE 754 binary16.
pub(super) fn from_half(bits: u16) -> f64 {
    let fraction = f64::from(bits & 0x3ff);
    let magnitude = match i32::from(bits >> 10 & 0x1f) {
        0 => fraction * 2f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (fraction + 1024.0) * 2f64.powi(exponent - 25),
    };
    if bits >> 15 == 0 {
        magnitude
    } else {
        -magnitude
    }
}
