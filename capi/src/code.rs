//! Sources with their options, and the other forms of a program.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use anyroc::{Code, Language, Math, Result, Source};

use self::anyroc_language::*;
use self::anyroc_math::*;
use crate::boundary::{
    Numbered, bytes, list, numbered, optional_text, path, read_struct, read_structs, refuse,
    text_bytes, texts,
};

/// The language of a source.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum anyroc_language {
    /// Portable for a text, and whatever its extension says for a file.
    ANYROC_LANGUAGE_DEFAULT,
    /// OpenCL C with the macros of "anyroc.h", such as KERNEL and GLOBAL. It runs on every device.
    ANYROC_LANGUAGE_PORTABLE,
    /// OpenCL C.
    ANYROC_LANGUAGE_OPENCL,
    /// HIP C++, which on NVIDIA is compiled as CUDA C++.
    ANYROC_LANGUAGE_HIP,
    /// AMDGPU assembly.
    ANYROC_LANGUAGE_ASSEMBLY,
    /// LLVM IR for AMDGPU.
    ANYROC_LANGUAGE_LLVM_IR,
}
numbered!(anyroc_language, ANYROC_LANGUAGE_LLVM_IR);

/// How much freedom the compiler has with floating-point arithmetic.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum anyroc_math {
    /// Division and square root are correctly rounded, but a product and a sum may be fused.
    ANYROC_MATH_STANDARD,
    /// Every operation is rounded by itself, which gives the same bits on every device.
    ANYROC_MATH_STRICT,
    /// The compiler may approximate, reorder, and assume that no value is infinite or NaN.
    ANYROC_MATH_FAST,
}
numbered!(anyroc_math, ANYROC_MATH_FAST);

/// How to compile a source. Any field may be left at 0 or NULL.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_compile_options {
    /// The size of this struct.
    pub struct_size: usize,
    /// The language of the source.
    pub language: MaybeUninit<anyroc_language>,
    /// The freedom of its arithmetic.
    pub math: MaybeUninit<anyroc_math>,
    /// The lanes of a wave, 32 or 64, in place of the device's own number.
    pub wave_size: usize,
    /// The file name that messages show.
    pub name: *const c_char,
    /// Macros, each as "NAME=VALUE", or as "NAME" for the value 1.
    pub defines: *const *const c_char,
    /// The length of `defines`.
    pub define_count: usize,
    /// Folders to search for includes.
    pub include_dirs: *const *const c_char,
    /// The length of `include_dirs`.
    pub include_dir_count: usize,
    /// The relative paths of headers that are held in memory. They are found ahead of the folders.
    pub header_names: *const *const c_char,
    /// The texts of those headers, in the same order.
    pub header_texts: *const *const c_char,
    /// The length of `header_names`, and of `header_texts`.
    pub header_count: usize,
    /// Further arguments for the compiler, each of them one argument.
    pub flags: *const *const c_char,
    /// The length of `flags`.
    pub flag_count: usize,
    /// C++ kernels and variables to instantiate, such as `scale<float>`. The same text then finds them.
    pub name_expressions: *const *const c_char,
    /// The length of `name_expressions`.
    pub name_expression_count: usize,
}

/// One form of a program. Set exactly one of `source`, `path` and `binary`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_code {
    /// The size of this struct.
    pub struct_size: usize,
    /// The text of a source.
    pub source: *const c_char,
    /// A file, as anyroc_device_load_file takes it.
    pub path: *const c_char,
    /// A binary, as anyroc_device_load takes it.
    pub binary: *const c_void,
    /// The bytes in `binary`.
    pub binary_size: usize,
    /// How to compile `source` or the source at `path`, or NULL.
    pub options: *const anyroc_compile_options,
}

