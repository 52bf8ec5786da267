//! Loops as Rust programmers write them, and a `main` that prints a hash of what each one does.
//! This file is an input of `rust.rs`, and no module of the tests.

use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Defines each loop as a function of its own, and `run_all`, which calls each on generated data.
macro_rules! loops {
    ($(fn $name:ident($($param:ident: $ty:ty),*) $(-> $result:ty)? $body:block)*) => {
        $(#[unsafe(no_mangle)] #[inline(never)] pub fn $name($($param: $ty),*) $(-> $result)? $body)*

        #[inline(never)]
        fn run_all(dice: &mut Dice) {$({
            $(let mut $param = <$ty>::make(dice);)*
            let function: fn($($ty),*) $(-> $result)? = std::hint::black_box($name);
            let result = catch_unwind(AssertUnwindSafe(|| function($(<$ty>::lend(&mut $param)),*)));
            report(stringify!($name), &(result.ok(), $($param),*));
        })*}
    };
}

loops! {
    fn loop_sum(x: &[i32]) -> i32 { x.iter().fold(0, |sum, &x| sum.wrapping_add(x)) }
    fn loop_byte_sum(x: &[u8]) -> u32 { x.iter().map(|&x| u32::from(x)).sum() }
    fn loop_dot(x: &[i16], y: &[i16]) -> i64 { x.iter().zip(y).map(|(&x, &y)| i64::from(x) * i64::from(y)).sum() }
    fn loop_float_dot(x: &[f32], y: &[f32]) -> f32 { x.iter().zip(y).map(|(x, y)| x * y).sum() }
    fn loop_axpy(y: &mut [f32], x: &[f32], a: f32) { y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x) }
    fn loop_saturate(y: &mut [u8], x: &[u8]) { for (y, x) in y.iter_mut().zip(x) { *y = y.saturating_add(*x) } }
    fn loop_count(x: &[u8], c: u8) -> usize { x.iter().filter(|&&x| x == c).count() }
    fn loop_filter_sum(x: &[i32]) -> i64 { x.iter().filter(|&&x| x > 0).map(|&x| i64::from(x)).sum() }
    fn loop_max(x: &[i32]) -> Option<i32> { x.iter().copied().max() }
    fn loop_float_max(x: &[f32]) -> f32 { x.iter().fold(f32::MIN, |most, &x| if x > most { x } else { most }) }
    fn loop_argmin(x: &[i32]) -> Option<(usize, i32)> { x.iter().copied().enumerate().min_by_key(|&(_, x)| x) }
    fn loop_uppercase(x: &mut [u8]) { x.iter_mut().for_each(u8::make_ascii_uppercase) }
    fn loop_enumerate(y: &mut [i32]) { for (i, y) in y.iter_mut().enumerate() { *y ^= i as i32 } }
    fn loop_reversed(y: &mut [i32], x: &[i32]) { y.iter_mut().zip(x.iter().rev()).for_each(|(y, x)| *y = *x) }
    fn loop_convert(y: &mut [u8], x: &[f32]) { y.iter_mut().zip(x).for_each(|(y, x)| *y = (x * 3.0) as u8) }
    fn loop_step_by(x: &[i32]) -> i32 { x.iter().step_by(2).fold(0, |all, x| all ^ x) }
    fn loop_gray(y: &mut [u8], x: &[u8]) {
        for (y, x) in y.iter_mut().zip(x.chunks_exact(3)) {
            *y = ((u16::from(x[0]) + 2 * u16::from(x[1]) + u16::from(x[2])) / 4) as u8;
        }
    }
    fn loop_swap_pairs(x: &mut [i16]) { x.chunks_exact_mut(2).for_each(|pair| pair.swap(0, 1)) }
    fn loop_big_endian(y: &mut [i32], x: &[u8]) {
        y.iter_mut().zip(x.chunks_exact(4)).for_each(|(y, x)| *y = i32::from_be_bytes(x.try_into().unwrap()));
    }
    fn loop_deltas(y: &mut [i32], x: &[i32]) { y.iter_mut().zip(x.windows(2)).for_each(|(y, x)| *y = x[1].wrapping_sub(x[0])) }
    fn loop_smooth(y: &mut [f32], x: &[f32]) { y.iter_mut().zip(x.windows(3)).for_each(|(y, x)| *y = x[0] + x[1] + x[2]) }
    fn loop_runs(x: &[u8]) -> usize { x.windows(2).filter(|pair| pair[0] != pair[1]).count() }
    fn loop_is_sorted(x: &[i32]) -> bool { x.windows(2).all(|pair| pair[0] / 2 - 120 <= pair[1] / 2) }
    fn loop_position(x: &[u8], c: u8) -> Option<usize> { x.iter().position(|&x| x == c) }
    fn loop_rposition(x: &[i32], c: i32) -> Option<usize> { x.iter().rposition(|&x| x == c) }
    fn loop_any(x: &[f32]) -> bool { x.iter().any(|&x| x > 126.0) }
    fn loop_find(x: &[i16], c: i16) -> Option<i16> { x.iter().copied().find(|&x| x > c) }
    fn loop_common_prefix(x: &[u8], y: &[u8]) -> usize { x.iter().zip(y).take_while(|(x, y)| x != y).count() }
    fn loop_prefix_sums(x: &mut [i32]) { x.iter_mut().fold(0, |sum: i32, x| { *x = sum.wrapping_add(*x); *x }); }
    fn loop_hash(x: &[u8]) -> u32 { x.iter().fold(7, |hash: u32, &x| hash.wrapping_mul(31).wrapping_add(x.into())) }
    fn loop_inclusive(y: &mut [i32], first: usize, last: usize) { for i in first..=last { y[i] = y[i].wrapping_add(9) } }
    fn loop_inclusive_down(y: &mut [i32], first: usize, last: usize) { for i in (first..=last).rev() { y[i] ^= i as i32 } }
    fn loop_flatten(x: &mut [i32], n: usize) { for x in x.chunks_mut(n + 1).flatten() { *x = x.wrapping_mul(5) } }
    fn loop_flatten_rows(x: &[i32], n: usize) -> i32 {
        let rows: Vec<Vec<i32>> = x.split(|&x| x as usize % 32 == n % 32).map(Vec::from).collect();
        let mut all = 0;
        for x in rows.iter().flatten() { all ^= x }
        all
    }
    fn loop_saturating_sum(x: &[i32]) -> u32 { x.iter().fold(0, |sum: u32, &x| sum.saturating_add(x as u32 >> 7)) }
    fn loop_collect(x: &[i32], c: i32) -> Vec<i32> { x.iter().copied().filter(|&x| x > c).collect() }
    fn loop_push(x: &[i32], c: i32, n: usize) -> Vec<i32> {
        let mut kept = Vec::with_capacity(n);
        for &x in x { if x > c { kept.push(x + 1) } }
        kept
    }
    fn loop_indexed(y: &mut [i32], x: &[i32], n: usize) { for i in 0..n { y[i] = x[i].wrapping_mul(3) } }
    fn loop_indexed_twice(y: &mut [f32], z: &mut [f32], n: usize) { for i in 0..n { y[i] += 1.0; z[i] -= y[i] } }
    fn loop_indexed_ahead(y: &mut [i16], x: &[i16]) { for i in 0..y.len() { y[i] = x[i].max(x[i + 1]) } }
    fn loop_lookup(y: &mut [i32], table: &[i32], at: &[u8]) { y.iter_mut().zip(at).for_each(|(y, &at)| *y = table[usize::from(at)]) }
    fn loop_checked(x: &mut [i16], c: i16) { for x in x { *x = x.checked_mul(c * 3).expect("overflow") } }
    fn loop_keep(y: &mut [i32], x: &[i32]) -> usize {
        let mut kept = 0;
        for &x in x { if x > 0 { y[kept] = x; kept += 1 } }
        kept
    }
}

