//! Writes random OpenCL C functions whose results the language fixes bit for bit.

use std::fmt::Write;

use crate::tools::Random;

/// Slots of 32 bytes that each work-item reads, and writes.
pub const INPUTS: usize = 16;
pub const OUTPUTS: usize = 64;

const INTEGERS: [(&str, u32); 8] = [
    ("char", 8),
    ("uchar", 8),
    ("short", 16),
    ("ushort", 16),
    ("int", 32),
    ("uint", 32),
    ("long", 64),
    ("ulong", 64),
];
const FLOATS: [(&str, u32); 3] = [("half", 16), ("float", 32), ("double", 64)];

/// `A`, `B` and `C` stand for values of the result's type `T`; `K` for a constant of that type, `S`
/// for a shift, and `W` for the width in bits.
const INTEGER_FORMS: &[&str] = &[
    "A + B",
    "A - B",
    "K - A",
    "A * B",
    "A * K",
    "A * B + C",
    "A + B + C",
    "A & B",
    "A | B",
    "A ^ B",
    "~A",
    "-A",
    "A & ~B",
    "~(A ^ B)",
    "(A & B) | (C & ~B)",
    "(A & K) | B",
    "(A ^ B) + C",
    "A << B",
    "A >> B",
    "A << S",
    "A >> S",
    "(A << S) + B",
    "(A + B) << S",
    "(A << S) | B",
    "(A >> S) & K",
    "(T)(A << S) >> S",
    "(A << S) | (B >> S)",
    "(A & (T)0xff00ff00) | (B & (T)0xff00ff)",
    "(A >> (T)(W / 2)) + (B & (T)255)",
    "(A & (T)0xffffff) * (B & (T)0xffffff)",
    "(A >> (T)8) * (B >> (T)8) + C",
    "A / (B >> (T)1 & (T)~1 | (T)2)",
    "A % (B & (T)~1 | (T)2)",
    "A / (T)7",
    "A % (T)10",
    "A < B ? C : A",
    "A == K ? B : C",
    "A >= B ? K : C",
    "(A != B ? (T)1 : (T)0) + C",
    "B - (A <= K ? (T)1 : (T)0)",
    "__builtin_elementwise_min(A, B)",
    "__builtin_elementwise_max(A, __builtin_elementwise_max(B, C))",
    "__builtin_elementwise_min(__builtin_elementwise_max(A, (T)3), (T)100)",
    "A > B ? (T)(A - B) : (T)(B - A)",
];
/// OpenCL promotes narrow scalars before these builtins in some versions of clang, and not in others.
const SATURATING_FORMS: &[&str] = &[
    "__builtin_elementwise_add_sat(A, B)",
    "__builtin_elementwise_sub_sat(A, B)",
];
const SCALAR_FORMS: &[&str] = &[
    "__builtin_popcountl(A)",
    "__builtin_popcount(A) + B",
    "(uint)A ? __builtin_clz(A) : -1",
    "A ? __builtin_ctzl(A) : 64",
    "__builtin_bitreverse32(A)",
    "__builtin_bitreverse64(A)",
    "__builtin_bswap32(A)",
    "__builtin_bswap64(A)",
    "__builtin_bswap16(A)",
    "__builtin_rotateright32(A, B)",
    "__builtin_rotateleft64(A, B)",
    "(long)(int)A * (int)B + C",
    "(long)(int)A * (int)B >> 32",
    "(ulong)((uint)A ^ 0x55555555) * (uint)B >> 32",
    "(unsigned __int128)(ulong)A * (ulong)B >> 64",
    "collatz(A, B)",
    "lookup(A, B, C)",
    "lookup_bytes(A, B)",
    "choose(A, B, C)",
];
const FLOAT_FORMS: &[&str] = &[
    "A + B",
    "A - B",
    "A * B",
    "A * K",
    "K - A",
    "-A * B",
    "A * B + C",
    "A * K + B",
    "A < B ? C : -A",
    "A >= K ? B : C",
    "!(A > B) ? C : K",
    "A != B ? A : C",
    "A == A ? B : C",
    "__builtin_elementwise_abs(A) - B",
    "-__builtin_elementwise_abs(A) * B",
    "__builtin_elementwise_floor(A)",
    "__builtin_elementwise_ceil(A)",
    "__builtin_elementwise_trunc(A)",
    "__builtin_elementwise_min(A + (T)0, B + (T)0)",
    "__builtin_elementwise_max(A + (T)0, __builtin_elementwise_max(B + (T)0, C + (T)0))",
    "A == A ? __builtin_elementwise_min(__builtin_elementwise_max(A + (T)0, (T)0), (T)1) : B",
];
const SCALAR_FLOAT_FORMS: &[&str] = &[
    "__builtin_fmaf(A, B, C)",
    "__builtin_fmaf(A, -B, K)",
    "__builtin_fma(A, B, -C)",
    "(float)A / (float)B",
    "(double)A / (double)B",
    "__builtin_rintf(A)",
    "__builtin_rint(A)",
    "B == B ? __builtin_copysign(A, B) : C",
    "__builtin_isinf(A) ? B : C",
    "__builtin_isnormal(A) ? B : C",
];

/// Calls, loops that diverge, and arrays that live in scratch memory or indexed registers.
pub const PRELUDE: &str = include_str!("../kernels/prelude.cl");

#[derive(Clone, Copy, PartialEq)]
struct Type {
    element: &'static str,
    bits: u32,
    width: usize,
}

impl Type {
    fn name(self) -> String {
        if self.width == 1 {
            self.element.into()
        } else {
            format!("{}{}", self.element, self.width)
        }
    }

    fn is_float(self) -> bool {
        FLOATS.iter().any(|(name, _)| *name == self.element)
    }
}

