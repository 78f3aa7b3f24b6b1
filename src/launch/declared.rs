//! The types that a kernel declares for its parameters.
//!
//! They come from the metadata, or else from the mangled name, or else from the source's text.
//! A type that none of them gives for certain stays unknown, and its arguments are not refused.

use anyroc_code_object::demangle;
use anyroc_compiler::Parameter;
use anyroc_core::{Param, ParamKind};

use crate::memory::ElementType;

/// A number type, a vector of one, or a pointer to either.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DeclaredType {
    pub element: ElementType,
    pub is_pointer: bool,
}

/// The declared type of each of `params`. Names and type names that the metadata lacks are filled in.
pub(super) fn declared_types(
    symbol: &str,
    params: &mut [Param],
    in_source: Option<&[Parameter]>,
) -> Vec<Option<DeclaredType>> {
    for name in params.iter_mut().filter_map(|param| param.name.as_mut()) {
        // clang adds `.coerce` to the name of a parameter whose type the ABI changes.
        name.truncate(name.find('.').unwrap_or(name.len()));
    }
    // The demangler misprints the expansion of a parameter pack: `T*...` comes out as `float, int*`.
    let has_pack = symbol.contains("Dp") && symbol.contains('J');
    let in_symbol = demangle(symbol)
        .filter(|_| !has_pack)
        .and_then(|text| parameters_of(&text));
    let fallback = in_symbol
        .as_deref()
        .or(in_source)
        .filter(|list| describes(list, params));
    let declared = |(index, param): (usize, &mut Param)| {
        let other = fallback.map(|list| &list[index]);
        let other_type = other.and_then(|other| other.type_name.as_ref());
        let declared = [param.type_name.as_ref(), other_type]
            .into_iter()
            .flatten()
            .find_map(|name| DeclaredType::parse(name).filter(|found| found.suits(param)));
        param.name = param.name.take().or_else(|| other?.name.clone());
        param.type_name = param.type_name.take().or_else(|| other_type.cloned());
        declared
    };
    params.iter_mut().enumerate().map(declared).collect()
}

/// Whether `list` agrees with all that the metadata says of the parameters' count and names.
fn describes(list: &[Parameter], params: &[Param]) -> bool {
    let has_same_name = |(ours, theirs): (&Parameter, &Param)| match (&ours.name, &theirs.name) {
        // PoCL puts a prefix on a name that is also a built-in function's.
        (Some(ours), Some(theirs)) => theirs.ends_with(ours),
        _ => true,
    };
    list.len() == params.len() && list.iter().zip(params).all(has_same_name)
}

