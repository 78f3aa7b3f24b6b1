//! Name expressions on AMD, the same with every compiler.
//!
//! Each expression initialises a pointer in the source. The relocation of that pointer in the
//! code object then names the symbol.

use anyroc_code_object::CodeObject;

fn pointer_name(expression: &str) -> String {
    format!(
        "__anyroc_name_{}",
        &blake3::hash(expression.as_bytes()).to_hex()[..16]
    )
}

pub(crate) fn declarations(expressions: &[String]) -> String {
    let unique: std::collections::BTreeSet<_> = expressions.iter().collect();
    let declare = |expression: &String| {
        format!(
            "#line 1 \"<name expression>\"\n\
             extern \"C\" {{ __device__ __attribute__((used, weak)) const void *{} = (const void *)({expression}); }}\n",
            pointer_name(expression)
        )
    };
    unique.into_iter().map(declare).collect()
}

pub(crate) fn lower(object: &CodeObject, expression: &str) -> Option<String> {
    let pointer = object.symbol(&pointer_name(expression))?.address();
    let relocations = object.relocations().ok()?;
    let address = relocations
        .iter()
        .find(|relocation| relocation.address() == pointer)?
        .value(0);
    let symbol = object
        .symbols()
        .iter()
        .find(|symbol| symbol.address() == address && symbol.size() > 0)?;
    Some(symbol.name().into())
}
