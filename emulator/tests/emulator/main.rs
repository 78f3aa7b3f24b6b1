//! The emulator against outside judges: LLVM's disassembler, the host's arithmetic, and other
//! people's kernels.

mod checked;
mod decoder;
mod differential;
mod dispatch;
mod gpu;
mod instructions;
mod kernels;
mod math;
mod matrix;
mod observer;
mod random_code;
mod rdna;
mod target;
mod tensile;
mod tools;

fn main() -> std::process::ExitCode {
    let modules = [
        dispatch::cases,
        rdna::cases,
        matrix::cases,
        observer::cases,
        random_code::cases,
        instructions::cases,
        decoder::cases,
        kernels::cases,
        math::cases,
        differential::cases,
        tensile::cases,
    ];
    anyroc_test_support::run(modules.iter().flat_map(|cases| cases()).collect())
}
