//! Vector comparisons that turn values into bitsets. Bits past the last row are zero.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use crate::column::{Codes, Levels, Mask, TILE, TILE_WORDS};
use crate::engine::spans;
use crate::simd::prefetch_beyond;

#[inline(always)]
fn compare<S: Simd, V: SimdBase<S>>(
    simd: S,
    values: &[V::Element],
    out: &mut [u64],
    test: impl Fn(V) -> V::Mask,
) {
    let (whole, rest) = values.as_chunks::<64>();
    for (word, chunk) in out.iter_mut().zip(whole) {
        *word = compare_word(simd, chunk, &test);
    }
    if let Some(&first) = rest.first() {
        let mut padded = [first; 64];
        padded[..rest.len()].copy_from_slice(rest);
        out[whole.len()] = compare_word(simd, &padded, &test) & ((1 << rest.len()) - 1);
    }
}

#[inline(always)]
fn compare_word<S: Simd, V: SimdBase<S>>(
    simd: S,
    chunk: &[V::Element; 64],
    test: &impl Fn(V) -> V::Mask,
) -> u64 {
    let mut word = 0u64;
    // A chain of rotations, because the compiler turns independent shifts into slow vector code.
    for values in chunk.chunks_exact(V::LEN) {
        word = (word | test(V::from_slice(simd, values)).to_bitmask()).rotate_right(V::LEN as u32);
    }
    word
}

#[inline(always)]
fn numbers_between_with<S: Simd>(simd: S, values: &[f64], low: f64, high: f64, out: &mut [u64]) {
    prefetch_beyond(simd, &values[..values.len().min(256)]);
    if low == f64::NEG_INFINITY {
        compare(
            simd,
            values,
            out,
            #[inline(always)]
            |x: S::f64s| x.simd_le(high),
        );
    } else {
        compare(
            simd,
            values,
            out,
            #[inline(always)]
            |x: S::f64s| x.simd_ge(low) & x.simd_le(high),
        );
    }
}

/// Rows with `low <= x <= high`.
pub fn numbers_between(values: &[f64], low: f64, high: f64, out: &mut [u64]) {
    vectorised!(simd => numbers_between_with(simd, values, low, high, out))
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// Joins the masks before they leave their registers, which is the slow step.
    #[inline(always)]
    fn joined_at_most(_token: Avx512, vectors: [std::arch::x86_64::__m512d; 8], cut: f64) -> u64 {
        use std::arch::x86_64::*;
        let one = |at: usize| _mm512_cmp_pd_mask::<_CMP_LE_OQ>(vectors[at], _mm512_set1_pd(cut));
        let two = |at: usize| _mm512_kunpackb(one(at + 1).into(), one(at).into());
        let four = |at: usize| _mm512_kunpackw(two(at + 2).into(), two(at).into());
        _mm512_kunpackd(four(4).into(), four(0).into())
    }
);

#[inline(always)]
fn word_at_most<S: Simd>(_simd: S, vectors: [f64x8<S>; 8], cut: f64) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = _simd.level().as_avx512() {
        let mut registers = [vectors[0].into(); 8];
        for (register, vector) in registers.iter_mut().zip(vectors) {
            *register = vector.into();
        }
        return joined_at_most(token, registers, cut);
    }
    let mut word = 0u64;
    for vector in vectors {
        word = (word | vector.simd_le(cut).to_bitmask()).rotate_right(8);
    }
    word
}

/// Returns whether the values are certainly all present.
#[inline(always)]
fn numbers_at_most_with<S: Simd>(simd: S, values: &[f64], cuts: &[f64], out: &mut [Mask]) -> bool {
    let (whole, rest) = values.as_chunks::<64>();
    let (mut padded, mut sums) = ([f64::NAN; 64], [f64x8::splat(simd, 0.0); 8]);
    padded[..rest.len()].copy_from_slice(rest);
    for (place, chunk) in whole.iter().chain((!rest.is_empty()).then_some(&padded)).enumerate() {
        // Loaded once for all the cuts, since most columns straddle cache lines.
        let mut vectors = sums;
        for at in 0..8 {
            vectors[at] = f64x8::from_slice(simd, &chunk[8 * at..][..8]);
            sums[at % 2] += vectors[at];
        }
        for (&cut, mask) in cuts.iter().zip(out.iter_mut()) {
            mask[place] = word_at_most(simd, vectors, cut);
        }
    }
    !(sums[0] + sums[1]).reduce_sum().is_nan()
}

/// For each cut, the rows with `x <= cut`; and last, the rows that are not missing.
pub fn numbers_at_most(values: &[f64], cuts: &[f64], out: &mut [Mask]) {
    if vectorised!(simd => numbers_at_most_with(simd, values, cuts, out)) {
        crate::bits::fill_first(&mut out[cuts.len()], values.len());
    } else {
        numbers_between(values, f64::NEG_INFINITY, f64::INFINITY, &mut out[cuts.len()]);
    }
}

#[inline(always)]
fn numbers_missing_with<S: Simd>(simd: S, values: &[f64], out: &mut [u64]) {
    compare(
        simd,
        values,
        out,
        #[inline(always)]
        |x: S::f64s| x.is_nan(),
    );
}

pub fn numbers_missing(values: &[f64], out: &mut [u64]) {
    vectorised!(simd => numbers_missing_with(simd, values, out))
}

#[inline(always)]
fn codes_between_with<S: Simd>(
    simd: S,
    codes: Codes,
    rows: Range<usize>,
    (low, high): (usize, usize),
    out: &mut [u64],
) {
    macro_rules! between {
        ($codes:expr, $code:ty, $vector:ty) => {
            match <$code>::try_from(low) {
                Ok(low) if low as usize <= high => {
                    let span = high.min(<$code>::MAX as usize) as $code - low;
                    compare(
                        simd,
                        &$codes[rows],
                        out,
                        #[inline(always)]
                        |x: $vector| (x - low).simd_le(span),
                    )
                }
                _ => out[..rows.len().div_ceil(64)].fill(0),
            }
        };
    }
    match codes {
        Codes::Narrow(codes) => between!(codes, u8, S::u8s),
        Codes::Medium(codes) => between!(codes, u16, S::u16s),
        Codes::Wide(codes) => between!(codes, u32, S::u32s),
    }
}

/// Rows with `low <= code <= high`.
pub fn codes_between(codes: Codes, rows: Range<usize>, low: usize, high: usize, out: &mut [u64]) {
    vectorised!(simd => codes_between_with(simd, codes, rows, (low, high), out))
}

/// Rows whose code is marked in `lookup`. Its last entry stands for every larger code too.
pub fn codes_among(codes: Codes, rows: Range<usize>, lookup: &[bool], out: &mut [u64]) {
    let levels = Levels { codes, count: lookup.len() - 1 };
    let mut marks = [0; TILE];
    for (rows, out) in spans(rows, TILE).zip(out.chunks_mut(TILE_WORDS)) {
        levels.zip(rows.start, &mut marks[..rows.len()], |mark, code| *mark = lookup[code] as u8);
        codes_between(Codes::Narrow(&marks), 0..rows.len(), 1, 1, out);
    }
}

/// The word whose bits are 64 marks, each zero or one.
#[inline(always)]
pub fn of_marks(marks: &[u8; 64]) -> u64 {
    let byte =
        |marks: &[u8; 8]| u64::from_le_bytes(*marks).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    marks.as_chunks::<8>().0.iter().rev().fold(0, |word, marks| word << 8 | byte(marks))
}
