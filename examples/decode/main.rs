//! A transformer's decode step from one portable file: RMSNorm, 4-bit matrix-vector products, RoPE, and
//! attention over a cache that grows by a token at each step. Every step is checked against the CPU.
//!
//! `cargo run --release --example decode`. It needs a compiler: ROCm, CUDA or an OpenCL driver.

mod model;

use anyroc::{Buffer, Grid, GroupMemory, Result, Selector, Source, f16};

use model::{Cache, HEAD_SIZE, HEADS, Matrix, Model, WIDTH};

const TOKENS: usize = 80;
const GROUP: usize = 64;

fn main() -> Result<()> {
    let source = Source::portable(include_str!("decode.cl")).named("decode.cl");
    let selector = Selector::new().allow_emulator(true);
    let program = selector.open_for(|device| device.compile(&source))?;
    let (rms_norm, product) = (program.kernel("rms_norm")?, program.kernel("product")?);
    let (rope, attend) = (program.kernel("rope")?, program.kernel("attend")?);
    let queue = program.device().queue()?;

    let (model, mut cache) = (Model::new(), Cache::default());
    let upload = |matrix: &Matrix| -> Result<_> {
        Ok((
            queue.upload(&matrix.words)?,
            queue.upload(&matrix.scales)?,
            matrix.rows(),
        ))
    };
    let (gains, input, output) = (
        queue.upload(&model.gains)?,
        upload(&model.input)?,
        upload(&model.output)?,
    );
    let (keys, values) = (
        queue.zeros::<f16>(TOKENS * WIDTH)?,
        queue.zeros::<f16>(TOKENS * WIDTH)?,
    );
    let (hidden, qkv, result) = (
        queue.zeros(WIDTH)?,
        queue.zeros(3 * WIDTH)?,
        queue.zeros(WIDTH)?,
    );
    let multiply = |(words, scales, rows): &(Buffer<u32>, Buffer<f16>, usize),
                    x: &Buffer<f32>,
                    out: &Buffer<f32>| {
        let arguments = (words, scales, x, out, *rows as u32, WIDTH as u32 / 8);
        // SAFETY: `x` has an element for each column, and `out` one for each row.
        unsafe { queue.launch(&product, Grid::cover(*rows, GROUP), arguments) }
    };

    let mut worst = 0f32;
    for position in 0..TOKENS as u32 {
        let token = model::numbers(100 + position);
        let (given, scores) = (queue.upload(&token)?, GroupMemory(4 * TOKENS));
        // SAFETY: each vector has `WIDTH` numbers, `qkv` three times that, and the cache a row for each token.
        unsafe {
            queue.launch(
                &rms_norm,
                Grid::groups(1, GROUP),
                (&given, &gains, &hidden, WIDTH as u32 / 4),
            )?;
            multiply(&input, &hidden, &qkv)?;
            queue.launch(
                &rope,
                Grid::groups(HEADS, HEAD_SIZE / 2),
                (&qkv, &keys, &values, position),
            )?;
            queue.launch(
                &attend,
                Grid::groups(HEADS, HEAD_SIZE),
                (&qkv, &keys, &values, &hidden, position + 1, scores),
            )?;
            multiply(&output, &hidden, &result)?;
        }
        for (found, expected) in queue
            .download(&result)?
            .into_iter()
            .zip(model.decode(&token, &mut cache))
        {
            // A key or value that lies between two f16s can round either way.
            assert!(
                (found - expected).abs() < 5e-3,
                "token {position}: expected {expected}, found {found}"
            );
            worst = worst.max((found - expected).abs());
        }
    }
    println!(
        "decode: {TOKENS} tokens are right on {}, to within {worst:.1e}",
        program.device()
    );
    Ok(())
}
