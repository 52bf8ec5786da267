//! Times each loop of `loops.rs`.
//!
//! Without an argument it prints each one's name, nanoseconds and a hash of its result. Given a file
//! of such lines from another build, it checks the hashes and prints the speed-ups.

mod loops;

use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::hint::black_box;
use std::time::{Duration, Instant};

const N: usize = 4096;
const BUDGET: Duration = Duration::from_millis(100);
const CALLS: u32 = 16;

#[derive(Debug)]
struct Data {
    words: Vec<u32>,
    sorted: Vec<u32>,
    rows: Vec<Vec<u32>>,
    text: Vec<u8>,
    same_text: Vec<u8>,
    levels: Vec<f32>,
    word_out: Vec<u32>,
    byte_out: Vec<u8>,
    float_out: Vec<f32>,
}

impl Data {
    fn new() -> Self {
        let mut state = 1u64;
        let mut roll = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 32) as u32
        };
        let words: Vec<u32> = (0..N).map(|_| roll()).collect();
        let text: Vec<u8> = (0..N).map(|_| b'!' + (roll() % 94) as u8).collect();
        Self {
            sorted: (0..N as u32).collect(),
            rows: words.chunks(200).map(Vec::from).collect(),
            same_text: text.clone(),
            levels: (0..N).map(|_| (roll() % 1200) as f32 / 1000.0 - 0.1).collect(),
            word_out: words.clone(),
            byte_out: text.clone(),
            float_out: vec![0.0; N],
            words,
            text,
        }
    }
}

/// The best time of a call, and a hash of the first call's result and effects.
fn measure<T: Debug>(call: impl Fn(&mut Data) -> T) -> (f64, u64) {
    let (mut data, mut hasher) = (Data::new(), DefaultHasher::new());
    let result = call(black_box(&mut data));
    format!("{result:?} {data:?}").hash(&mut hasher);
    let (start, mut best) = (Instant::now(), Duration::MAX);
    while start.elapsed() < BUDGET {
        let batch = Instant::now();
        (0..CALLS).for_each(|_| drop(black_box(call(black_box(&mut data)))));
        best = best.min(batch.elapsed());
    }
    (best.as_nanos() as f64 / f64::from(CALLS), hasher.finish())
}

macro_rules! measure_all {
    ($data:ident: $($name:ident($($argument:expr),*);)*) => {
        [$((stringify!($name), measure(|$data| {
            let _ = &$data;
            loops::$name($(black_box($argument)),*)
        }))),*]
    };
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let results = measure_all! { data:
        position(&data.words, 7);
        last_newline(&data.text);
        any_nan(&data.levels);
        all_printable(&data.text);
        common_prefix(&data.text, &data.same_text);
        is_sorted(&data.sorted);
        count_commas(&data.text);
        argmin(&data.words);
        string_hash(&data.text);
        prefix_sums(&mut data.word_out, &data.words);
        inclusive_range(N as u32);
        inclusive_indices(&mut data.word_out, 3, N - 2);
        flatten(&data.rows);
        quantize(&mut data.byte_out, &data.levels);
        filter_collect(&data.words, u32::MAX / 2);
        filter_push(&mut data.word_out, &data.words, u32::MAX / 2);
        saturating_sum(&data.words);
        saturating_mix(&mut data.byte_out, &data.text);
        axpy(&mut data.float_out, &data.levels, 0.5);
        gray(&mut data.byte_out, &data.text);
    };
    // Only now, so that both runs have their data at the same alignment. That alone can be worth a third.
    let baseline = std::env::args().nth(1).map(std::fs::read_to_string).transpose()?;
    let Some(baseline) = baseline else {
        results.iter().for_each(|(name, (time, hash))| println!("{name} {time:.1} {hash}"));
        return Ok(());
    };
    let mut speedups = Vec::new();
    for (name, (time, hash)) in results {
        let line = baseline.lines().find(|line| line.split(' ').next() == Some(name));
        let [_, before, expected] = line.unwrap_or_default().split(' ').collect::<Vec<_>>()[..] else {
            return Err(format!("the baseline has no line for {name}").into());
        };
        if expected.parse() != Ok(hash) {
            return Err(format!("{name} gives another result").into());
        }
        let speedup = before.parse::<f64>()? / time;
        println!("{name:18} {before:>9} ns {time:9.1} ns {speedup:6.2}x");
        speedups.push(speedup);
    }
    let mean = (speedups.iter().map(|speedup| speedup.ln()).sum::<f64>() / speedups.len() as f64).exp();
    println!("speed-up {mean:.2}x, worst {:.2}x", speedups.into_iter().fold(f64::INFINITY, f64::min));
    Ok(())
}
