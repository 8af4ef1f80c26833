//! Sets of rows, 64 to a word.

use fearless_simd::Simd;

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
