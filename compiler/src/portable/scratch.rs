//! Gives the `work_group_*` functions their group memory in OpenCL C, where only a kernel can declare any.
//!
//! Each kernel that needs the memory declares it, and each function on the way takes it as a first argument.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::code::{Code, Function};
use super::vocabulary;

pub(super) fn pass_down(code: &mut Code, functions: &[Function]) {
    let is_call = |code: &Code, index| code.text(index + 1) == "(" && !code.is_member(index);
    let mut callers = HashMap::<Rc<str>, Vec<&Function>>::new();
    for function in functions {
        let body = function.body.into_iter().flat_map(|body| code.inside(body));
        for call in body.filter(|&index| is_call(code, index)) {
            callers
                .entry(code.tokens[call].text.clone())
                .or_default()
                .push(function);
        }
    }
    let own: HashSet<_> = functions
        .iter()
        .map(|function| code.text(function.name))
        .collect();
    let is_ours = |name: &&Rc<str>| vocabulary::needs_scratch(name) && !own.contains(&***name);
    let mut pending: Vec<_> = callers.keys().filter(is_ours).cloned().collect();
    let mut takers: HashSet<_> = pending.iter().cloned().collect();
    let mut kernels = HashSet::new();
    while let Some(name) = pending.pop() {
        for caller in callers.get(&name).into_iter().flatten() {
            let name = &code.tokens[caller.name].text;
            if caller.is_kernel {
                kernels.extend(caller.body);
            } else if takers.insert(name.clone()) {
                pending.push(name.clone());
            }
        }
    }
    for body in kernels {
        code.edits[body].after += " __local ulong anyroc_scratch[ANYROC_SCRATCH_SLOTS];";
    }
    for name in 0..code.len() {
        if !takers.contains(code.text(name)) || !is_call(code, name) {
            continue;
        }
        if code.text(name + 2) == "void" && code.text(name + 3) == ")" {
            code.replace(name + 2, "");
        }
        let has_more = code
            .inside(name + 1)
            .any(|index| !code.edited(index).is_empty());
        let scratch = match code.parent(name) {
            None => "__local ulong *anyroc_scratch",
            Some(_) => "anyroc_scratch",
        };
        code.edits[name + 1].after += &format!("{scratch}{}", if has_more { ", " } else { "" });
    }
}
