//! The `pentad` command.

fn main() -> std::process::ExitCode {
    pentad::cli::main(std::env::args_os()).into()
}
