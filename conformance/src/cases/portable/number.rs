//! The portable language's scalar types, as the host computes with them.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Type {
    pub(super) name: &'static str,
    pub(super) bits: u32,
    class: Class,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Class {
    Signed,
    Unsigned,
    Float,
}

const fn new(name: &'static str, bits: u32, class: Class) -> Type {
    Type { name, bits, class }
}

pub(super) const INT: Type = new("int", 32, Class::Signed);
pub(super) const UINT: Type = new("uint", 32, Class::Unsigned);
pub(super) const USHORT: Type = new("ushort", 16, Class::Unsigned);
pub(super) const FLOAT: Type = new("float", 32, Class::Float);
pub(super) const DOUBLE: Type = new("double", 64, Class::Float);
pub(super) const TYPES: [Type; 10] = [
    new("char", 8, Class::Signed),
    new("uchar", 8, Class::Unsigned),
    new("short", 16, Class::Signed),
    USHORT,
    INT,
    UINT,
    new("long", 64, Class::Signed),
    new("ulong", 64, Class::Unsigned),
    FLOAT,
    DOUBLE,
];

/// How many edge values each type has.
pub(super) const EDGES: usize = 40;

impl Type {
    pub(super) fn is_float(self) -> bool {
        self.class == Class::Float
    }

    pub(super) fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    pub(super) fn integer(bits: u32, is_signed: bool) -> Self {
        TYPES[2 * (bits / 8).ilog2() as usize + usize::from(!is_signed)]
    }

    pub(super) fn least(self) -> i128 {
        -(i128::from(self.is_signed()) << (self.bits - 1))
    }

    pub(super) fn greatest(self) -> i128 {
        self.least() + (1 << self.bits) - 1
    }

    /// The integer of this type that has the low bits of `value`.
    pub(super) fn wrap(self, value: i128) -> i128 {
        value.wrapping_sub(self.least()).rem_euclid(1 << self.bits) + self.least()
    }

    pub(super) fn saturate(self, value: i128) -> i128 {
        value.clamp(self.least(), self.greatest())
    }

    pub(super) fn float(self, bits: u64) -> f64 {
        match self {
            FLOAT => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the float of this type that is nearest to `value`.
    pub(super) fn float_bits(self, value: f64) -> u64 {
        match self {
            FLOAT => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The distance between the floats of this type near `value`.
    pub(super) fn ulp(self, value: f64) -> f64 {
        let (digits, least) = if self == FLOAT {
            (23, -126)
        } else {
            (52, -1022)
        };
        libm::scalbn(1.0, libm::ilogb(value).clamp(least, 1 - least) - digits)
    }

    /// The bits of the values at which its functions and conversions are likeliest to go wrong.
    pub(super) fn edges(self) -> [u64; EDGES] {
        if self.is_float() {
            let two = |power| libm::scalbn(1.0, power);
            let (tiny, normal, huge) = match self {
                FLOAT => (two(-149), two(-126), f32::MAX.into()),
                _ => (f64::from_bits(1), f64::MIN_POSITIVE, f64::MAX),
            };
            #[rustfmt::skip]
            let values = [
                0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.1, -0.75, 3.0, 287.0, 41.0, 20.25, -7.3,
                tiny, -normal, huge, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 0.5 - self.ulp(0.25),
                127.5, -128.5, 255.5, 32767.5, 65520.0, -65519.0, two(-25), -1.5 * two(-24),
                1.0 + two(-11), 1.0 + two(-11) + two(-40), 1.0 + 3.0 * two(-8), -1.0 - two(-24) - two(-50),
                two(31), two(32), -two(63), two(64), 1e-40,
            ];
            return values.map(|value| self.float_bits(value));
        }
        let (bits, least, greatest) = (i128::from(self.bits), self.least(), self.greatest());
        #[rustfmt::skip]
        let values = [
            0, 1, 2, 3, -1, -2, -3, 7, bits - 1, bits, bits + 1, least, least + 1, greatest, greatest - 1,
            greatest / 2, greatest / 2 + 1, 1 << (bits / 2), 127, 128, -128, -129, 255, 256, 32767, -32769,
            65535, (1 << 23) - 1, -(1 << 23), (1 << 24) + 1, -(1 << 24) - 3, (1 << 31) - 1, 1 << 31,
            (1 << 32) + 1, (1 << 53) + 1, -(1 << 53) - 3, (1 << 60) + (1 << 36) + 1,
            0x5555_5555_5555_5555, 0x0123_4567_89ab_cdef, 0x7edc_ba98_f654_b291,
        ];
        values.map(|value| self.wrap(value) as u64)
    }
}
