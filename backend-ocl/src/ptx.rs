//! For a kernel with no parameters, NVIDIA's compiler (driver 580) writes argument information that
//! its own assembler refuses: lists that have a title and no item.

/// The PTX of a failed build with an empty item in each such list, or `None` if it has none.
pub(crate) fn mend_argument_info(ptx: &[u8]) -> Option<Vec<u8>> {
    let ptx = str::from_utf8(ptx).ok()?;
    let is_bare_title =
        |line: &str| line.starts_with("\t\"cl_kernel_arg_") && line.ends_with("\"\n");
    let mut mended = String::new();
    let mut opens_list = false;
    for line in ptx.split_inclusive('\n') {
        if opens_list && is_bare_title(line) {
            mended += line.trim_end();
            mended += ",\n\t\"\"\n";
        } else {
            mended += line;
        }
        opens_list = line.starts_with(".metadata ");
    }
    (mended != ptx).then(|| mended.into_bytes())
}

#[cfg(test)]
mod tests {
    use super::mend_argument_info;

    #[test]
    fn only_a_list_without_items_is_changed() {
        let whole = ".metadata 0 {\n\t\"cl_kernel_arg_name\",\n\t\"cl_kernel_arg_x\"\n}\n";
        assert_eq!(mend_argument_info(whole.as_bytes()), None);
        let broken = format!("{whole}.metadata 1 {{\n\t\"cl_kernel_arg_type\"\n}}\n\0");
        let expected = format!("{whole}.metadata 1 {{\n\t\"cl_kernel_arg_type\",\n\t\"\"\n}}\n\0");
        assert_eq!(
            mend_argument_info(broken.as_bytes()),
            Some(expected.into_bytes())
        );
    }
}