impl anyroc_compile_options {
    unsafe fn language(&self) -> Result<Option<Language>> {
        Ok(match Numbered::check(self.language, "language")? {
            ANYROC_LANGUAGE_DEFAULT => None,
            ANYROC_LANGUAGE_PORTABLE => Some(Language::Portable),
            ANYROC_LANGUAGE_OPENCL => Some(Language::OpenCl),
            ANYROC_LANGUAGE_HIP => Some(Language::Hip),
            ANYROC_LANGUAGE_ASSEMBLY => Some(Language::Assembly),
            ANYROC_LANGUAGE_LLVM_IR => Some(Language::LlvmIr),
        })
    }

    unsafe fn apply(&self, mut source: Source) -> Result<Source> {
        source = source.math(match Numbered::check(self.math, "math")? {
            ANYROC_MATH_STANDARD => Math::Standard,
            ANYROC_MATH_STRICT => Math::Strict,
            ANYROC_MATH_FAST => Math::Fast,
        });
        if self.wave_size != 0 {
            source = source.wave_size(self.wave_size.try_into().unwrap_or(u32::MAX));
        }
        if let Some(name) = optional_text(self.name, "name")? {
            source = source.named(name);
        }
        for define in texts(self.defines, self.define_count, "defines")? {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            source = source.define(name, value);
        }
        for &folder in list(self.include_dirs, self.include_dir_count, "include_dirs")? {
            source = source.include_dir(path(folder, "include_dirs")?);
        }
        let names = texts(self.header_names, self.header_count, "header_names")?;
        let contents = list(self.header_texts, self.header_count, "header_texts")?;
        for (name, &text) in names.into_iter().zip(contents) {
            // As in a source, a comment can be in any encoding.
            let text = String::from_utf8_lossy(text_bytes(text, "header_texts")?);
            source = source.header(name, text);
        }
        let flags = texts(self.flags, self.flag_count, "flags")?;
        let (expressions, count) = (self.name_expressions, self.name_expression_count);
        let expressions = texts(expressions, count, "name_expressions")?;
        source = flags.into_iter().fold(source, Source::option);
        Ok((expressions.into_iter()).fold(source, Source::name_expression))
    }
}

pub(crate) unsafe fn source_of(
    text: *const c_char,
    options: *const anyroc_compile_options,
) -> Result<Source> {
    let text = text_bytes(text, "source")?;
    if options.is_null() {
        return Ok(Source::new(Language::Portable, text));
    }
    let options = read_struct(options, "options")?;
    let language = options.language()?.unwrap_or(Language::Portable);
    options.apply(Source::new(language, text))
}

impl anyroc_code {
    pub(crate) unsafe fn to_code<'a>(self) -> Result<Code<'a>> {
        let given = [self.source, self.path, self.binary.cast()].map(|form| !form.is_null());
        match (given, self.options.is_null()) {
            ([true, false, false], _) => source_of(self.source, self.options).map(Code::source),
            ([false, true, false], true) => path(self.path, "path").map(Code::file),
            ([false, true, false], false) => self.source_file().map(Code::source),
            ([false, false, true], true) => {
                bytes(self.binary, self.binary_size, "binary").map(Code::bytes)
            }
            ([false, false, true], false) => Err(refuse(
                "a `binary` is not compiled, so it takes no `options`",
            )),
            _ => Err(refuse(format!(
                "expected an anyroc_code to have one of `source`, `path` and `binary`, but it has {}",
                given.into_iter().filter(|&is_given| is_given).count()
            ))),
        }
    }

    unsafe fn source_file(self) -> Result<Source> {
        let options = read_struct(self.options, "options")?;
        let source = Source::from_file(path(self.path, "path")?)?;
        match options.language()? {
            Some(stated) if stated != source.language() => Err(refuse(format!(
                "`language` says {stated}, but the file {:?} is {}; leave it at 0, or pass the file's text",
                source.name(),
                source.language()
            ))),
            _ => options.apply(source),
        }
    }
}

pub(crate) unsafe fn codes_of<'a>(
    alternatives: *const anyroc_code,
    count: usize,
) -> Result<Vec<Code<'a>>> {
    let given = read_structs(alternatives, count, "alternatives")?;
    given.into_iter().map(|code| code.to_code()).collect()
}
