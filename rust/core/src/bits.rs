//! Sets of rows, 64 to a word.

use fearless_simd::prelude::*;

use crate::simd::extract_bits;

pub fn count(words: &[u64]) -> usize {
    vectorised!(_ => words.iter().map(|word| word.count_ones() as usize).sum())
}

/// For kernels that are already vectorised; others call [`count_common`].
#[inline(always)]
pub(crate) fn count_common_inline(left: &[u64], right: &[u64]) -> usize {
    let mut total = 0;
    for (left, right) in left.iter().zip(right) {
        total += (left & right).count_ones() as usize;
    }
    total
}

pub fn count_common(left: &[u64], right: &[u64]) -> usize {
    vectorised!(_ => count_common_inline(left, right))
}

/// The wrapping sum of `values` over the rows in both sets. Rows past the values count for nothing.
pub fn sum_common(left: &[u64], right: &[u64], values: &[u32]) -> u32 {
    vectorised!(simd => sum_common_inline(simd, left, right, values))
}

#[inline(always)]
fn sum_common_inline<S: Simd>(simd: S, left: &[u64], right: &[u64], values: &[u32]) -> u32 {
    let (whole, rest) = values.as_chunks::<64>();
    let mut sums = [S::u32s::splat(simd, 0); 4];
    for ((left, right), values) in left.iter().zip(right).zip(whole) {
        let word = left & right;
        for (place, values) in values.chunks_exact(S::u32s::LEN).enumerate() {
            let chosen = S::mask32s::from_bitmask(simd, word >> (place * S::u32s::LEN));
            let sum = &mut sums[place % 4];
            *sum = chosen.select(*sum + S::u32s::from_slice(simd, values), *sum);
        }
    }
    let mut total = ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum();
    if let (Some(left), Some(right)) = (left.get(whole.len()), right.get(whole.len())) {
        for (row, &value) in rest.iter().enumerate() {
            total = total.wrapping_add(value * ((left & right) >> row & 1) as u32);
        }
    }
    total
}

/// Swaps the rows and columns of a square of bits (Warren, "Hacker's Delight", 7-3).
pub fn transpose(square: &mut [u64; 64]) {
    #[inline(always)]
    fn swap_corners<const SIZE: usize>(square: &mut [u64; 64]) {
        let low_halves = u64::MAX / ((1 << SIZE) + 1);
        for rows in square.chunks_exact_mut(2 * SIZE) {
            let (upper, lower) = rows.split_at_mut(SIZE);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let differing = (*upper >> SIZE ^ *lower) & low_halves;
                (*upper, *lower) = (*upper ^ differing << SIZE, *lower ^ differing);
            }
        }
    }
    vectorised!(_ => {
        swap_corners::<32>(square);
        swap_corners::<16>(square);
        swap_corners::<8>(square);
        swap_corners::<4>(square);
        swap_corners::<2>(square);
        swap_corners::<1>(square);
    })
}

#[inline(always)]
pub fn intersect(rows: &mut [u64], with: &[u64]) {
    rows.iter_mut().zip(with).for_each(|(word, other)| *word &= other);
}

#[inline(always)]
pub fn unite(rows: &mut [u64], with: &[u64]) {
    rows.iter_mut().zip(with).for_each(|(word, other)| *word |= other);
}

#[inline(always)]
pub fn subtract(rows: &mut [u64], without: &[u64]) {
    rows.iter_mut().zip(without).for_each(|(word, other)| *word &= !other);
}

pub fn common(left: &[u64], right: &[u64]) -> Vec<u64> {
    left.iter().zip(right).map(|(left, right)| left & right).collect()
}

pub fn without(left: &[u64], right: &[u64]) -> Vec<u64> {
    left.iter().zip(right).map(|(left, right)| left & !right).collect()
}

