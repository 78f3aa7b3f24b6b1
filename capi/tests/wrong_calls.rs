//! Writes a call of every function with each of its arguments wrong in turn, for `c/wrong_arguments.c`.
//!
//! A pointer may be null only if the function's comment says so, which tests the comments too.

use std::fmt::Write as _;

use crate::interface::{Function, HEADER, functions, is_enum, is_handle};

/// A type without its stars and `const`, and the number of stars.
fn stripped(type_name: &str) -> (String, usize) {
    let base = type_name.replace("const", "").replace(['*', ' '], "");
    (base, type_name.matches('*').count())
}

fn is_struct(base: &str) -> bool {
    HEADER.contains(&format!("\n}} {base};"))
}

fn is_new_handle(type_name: &str) -> bool {
    type_name.ends_with("**") && is_handle(&stripped(type_name).0)
}

fn right_value(type_name: &str, name: &str) -> String {
    let (base, stars) = stripped(type_name);
    let fixture = base.replace("anyroc_", "the_");
    match (&*base, stars) {
        _ if is_new_handle(type_name) => format!("&new_{name}"),
        (_, 2) if is_handle(&base) => format!("&{fixture}"),
        (_, 1) if is_handle(&base) => fixture,
        (_, 1) if is_struct(&base) && type_name.starts_with("const") => format!("&{fixture}"),
        (_, 1) if is_struct(&base) => format!("&ANYROC_INIT({base})"),
        ("char", 1) => "\"saxpy\"".into(),
        ("void", 1) => "the_bytes".into(),
        (_, 1..) => format!("&({}){{0}}", &type_name[..type_name.len() - 1]),
        ("anyroc_raw_kind", _) => "ANYROC_RAW_DEVICE_POINTER".into(),
        _ if base.ends_with("_callback") || base == "anyroc_step" => fixture,
        _ if name == "size" => "4".into(),
        _ if name.ends_with("count") || name == "capacity" => "1".into(),
        _ => "0".into(),
    }
}

/// Each with the words that its message must have. `None` stands for any failure.
fn wrong_values(function: &Function, type_name: &str, name: &str) -> Vec<(String, Option<String>)> {
    let (base, stars) = stripped(type_name);
    let mut values = Vec::new();
    let mut add = |value: &str, words: &str| values.push((value.into(), Some(words.into())));
    let may_be_null = function.comment.contains(&format!("`{name}` may be NULL"))
        || function.name.ends_with("_release")
        || name == "user_data";
    if (stars > 0 || base.ends_with("_callback")) && !may_be_null {
        add("NULL", &format!("`{name}` must not be NULL"));
    }
    let other = if base == "anyroc_queue" {
        "device"
    } else {
        "queue"
    };
    let is_other = format!("`{name}` to be an {base}, but it is an anyroc_{other}");
    match (&*base, stars) {
        (_, 1) if is_handle(&base) => {
            add(&format!("(void *)the_{other}"), &is_other);
            add("(void *)the_bytes", "no handle");
        }
        (_, 2) if is_handle(&base) && !is_new_handle(type_name) => {
            add(&format!("&({base} *){{NULL}}"), "element 0");
            add(&format!("&({base} *){{(void *)the_{other}}}"), &is_other);
        }
        (_, 1) if is_struct(&base) => add(&format!("&({base}){{0}}"), "struct_size"),
        ("char", 1) if !["path", "folder", "source"].contains(&name) => {
            add(r#""\xff""#, &format!("`{name}` to be UTF-8"));
        }
        (_, 0) if is_enum(&base) => add("9999", &format!("{base}, but it is 9999")),
        ("size_t" | "anyroc_step", 0) if name != "group_memory" => {
            values.push(("SIZE_MAX".into(), None));
        }
        _ => {}
    }
    values
}

fn write_call(text: &mut String, function: &Function, wrong: (usize, &str), words: Option<&str>) {
    let (mut arguments, mut before, mut after) = (Vec::new(), String::new(), String::new());
    for (index, (type_name, name)) in function.parameters.iter().enumerate() {
        if index == wrong.0 {
            arguments.push(wrong.1.into());
            continue;
        }
        arguments.push(right_value(type_name, name));
        if is_new_handle(type_name) {
            let base = stripped(type_name).0;
            write!(before, "{base} *new_{name} = (void *)the_bytes; ").unwrap();
            // An array whose capacity is wrong cannot be cleared.
            if function.parameters[wrong.0].1 != "capacity" {
                write!(after, " CHECK(new_{name} == NULL);").unwrap();
            }
        }
    }
    let call = format!("{}({})", function.name, arguments.join(", "));
    let check = match words {
        Some(words) => format!("FAILS(INVALID_ARGUMENT, \"{words}\", {call});"),
        None => format!(
            "CHECK({call} != ANYROC_OK && !strstr(anyroc_last_error_message(), \"a bug\"));"
        ),
    };
    writeln!(text, "{{ {before}{check}{after} }}").unwrap();
}

pub fn text() -> String {
    let mut text = String::new();
    for function in functions().iter().filter(|f| f.result == "anyroc_status") {
        if function.name.ends_with("_release") {
            writeln!(text, "OK({}(NULL));", function.name).unwrap();
        }
        for (index, (type_name, name)) in function.parameters.iter().enumerate() {
            for (value, words) in wrong_values(function, type_name, name) {
                write_call(&mut text, function, (index, &value), words.as_deref());
            }
        }
    }
    text
}
