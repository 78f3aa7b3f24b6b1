//! A one-layer model with made-up weights, and its decode step on the CPU.

use anyroc::f16;

pub const HEADS: usize = 4;
pub const HEAD_SIZE: usize = 64;
pub const WIDTH: usize = HEADS * HEAD_SIZE;

/// Rows of [`WIDTH`] weights of four bits. Eight make a word, and 32 share a scale.
pub struct Matrix {
    pub words: Vec<u32>,
    pub scales: Vec<f16>,
}

pub struct Model {
    pub gains: Vec<f32>,
    /// Gives the query, the key and the value.
    pub input: Matrix,
    pub output: Matrix,
}

/// The keys and values of the tokens so far, a row for each.
#[derive(Default)]
pub struct Cache {
    keys: Vec<f32>,
    values: Vec<f32>,
}

fn noise(seed: u32) -> impl Iterator<Item = u32> {
    let next = |state: &u32| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    let states = std::iter::successors(Some(seed), next).skip(2);
    states.map(|state| state ^ state >> 16)
}

/// [`WIDTH`] numbers from -1 to 1.
pub fn numbers(seed: u32) -> Vec<f32> {
    let number = |bits: u32| (bits % 2001) as f32 / 1000.0 - 1.0;
    noise(seed).map(number).take(WIDTH).collect()
}

impl Matrix {
    fn new(rows: usize, seed: u32) -> Self {
        let scale = |bits: u32| f16::from_f32(0.01 + (bits % 100) as f32 / 5000.0);
        Self {
            words: noise(seed).take(rows * WIDTH / 8).collect(),
            scales: noise(!seed).map(scale).take(rows * WIDTH / 32).collect(),
        }
    }

    pub fn rows(&self) -> usize {
        self.words.len() * 8 / WIDTH
    }

    fn times(&self, x: &[f32]) -> Vec<f32> {
        let weight = |index: usize| {
            let bits = self.words[index / 8] >> (index % 8 * 4) & 15;
            (bits as f32 - 8.0) * self.scales[index / 32].to_f32()
        };
        let row = |row| (0..WIDTH).map(|i| weight(row * WIDTH + i) * x[i]).sum();
        (0..self.rows()).map(row).collect()
    }
}

impl Model {
    pub fn new() -> Self {
        Self {
            gains: numbers(1).iter().map(|n| 1.0 + n / 2.0).collect(),
            input: Matrix::new(3 * WIDTH, 2),
            output: Matrix::new(WIDTH, 3),
        }
    }

    pub fn decode(&self, token: &[f32], cache: &mut Cache) -> Vec<f32> {
        let scale = (dot(token, token) / WIDTH as f32 + 1e-5).sqrt().recip();
        let gained = token
            .iter()
            .zip(&self.gains)
            .map(|(x, gain)| x * gain * scale);
        let mut qkv = self.input.times(&gained.collect::<Vec<_>>());
        let position = (cache.keys.len() / WIDTH) as f32;
        for (index, pair) in qkv[..2 * WIDTH].chunks_mut(2).enumerate() {
            let share = (2 * index % HEAD_SIZE) as f32 / HEAD_SIZE as f32;
            let (sin, cos) = (position * 10000f32.powf(-share)).sin_cos();
            (pair[0], pair[1]) = (pair[0] * cos - pair[1] * sin, pair[0] * sin + pair[1] * cos);
        }
        let stored = |value: &f32| f16::from_f32(*value).to_f32();
        cache.keys.extend(qkv[WIDTH..2 * WIDTH].iter().map(stored));
        cache.values.extend(qkv[2 * WIDTH..].iter().map(stored));
        let heads = (0..HEADS).flat_map(|head| cache.attend(&qkv, head * HEAD_SIZE));
        self.output.times(&heads.collect::<Vec<_>>())
    }
}

impl Cache {
    /// The result of the head whose numbers begin at `start` in each row.
    fn attend(&self, query: &[f32], start: usize) -> [f32; HEAD_SIZE] {
        let score = |key: &[f32]| {
            dot(&query[start..][..HEAD_SIZE], &key[start..]) / (HEAD_SIZE as f32).sqrt()
        };
        let weights: Vec<_> = self
            .keys
            .chunks(WIDTH)
            .map(|key| score(key).exp())
            .collect();
        std::array::from_fn(|index| {
            let column: Vec<_> = self
                .values
                .chunks(WIDTH)
                .map(|row| row[start + index])
                .collect();
            dot(&weights, &column) / weights.iter().sum::<f32>()
        })
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
