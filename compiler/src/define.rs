//! Rust values as the text of a macro.

use std::borrow::Cow;

/// The value of a macro, for `Source::define`.
///
/// | Type | Becomes |
/// |---|---|
/// | `&str`, `String` | Source text, as it is: `"float"`, `"(N + 1)"` |
/// | Any integer | Its digits: `16`, `-3` |
/// | `f32`, `f64` | A constant of that type and exactly that value: `2.0f`, `2.0` |
/// | `bool` | `1` or `0` |
///
/// Only anyroc implements it.
pub trait DefineValue: Sealed {}

pub trait Sealed {
    #[doc(hidden)]
    fn source_text(&self) -> String;
}

macro_rules! define_values {
    ($($($type:ty),+ => |$value:ident| $text:expr;)*) => {$($(
        impl DefineValue for $type {}

        impl Sealed for $type {
            fn source_text(&self) -> String {
                let $value = self;
                $text
            }
        }
    )+)*};
}

define_values! {
    str, String, Cow<'_, str> => |text| text.to_string();
    i8, i16, i32, i64, isize, u8, u16, u32, u64, usize => |number| integer(*number as i128);
    f32 => |number| float(format!("{number:?}"), "f");
    f64 => |number| float(format!("{number:?}"), "");
    bool => |flag| u8::from(*flag).to_string();
}

impl<T: DefineValue + ?Sized> DefineValue for &T {}

impl<T: Sealed + ?Sized> Sealed for &T {
    fn source_text(&self) -> String {
        T::source_text(self)
    }
}

/// Bare digits where C has them, so that `float##WIDTH` works.
fn integer(number: i128) -> String {
    match i64::try_from(number) {
        Ok(i64::MIN) => format!("({} - 1)", i64::MIN + 1),
        Ok(_) => number.to_string(),
        Err(_) => format!("{number}u"),
    }
}

/// `INFINITY` and `NAN` are not declared in every language.
fn float(digits: String, suffix: &str) -> String {
    let dividend = match digits.as_str() {
        "inf" => "1.0",
        "-inf" => "-1.0",
        "NaN" => "0.0",
        _ => return digits + suffix,
    };
    format!("({dividend}{suffix} / 0.0{suffix})")
}
