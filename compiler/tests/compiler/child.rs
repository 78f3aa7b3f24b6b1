//! This test program started again, for what needs a process of its own.

use crate::{devices, isolation, mock, selection, stages};
use std::env;
use std::process::Command;

const ROLE: &str = "ANYROC_TEST_ROLE";

pub fn command(role: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    as_role(&mut command, role);
    command
}

pub fn as_role<'a>(command: &'a mut Command, role: &str) -> &'a mut Command {
    command.env(ROLE, role)
}

pub fn play_role() -> bool {
    let Ok(role) = env::var(ROLE) else {
        return false;
    };
    let argument = env::args().nth(1).unwrap_or_default();
    match role.as_str() {
        "compile-with-mock" => mock::compile_with_mock(&argument),
        "compile-and-list-libraries" => isolation::compile_and_list_libraries(&argument),
        "compile-in-process" => isolation::compile_in_process(),
        "compile-with-hostile-signals" => isolation::compile_with_hostile_signals(),
        "compile-and-fork" => isolation::compile_and_fork(),
        "compile-beside-pocl" => devices::compile_beside_pocl(&argument),
        "compile-from-other-folders" => devices::compile_from_other_folders(),
        "print" => devices::print(),
        "compile-for-ever" => isolation::compile_for_ever(),
        "compile-until-killed" => isolation::compile_until_killed(),
        "cycle" => isolation::cycle(argument.parse().unwrap()),
        "compile-every-language" => selection::compile_every_language(),
        "build-script" => stages::build_script(&argument),
        other => panic!("unknown role {other}"),
    }
    true
}