/// The parameters of a demangled name such as `void ns::k<float>(float*, int)`.
fn parameters_of(demangled: &str) -> Option<Vec<Parameter>> {
    let text = demangled.strip_suffix(')')?;
    let (mut parameters, mut end, mut depth) = (Vec::new(), text.len(), 0u32);
    for (index, letter) in text.char_indices().rev() {
        match letter {
            ',' | '(' if depth == 0 => {
                let type_name = Some(text[index + 1..end].trim().to_owned());
                parameters.push(Parameter {
                    name: None,
                    type_name,
                });
                end = index;
                if letter == '(' {
                    parameters.reverse();
                    return Some(parameters);
                }
            }
            ')' | '>' | '}' => depth += 1,
            '(' | '<' | '{' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

impl DeclaredType {
    /// Reads a type as OpenCL C, C++ or a demangler spells it.
    fn parse(name: &str) -> Option<Self> {
        let pointers = name.matches(['*', '&']).count();
        let pointee = name.split(['*', '&']).next()?;
        let element = match pointers {
            _ if name.contains('(') => return None,
            // A `*` can also be inside a template's arguments.
            _ if name.contains('<') && !pointee.contains('>') => return None,
            0 | 1 => element_named(pointee)?,
            _ => ElementType::U64,
        };
        let is_pointer = pointers > 0;
        match element {
            // C and OpenCL C pass memory of any type as a pointer to bytes.
            ElementType::I8 | ElementType::U8 if is_pointer => None,
            element => Some(Self {
                element,
                is_pointer,
            }),
        }
    }

    /// A type that contradicts the kind or the size in the metadata is not believed.
    fn suits(self, param: &Param) -> bool {
        let has_room = |size: u32| {
            if self.is_pointer {
                size == 8
            } else {
                size.is_multiple_of(self.element.size())
            }
        };
        match param.kind {
            ParamKind::Buffer => self.is_pointer,
            ParamKind::Value => !self.is_pointer && param.size.is_none_or(has_room),
            ParamKind::Untyped => param.size.is_none_or(has_room),
            _ => false,
        }
    }
}

/// The number type of a scalar or vector type, which may carry qualifiers.
fn element_named(name: &str) -> Option<ElementType> {
    use ElementType::*;
    if let Some((_, arguments)) = name
        .split_once("HIP_vector_type<")
        .filter(|(before, _)| !before.contains('<'))
    {
        return element_named(arguments.split(',').next()?);
    }
    let is_qualifier = |word: &&str| {
        matches!(
            *word,
            "const" | "volatile" | "restrict" | "__global" | "__constant" | "struct"
        )
    };
    let mut words: Vec<_> = name
        .split_whitespace()
        .filter(|word| !is_qualifier(word))
        .collect();
    words.sort_unstable();
    Some(match words[..] {
        [word] => return scalar_named(word).or_else(|| vector_named(word)),
        ["char", "signed"] => I8,
        ["char", "unsigned"] => U8,
        ["int", "short"] | ["short", "signed"] | ["int", "short", "signed"] => I16,
        ["short", "unsigned"] | ["int", "short", "unsigned"] => U16,
        ["int", "signed"] => I32,
        ["int", "unsigned"] => U32,
        ["long", "long"] | ["int", "long", "long"] | ["long", "long", "signed"] => I64,
        ["long", "long", "unsigned"] | ["int", "long", "long", "unsigned"] => U64,
        ["int", "long"] | ["long", "signed"] | ["int", "long", "signed"] => {
            return scalar_named("long");
        }
        ["long", "unsigned"] | ["int", "long", "unsigned"] if !cfg!(windows) => U64,
        _ => return None,
    })
}

fn vector_named(word: &str) -> Option<ElementType> {
    ["16", "1", "2", "3", "4", "8"]
        .into_iter()
        .find_map(|width| scalar_named(word.strip_suffix(width)?))
}

fn scalar_named(word: &str) -> Option<ElementType> {
    use ElementType::*;
    let word = word.strip_prefix("std::").unwrap_or(word);
    Some(match word.strip_prefix("atomic_").unwrap_or(word) {
        "char" | "int8_t" => I8,
        "uchar" | "uint8_t" | "bool" => U8,
        "short" | "int16_t" => I16,
        "ushort" | "uint16_t" => U16,
        "int" | "signed" | "int32_t" => I32,
        "uint" | "unsigned" | "uint32_t" => U32,
        // On Windows it has 32 bits in C++ and 64 in OpenCL C.
        "long" if !cfg!(windows) => I64,
        "longlong" | "int64_t" | "ptrdiff_t" | "intptr_t" => I64,
        "ulong" | "ulonglong" | "uint64_t" | "size_t" | "uintptr_t" => U64,
        "half" | "__half" | "_Float16" | "__fp16" => F16,
        "bfloat16" | "__bf16" | "bfloat16_t" | "hip_bfloat16" | "__hip_bfloat16"
        | "nv_bfloat16" | "__nv_bfloat16" => Bf16,
        "float" => F32,
        "double" => F64,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use ElementType::*;

    #[test]
    fn each_compiler_s_spelling_is_read() {
        for (name, element, is_pointer) in [
            ("float*", F32, true),
            ("float const volatile* restrict", F32, true),
            ("float16", F32, false),
            ("uint8*", U32, true),
            ("uint8_t", U8, false),
            ("unsigned long long const*", U64, true),
            ("HIP_vector_type<unsigned int, 4u> const*", U32, true),
            ("__half2*", F16, true),
            ("__nv_bfloat162", Bf16, false),
            ("atomic_int*", I32, true),
            ("float**", U64, true),
        ] {
            assert_eq!(
                DeclaredType::parse(name),
                Some(DeclaredType {
                    element,
                    is_pointer
                }),
                "{name}"
            );
        }
    }

    #[test]
    fn other_types_tell_nothing() {
        for name in [
            "",
            "void*",
            "char*",
            "uchar4*",
            "real*",
            "float32",
            "long double*",
            "ns::float4*",
            "Span<float*>",
            "Span<float**>",
            "Pair<HIP_vector_type<float, 2u>, int>*",
            "float (*)(int*)",
            "_Complex float*",
        ] {
            assert_eq!(DeclaredType::parse(name), None, "{name}");
        }
    }

    #[test]
    fn a_mangled_name_gives_the_types_unless_the_count_differs() {
        let types = |symbol, count| {
            let mut params = vec![Param::new(ParamKind::Untyped); count];
            let found = declared_types(symbol, &mut params, None);
            found
                .into_iter()
                .map(|found| Some(found?.element))
                .collect::<Vec<_>>()
        };
        // void maths::scale<double>(double*, Pair<int, float>, double)
        let symbol = "_ZN5maths5scaleIdEEvPT_4PairIifES1_";
        assert_eq!(types(symbol, 3), [Some(F64), None, Some(F64)]);
        assert_eq!(types("_Z1kIJfiEEvDpPT_", 2), [None, None]);
        assert_eq!(types(symbol, 2), [None, None]);
        assert_eq!(types("_Z1kPDF16_PDh", 2), [Some(F16), Some(F16)]);
    }
}
