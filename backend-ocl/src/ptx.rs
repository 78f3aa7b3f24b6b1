//! For a kernel with no parameters, NVIDIA's compiler (driver 580) writes argument information that
//! its own assembler refuses: lists that have a title and no item.

const NODE: &str = "\n.metadata ";

/// The PTX of a failed build without the information of such kernels, or `None` if it has none.
pub(crate) fn mend_argument_info(ptx: &[u8]) -> Option<Vec<u8>> {
    let ptx = str::from_utf8(ptx).ok()?;
    let mut nodes = ptx.split(NODE);
    let mut mended = nodes.next()?.to_owned();
    for node in nodes {
        let (items, after) = node.split_once("\n}")?;
        if items.contains(',') && !items.contains(".b32 0,") {
            mended += NODE;
            mended += node;
        } else if !after.trim().is_empty() {
            mended += after;
        }
    }
    (mended != ptx).then(|| mended.into_bytes())
}

#[cfg(test)]
mod tests {
    use super::mend_argument_info;

    #[test]
    fn only_a_kernel_without_parameters_loses_its_information() {
        let none = ".metadata 2 {\n\t\"cl_kernel_arg_type\"\n}\n\n.metadata 3 {\n\t\"cl_kernel_arg_info\",\n\t\"n\",\n\t.b32 0,\n\t.metadata_index 2\n}\n";
        let one = ".metadata 0 {\n\t\"cl_kernel_arg_type\",\n\t\"int\"\n}\n\n.metadata 1 {\n\t\"cl_kernel_arg_info\",\n\t\"k\",\n\t.b32 1,\n\t.metadata_index 0\n}\n";
        let ptx = |nodes: &[&str]| {
            format!(
                ".entry n()\n{{\n\tret;\n}}\n.metadata_section {{\n{}}}\n\0",
                nodes.concat()
            )
            .into_bytes()
        };
        assert_eq!(mend_argument_info(&ptx(&[one])), None);
        for nodes in [[one, none], [none, one]] {
            assert_eq!(mend_argument_info(&ptx(&nodes)), Some(ptx(&[one])));
        }
    }
}