/// The union of equally long sets.
pub fn union<'a>(sets: impl IntoIterator<Item = &'a Vec<u64>>, words: usize) -> Vec<u64> {
    let mut all = vec![0; words];
    sets.into_iter().for_each(|set| unite(&mut all, set));
    all
}

/// Makes `words` the set of the first `rows` rows.
pub fn fill_first(words: &mut [u64], rows: usize) {
    for (index, word) in words.iter_mut().enumerate() {
        let present = rows.saturating_sub(64 * index);
        *word = if present >= 64 { u64::MAX } else { (1 << present) - 1 };
    }
}

#[inline(always)]
pub fn for_each(words: &[u64], mut visit: impl FnMut(usize)) {
    for (index, &word) in words.iter().enumerate() {
        let mut rest = word;
        while rest != 0 {
            visit(64 * index + rest.trailing_zeros() as usize);
            rest &= rest - 1;
        }
    }
}

pub fn members(words: &[u64]) -> Vec<u32> {
    let mut rows = Vec::with_capacity(count(words));
    for_each(words, |row| rows.push(row as u32));
    rows
}

/// Packs the bits of `words` that lie under `mask` into `out`, which must just hold them.
#[inline(always)]
pub(crate) fn repack_inline<S: Simd>(simd: S, words: &[u64], mask: &[u64], out: &mut [u64]) {
    let (mut open, mut place) = (0, 0);
    for (&word, &mask) in words.iter().zip(mask) {
        let Some(slot) = out.get_mut(place / 64) else { return };
        let (packed, shift) = (extract_bits(simd, word, mask), place % 64);
        open |= packed << shift;
        *slot = open;
        let taken = mask.count_ones() as usize;
        open =
            std::hint::select_unpredictable(shift + taken >= 64, packed >> 1 >> (63 - shift), open);
        place += taken;
    }
    if let Some(slot) = out.get_mut(place / 64) {
        *slot = open;
    }
}

pub fn repack(words: &[u64], mask: &[u64], out: &mut [u64]) {
    vectorised!(simd => repack_inline(simd, words, mask, out))
}

/// Equally long sets of rows, one after another.
#[derive(Clone, Copy)]
pub struct Bitsets<'a> {
    pub words: &'a [u64],
    pub width: usize,
}

impl<'a> Bitsets<'a> {
    pub fn sets(&self) -> usize {
        self.words.len().checked_div(self.width).unwrap_or(0)
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &'a [u64] {
        &self.words[index * self.width..][..self.width]
    }

    /// Narrows `rows` to those in every one of the listed sets.
    pub fn narrow(&self, rows: &mut [u64], sets: &[u32]) {
        sets.iter().for_each(|&set| intersect(rows, self.get(set as usize)));
    }

    /// Every set with only the rows under `mask`, packed.
    pub fn repacked(&self, mask: &[u64]) -> Vec<u64> {
        let width = count(mask).div_ceil(64);
        let mut packed = vec![0; self.sets() * width];
        for (set, out) in packed.chunks_mut(width.max(1)).enumerate() {
            repack(self.get(set), mask, out);
        }
        packed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{force_level, level_names};

    #[test]
    fn repack_keeps_the_masked_bits_in_order_at_every_level() {
        let scramble = |seed: u64| seed.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(23);
        let words: Vec<u64> = (1..20).map(scramble).collect();
        let mut mask: Vec<u64> = (31..50).map(scramble).collect();
        (mask[0], mask[3], mask[4]) = (u64::MAX, 0, u64::MAX);
        let is_set = |row: &u32| words[*row as usize / 64] >> (row % 64) & 1 == 1;
        let kept = members(&mask);
        let expected: Vec<u32> =
            (0..kept.len() as u32).filter(|&at| is_set(&kept[at as usize])).collect();
        for level in level_names() {
            force_level(level).unwrap();
            let mut packed = vec![u64::MAX; kept.len().div_ceil(64)];
            repack(&words, &mask, &mut packed);
            assert_eq!(members(&packed), expected, "{level}");
        }
    }
}