struct Generator {
    random: Random,
    text: String,
    /// The type of each variable, and whether it is the same in every work-item.
    variables: Vec<(Type, bool)>,
}

/// The body of a function of `in`, `shared` (the same for all work-items) and `out`.
pub fn function_body(seed: u64) -> String {
    let mut generator = Generator {
        random: Random(seed),
        text: String::new(),
        variables: Vec::new(),
    };
    for slot in 0..OUTPUTS {
        let (ty, uniform) = (generator.any_type(), generator.random.below(4) == 0);
        let value = generator.value(ty, uniform, 2);
        let name = ty.name();
        // Which NaN an operation gives is not fixed.
        let result = if ty.is_float() {
            format!("{value} == {value} ? {value} : ({name})77")
        } else {
            value
        };
        writeln!(
            generator.text,
            "    *(global {name} *)(out + {slot}) = {result};"
        )
        .unwrap();
    }
    generator.text
}

impl Generator {
    fn any_type(&mut self) -> Type {
        let (element, bits) = if self.random.below(5) < 2 {
            self.random.pick(&FLOATS)
        } else {
            self.random.pick(&INTEGERS)
        };
        Type {
            element,
            bits,
            width: self.random.pick(&[1, 1, 1, 2, 2, 4]),
        }
    }

    /// The name of an old or a new variable.
    fn value(&mut self, ty: Type, uniform: bool, depth: u32) -> String {
        let uniform = uniform || self.random.below(8) == 0;
        let known: Vec<_> = (0..self.variables.len())
            .filter(|index| self.variables[*index] == (ty, uniform))
            .collect();
        if depth < 2 && !known.is_empty() && self.random.below(3) == 0 {
            return format!("v{}", self.random.pick(&known));
        }
        let expression = match self.random.below(5) {
            _ if depth == 0 => self.load(ty, uniform),
            0 => self.conversion(ty, uniform, depth - 1),
            1 if ty.width > 1 => {
                let mask: Vec<_> = (0..ty.width)
                    .map(|_| self.random.below(2 * ty.width).to_string())
                    .collect();
                self.fill(
                    &format!("__builtin_shufflevector(A, B, {})", mask.join(", ")),
                    ty,
                    uniform,
                    depth - 1,
                )
            }
            choice => {
                let saturates = (ty.width > 1 || ty.bits >= 32) && self.random.below(4) == 0;
                let form = self.random.pick(match (ty.is_float(), choice) {
                    (true, 1) => SCALAR_FLOAT_FORMS,
                    (true, _) => FLOAT_FORMS,
                    (false, 1) => SCALAR_FORMS,
                    (false, 2) if saturates => SATURATING_FORMS,
                    (false, _) => INTEGER_FORMS,
                });
                self.fill(form, ty, uniform, depth - 1)
            }
        };
        self.variables.push((ty, uniform));
        let name = format!("v{}", self.variables.len() - 1);
        writeln!(self.text, "    {} {name} = {expression};", ty.name()).unwrap();
        name
    }

    fn load(&mut self, ty: Type, uniform: bool) -> String {
        let (from, slot) = (
            if uniform { "shared" } else { "in" },
            self.random.below(INPUTS),
        );
        let element = self.random.below(256 / ty.bits as usize / ty.width);
        format!(
            "((const global {} *)({from} + {slot}))[{element}]",
            ty.name()
        )
    }

    fn conversion(&mut self, to: Type, uniform: bool, depth: u32) -> String {
        let mut from = Type {
            width: to.width,
            ..self.any_type()
        };
        if to.element == "half" && from.bits == 64 {
            // Compilers differ on whether these round twice.
            from = Type {
                element: "float",
                bits: 32,
                ..from
            };
        }
        let mut value = self.value(from, uniform, depth);
        if from.is_float() && !to.is_float() {
            let (name, limit) = (
                from.name(),
                1u64 << (to.bits - 1).min(if from.bits == 16 { 15 } else { 62 }),
            );
            let lowest = if to.element.starts_with('u') {
                "0".into()
            } else {
                format!("-{limit}")
            };
            value = format!(
                "({value} > ({name})({lowest}) && {value} < ({name}){limit} ? {value} : ({name})5)"
            );
        }
        if to.width == 1 {
            value
        } else {
            format!("__builtin_convertvector({value}, {})", to.name())
        }
    }

    fn fill(&mut self, form: &str, ty: Type, uniform: bool, depth: u32) -> String {
        let mut text = form.to_owned();
        for letter in ['A', 'B', 'C']
            .into_iter()
            .filter(|letter| form.contains(*letter))
        {
            text = text.replace(letter, &self.value(ty, uniform, depth));
        }
        let constants: &[&str] = if ty.is_float() {
            &[
                "0.0",
                "0.5",
                "1.0",
                "-1.0",
                "2.0",
                "-4.0",
                "0.15915494309189532",
                "3.25",
                "-1000.5",
                "0.1",
            ]
        } else {
            &[
                "0",
                "1",
                "-1",
                "15",
                "64",
                "65",
                "-16",
                "-17",
                "255",
                "0xffff",
                "0x3c00",
                "0x3f800000",
                "0x80000000",
                "-100000",
                "0x123456789a",
            ]
        };
        let count = if self.random.below(2) == 0 {
            1
        } else {
            ty.width
        };
        let elements: Vec<_> = (0..count)
            .map(|_| format!("({}){}", ty.element, self.random.pick(constants)))
            .collect();
        text.replace('K', &format!("((T)({}))", elements.join(", ")))
            .replace('S', &format!("(T){}", self.random.below(ty.bits as usize)))
            .replace('W', &ty.bits.to_string())
            .replace('T', &ty.name())
    }
}
