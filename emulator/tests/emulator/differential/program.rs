//! One random program, with its inputs and the results that the host computes.

use half::f16;

use super::generator::{INPUTS, OUTPUTS, PRELUDE, function_body};
use crate::tools::{Random, host_library};

/// Two full wavefronts, and one with so few lanes that they are computed one by one.
pub const WORK_ITEMS: usize = 131;

pub type Slot = [u64; 4];

#[derive(Clone)]
pub struct Program {
    pub seed: u64,
    /// For each output slot, the statements that end with the store to it.
    pub statements: Vec<String>,
    pub inputs: Vec<Slot>,
    pub expected: Vec<Slot>,
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let body = function_body(seed);
        let lines: Vec<_> = body.split_inclusive('\n').collect();
        let mut random = Random(!seed);
        let mut program = Self {
            seed,
            statements: lines
                .split_inclusive(|line| is_store(line))
                .map(<[_]>::concat)
                .collect(),
            inputs: (0..WORK_ITEMS * INPUTS)
                .map(|_| [(); 4].map(|()| input_word(&mut random)))
                .collect(),
            expected: Vec::new(),
        };
        program.expected = program.run_on_host();
        program
    }

    /// A kernel called `program` for the GPU, and a function of one work-item for the host.
    pub fn source(&self) -> String {
        let parameters = "const global ulong4 *restrict in, const global ulong4 *restrict shared, global ulong4 *restrict out";
        let body = self.statements.concat();
        format!(
            "{PRELUDE}
#ifdef __AMDGCN__
kernel void program({parameters}) {{
    uint id = __builtin_amdgcn_workitem_id_x();
    in += id * {INPUTS}, out += id * {OUTPUTS};
#else
void program({parameters}) {{
#endif
{body}}}"
        )
    }

    /// The program without its stores to these slots, which therefore stay zero.
    pub fn without_stores(&self, slots: impl IntoIterator<Item = usize>) -> Self {
        let mut rest = self.clone();
        for slot in slots {
            let lines = self.statements[slot].split_inclusive('\n');
            rest.statements[slot] = lines.filter(|line| !is_store(line)).collect();
            for outputs in rest.expected.chunks_mut(OUTPUTS) {
                outputs[slot] = [0; 4];
            }
        }
        rest
    }

    fn run_on_host(&self) -> Vec<Slot> {
        type Function = unsafe extern "C" fn(*const Slot, *const Slot, *mut Slot);
        let library = host_library(&self.source());
        let mut outputs = vec![[0; 4]; WORK_ITEMS * OUTPUTS];
        for (input, output) in self.inputs.chunks(INPUTS).zip(outputs.chunks_mut(OUTPUTS)) {
            // SAFETY: the function has this signature, and stays within its slots.
            unsafe {
                let function = library.get::<Function>("program").unwrap();
                function(input.as_ptr(), self.inputs.as_ptr(), output.as_mut_ptr());
            }
        }
        outputs
    }
}

fn is_store(line: &str) -> bool {
    line.contains("(out + ")
}

/// Bit patterns that are interesting as integers and as floating-point numbers of each size.
fn input_word(random: &mut Random) -> u64 {
    let number = |random: &mut Random| {
        (random.below(4001) as f64 - 2000.0) / random.pick(&[1.0, 2.0, 7.0, 1000.0])
    };
    match random.below(7) {
        0 => random.bits() >> random.below(64),
        1 => {
            bytemuck::cast([(); 4].map(|()| {
                random.pick(&[0u16, 0, 1, 0x7fff, 0x8000, 0xffff, 0x7c00, 0x7f80, 0x7ff0])
            }))
        }
        2 => number(random).to_bits(),
        3 => bytemuck::cast([(); 2].map(|()| number(random) as f32)),
        4 => bytemuck::cast([(); 4].map(|()| f16::from_f64(number(random)))),
        _ => random.bits(),
    }
}
