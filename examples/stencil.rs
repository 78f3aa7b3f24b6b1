//! A wave passes through two slits. One period of it is recorded as a batch and replayed, with a
//! change of arguments on the way, and the end is written as a picture.
//!
//! `cargo run --release --example stencil -- [PICTURE.png]`

mod common;

use std::error::Error;
use std::f32::consts::TAU;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyroc::Grid;
use flate2::{Compression, Crc, write::ZlibEncoder};

const SOURCE: &str = include_str!("kernels/stencil.cl");
const PREBUILT: &[u8] = include_bytes!("kernels/prebuilt/stencil-v4.hipfb");
const SIDE: usize = 256;
/// Steps in one period. Even, so that the two buffers end each batch as they began it.
const STEPS: usize = 20;
const PERIODS: usize = 20;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os()
        .nth(1)
        .map_or("stencil.png".into(), PathBuf::from);
    let medium: Vec<_> = (0..SIDE * SIDE)
        .map(|i| medium_at(i % SIDE, i / SIDE))
        .collect();

    let wave = common::load(SOURCE, PREBUILT)?.kernel("wave")?;
    let (device, grid) = (wave.device(), Grid::cover([SIDE, SIDE], [64, 4]));
    let queue = device.queue()?;
    let fields = [queue.zeros::<f32>(SIDE * SIDE)?, queue.zeros(SIDE * SIDE)?];
    let cells = queue.upload(&medium)?;
    let args = |period, step: usize| {
        (
            &fields[1 - step % 2],
            &fields[step % 2],
            &cells,
            SIDE as u32,
            source(period, step),
        )
    };

    let mut batch = device.batch();
    let steps = (0..STEPS)
        .map(|step| batch.launch(&wave, grid, args(0, step)))
        .collect::<Result<Vec<_>, _>>()?;
    let start = queue.timestamp()?;
    for period in 0..PERIODS {
        if period == 1 {
            // The first replay keeps its own arguments, although it may not have run yet.
            for (step, &recorded) in steps.iter().enumerate() {
                batch.update(recorded, grid, args(period, step))?;
            }
        }
        // SAFETY: the kernel stays inside its three buffers of `SIDE * SIDE` elements.
        unsafe { queue.replay(&mut batch) }?;
    }
    let time = queue.timestamp()?.elapsed_since(&start)?;
    let field = queue.download(&fields[0])?;

    let agrees = field
        .iter()
        .zip(on_the_host(&medium))
        .all(|(found, expected)| (found - expected).abs() < 1e-3);
    assert!(agrees, "the device's result is not the host's");
    write_picture(&path, &field, &medium)
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!(
        "stencil: {} steps of {SIDE}x{SIDE} are right on {device}: {time:.1?}; wrote {}",
        STEPS * PERIODS,
        path.display()
    );
    Ok(())
}

/// The square of the wave's speed, which is 0 in the wall, and the share that is not absorbed.
fn medium_at(x: usize, y: usize) -> [f32; 2] {
    const MARGIN: usize = 20;
    let is_wall = x.abs_diff(SIDE / 4) < 2 && y.abs_diff(SIDE / 2).abs_diff(20) > 3;
    let into_margin =
        MARGIN.saturating_sub(x.min(y).min(SIDE - 1 - x.max(y))) as f32 / MARGIN as f32;
    [
        if is_wall { 0.0 } else { 0.4 },
        1.0 - 0.4 * into_margin * into_margin,
    ]
}

/// It starts at half its strength, which spares the picture a shock front.
fn source(period: usize, step: usize) -> f32 {
    let strength = if period == 0 { 0.25 } else { 0.5 };
    strength * (TAU * step as f32 / STEPS as f32).cos()
}

fn on_the_host(medium: &[[f32; 2]]) -> Vec<f32> {
    let (mut now, mut other) = (vec![0.0f32; SIDE * SIDE], vec![0.0; SIDE * SIDE]);
    for time in 0..STEPS * PERIODS {
        for row in (SIDE..SIDE * (SIDE - 1)).step_by(SIDE) {
            for i in row + 1..row + SIDE - 1 {
                let curvature =
                    now[i - 1] + now[i + 1] + now[i - SIDE] + now[i + SIDE] - 4.0 * now[i];
                other[i] = now[i] + medium[i][1] * (now[i] - other[i]) + medium[i][0] * curvature;
            }
            other[row + SIDE / 8] += source(time / STEPS, time % STEPS);
        }
        std::mem::swap(&mut now, &mut other);
    }
    now
}

/// Crests are orange, troughs are blue, and the wall is white.
fn write_picture(path: &Path, field: &[f32], medium: &[[f32; 2]]) -> io::Result<()> {
    let colour = |(&height, &[speed, _]): (&f32, &[f32; 2])| {
        let hue = if height > 0.0 {
            [255.0, 150.0, 40.0]
        } else {
            [40.0, 140.0, 255.0]
        };
        if speed == 0.0 {
            [255; 3]
        } else {
            hue.map(|full| (full * (2.0 * height.abs()).tanh()) as u8)
        }
    };
    let pixels: Vec<u8> = field.iter().zip(medium).flat_map(colour).collect();
    fs::write(path, png(&pixels)?)
}

/// A square PNG picture, from three bytes for each pixel.
fn png(pixels: &[u8]) -> io::Result<Vec<u8>> {
    const RGB_OF_8_BITS: [u8; 5] = [8, 2, 0, 0, 0];
    const UNFILTERED: u8 = 0;
    let side = (SIDE as u32).to_be_bytes();
    let mut rows = ZlibEncoder::new(Vec::new(), Compression::default());
    for row in pixels.chunks(3 * SIDE) {
        rows.write_all(&[UNFILTERED])?;
        rows.write_all(row)?;
    }
    let mut file = b"\x89PNG\r\n\x1a\n".to_vec();
    for (kind, data) in [
        (b"IHDR", [&side[..], &side, &RGB_OF_8_BITS].concat()),
        (b"IDAT", rows.finish()?),
        (b"IEND", Vec::new()),
    ] {
        let mut crc = Crc::new();
        crc.update(kind);
        crc.update(&data);
        let length = (data.len() as u32).to_be_bytes();
        file.extend([&length, kind, &data[..], &crc.sum().to_be_bytes()].concat());
    }
    Ok(file)
}
