//! Forms of IR that only some releases of LLVM print. `tests/planted/` runs the real compilers.

use super::module::Module;
use super::types::Types;
use crate::Source;

/// The descriptions of the marks that a function with this body gets.
fn marks(globals: &str, body: &[&str]) -> Vec<String> {
    let body = body.join("\n  ");
    let text =
        format!("{globals}\ndefine void @f(i64 %i) !dbg !1 {{\nentry:\n  {body}\n  ret void\n}}\n");
    let source = Source::opencl("int tile, größe, row2;");
    let marked = Module::read(&text, &source).marked();
    let descriptions = marked.split(".asciz \\22").skip(1);
    (descriptions.flat_map(|rest| rest.split('\\').next().map(String::from))).collect()
}

#[test]
fn types_have_llvms_sizes() {
    let mut types = Types::default();
    types.named.insert("%\"a, b\"", "{ i8, <3 x float>, i8 }");
    for (text, size) in [
        ("[2 x [3 x half]]", Some(12)),
        ("%\"a, b\" zeroinitializer", Some(48)),
        ("<{ i8, i64 }>", Some(9)),
        ("{ ptr addrspace(3), ptr }", Some(16)),
        ("i24", Some(4)),
        ("{}", Some(0)),
        ("[99999999999 x [99999999999 x i64]]", None),
        ("%opaque", None),
    ] {
        assert_eq!(types.read(text).map(|kind| kind.size()), size, "{text}");
    }
}

#[test]
fn a_constant_address_leads_to_its_variable() {
    let global = "@_ZZ1kPiE4tile = internal addrspace(3) global [4 x [2 x i32]] undef, align 4";
    let store = "store atomic i32 1, ptr getelementptr inbounds nuw (i8, ptr addrspacecast (ptr addrspace(3) @_ZZ1kPiE4tile to ptr), i64 32) syncscope(\"agent\") monotonic, align 4, !dbg !2";
    assert_eq!(
        marks(global, &[store]),
        ["write size=4 align=4 atomic at=3:$0 from=3:$1 name=tile bytes=32 shape=4,2"]
    );
}

#[test]
fn a_variable_gets_the_users_name() {
    for (value, name) in [
        ("%\"gr\\C3\\B6\\C3\\9Fe\"", "größe"),
        ("%tile12", "tile"),
        ("%row27", "row2"),
        ("%\"a$\\22b\"", "ab"),
    ] {
        let alloca = format!("{value} = alloca i32, align 4, addrspace(5)");
        let start = format!("call void @llvm.lifetime.start.p5(ptr addrspace(5) {value})");
        let load = format!("%0 = load i32, ptr addrspace(5) {value}, align 4");
        let expected = format!("new size=4 name={name} at=5:$0");
        assert_eq!(marks("", &[&alloca, &start, &load]), [expected]);
    }
}
