//! The loops. Each is a function of its own, so that nothing is known of its arguments.

macro_rules! apart {
    ($($function:item)*) => { $(#[inline(never)] $function)* };
}

apart! {
    pub fn position(x: &[u32], wanted: u32) -> Option<usize> {
        x.iter().position(|&x| x == wanted)
    }

    pub fn last_newline(text: &[u8]) -> Option<usize> {
        text.iter().rposition(|&byte| byte == b'\n')
    }

    pub fn any_nan(x: &[f32]) -> bool {
        x.iter().any(|x| x.is_nan())
    }

    pub fn all_printable(text: &[u8]) -> bool {
        text.iter().all(|byte| byte.is_ascii_graphic())
    }

    pub fn common_prefix(x: &[u8], y: &[u8]) -> usize {
        x.iter().zip(y).take_while(|(x, y)| x == y).count()
    }

    pub fn is_sorted(x: &[u32]) -> bool {
        x.windows(2).all(|pair| pair[0] <= pair[1])
    }

    pub fn count_commas(text: &[u8]) -> usize {
        text.iter().filter(|&&byte| byte == b',').count()
    }

    pub fn argmin(x: &[u32]) -> Option<usize> {
        x.iter().copied().enumerate().min_by_key(|&(_, x)| x).map(|(at, _)| at)
    }

    pub fn string_hash(text: &[u8]) -> u32 {
        text.iter().fold(0, |hash: u32, &byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
    }

    pub fn prefix_sums(sums: &mut [u32], x: &[u32]) {
        let mut total = 0u32;
        for (sum, &x) in sums.iter_mut().zip(x) {
            total = total.wrapping_add(x);
            *sum = total;
        }
    }

    pub fn inclusive_range(last: u32) -> u32 {
        let mut total = 0u32;
        for k in 1..=last {
            total = total.wrapping_add(k.wrapping_mul(k) >> 5);
        }
        total
    }

    pub fn inclusive_indices(row: &mut [u32], first: usize, last: usize) {
        for at in first..=last {
            row[at] = row[at].wrapping_mul(3) ^ 1;
        }
    }

    pub fn flatten(rows: &[Vec<u32>]) -> u32 {
        let mut most = 0;
        for &x in rows.iter().flatten() {
            most = most.max(x);
        }
        most
    }

    pub fn quantize(bytes: &mut [u8], levels: &[f32]) {
        for (byte, level) in bytes.iter_mut().zip(levels) {
            *byte = (level * 255.0) as u8;
        }
    }

    pub fn filter_collect(x: &[u32], limit: u32) -> Vec<u32> {
        x.iter().copied().filter(|&x| x < limit).collect()
    }

    pub fn filter_push(kept: &mut Vec<u32>, x: &[u32], limit: u32) {
        kept.clear();
        for &x in x {
            if x < limit {
                kept.push(x);
            }
        }
    }

    pub fn saturating_sum(x: &[u32]) -> u32 {
        x.iter().fold(0, |sum: u32, &x| sum.saturating_add(x >> 12))
    }

    // LLVM vectorizes these three itself.

    pub fn saturating_mix(y: &mut [u8], x: &[u8]) {
        y.iter_mut().zip(x).for_each(|(y, &x)| *y = y.saturating_add(x));
    }

    pub fn axpy(y: &mut [f32], x: &[f32], a: f32) {
        y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x);
    }

    pub fn gray(y: &mut [u8], rgb: &[u8]) {
        for (y, pixel) in y.iter_mut().zip(rgb.chunks_exact(3)) {
            *y = ((u16::from(pixel[0]) + 2 * u16::from(pixel[1]) + u16::from(pixel[2])) / 4) as u8;
        }
    }
}