struct Dice(u64);

impl Dice {
    #[inline(never)]
    fn roll(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % limit
    }
}

/// The type of a parameter, and the data that it is lent from.
trait Param<'a> {
    type Data: Debug;
    fn make(dice: &mut Dice) -> Self::Data;
    fn lend(data: &'a mut Self::Data) -> Self;
}

macro_rules! params {
    ($($ty:ty: $least:expr),*) => {$(
        impl Param<'_> for $ty {
            type Data = Self;
            fn make(dice: &mut Dice) -> Self { (dice.roll(256) as i64 + $least) as Self }
            fn lend(data: &mut Self) -> Self { *data }
        }
        impl<'a> Param<'a> for &'a [$ty] {
            type Data = Vec<$ty>;
            #[inline(never)]
            fn make(dice: &mut Dice) -> Vec<$ty> { (0..dice.roll(400)).map(|_| <$ty>::make(dice)).collect() }
            fn lend(data: &'a mut Vec<$ty>) -> Self { data }
        }
        impl<'a> Param<'a> for &'a mut [$ty] {
            type Data = Vec<$ty>;
            fn make(dice: &mut Dice) -> Vec<$ty> { <&[$ty]>::make(dice) }
            fn lend(data: &'a mut Vec<$ty>) -> Self { data }
        }
    )*};
}

params!(u8: 0, usize: 0, i16: -128, i32: -128, f32: -128);

#[inline(never)]
fn report(name: &str, state: &dyn Debug) {
    let mut hasher = DefaultHasher::new();
    format!("{state:?}").hash(&mut hasher);
    println!("{name} {:x}", hasher.finish());
}

#[unsafe(no_mangle)]
pub extern "C" fn main() -> i32 {
    std::panic::set_hook(Box::new(|_| ()));
    let mut dice = Dice(1);
    (0..200).for_each(|_| run_all(&mut dice));
    0
}
