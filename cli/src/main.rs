//! The `anyroc` command.

fn main() -> std::process::ExitCode {
    anyroc_cli::main()
}
