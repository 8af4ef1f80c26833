//! Borrowed columns: numbers read a block at a time, level codes, and class labels.

use std::ops::Range;

/// Rows handled at once. A block of 64-bit values stays in the first-level cache.
pub const BLOCK: usize = 2048;
pub const BLOCK_WORDS: usize = BLOCK / 64;
/// Some rows of a block.
pub type Mask = [u64; BLOCK_WORDS];

/// A numeric column in any storage. Missing values read as NaN.
pub trait Numbers: Sync {
    /// `buffer.len()` values from row `start`: in place if possible, else through `buffer`.
    fn read<'a>(&'a self, start: usize, buffer: &'a mut [f64]) -> &'a [f64];

    /// Whether other columns lie between this one's values, so that they are best read together.
    fn is_interleaved(&self) -> bool {
        false
    }
}

impl Numbers for Vec<f64> {
    fn read<'a>(&'a self, start: usize, buffer: &'a mut [f64]) -> &'a [f64] {
        &self[start..start + buffer.len()]
    }
}

#[derive(Clone, Copy)]
pub enum Codes<'a> {
    Narrow(&'a [u8]),
    Medium(&'a [u16]),
    Wide(&'a [u32]),
}

/// A categorical column. Any code of `count` or more is missing.
#[derive(Clone, Copy)]
pub struct Levels<'a> {
    pub codes: Codes<'a>,
    pub count: usize,
}

impl Levels<'_> {
    /// Calls `visit(out[i], code)` for the row `start + i`, with `count` for a missing value.
    #[inline(always)]
    pub fn zip<T>(
        &self,
        start: usize,
        out: impl IntoIterator<Item = T>,
        mut visit: impl FnMut(T, usize),
    ) {
        macro_rules! each {
            ($codes:expr) => {
                for (slot, &code) in out.into_iter().zip(&$codes[start..]) {
                    visit(slot, (code as usize).min(self.count));
                }
            };
        }
        match self.codes {
            Codes::Narrow(codes) => each!(codes),
            Codes::Medium(codes) => each!(codes),
            Codes::Wide(codes) => each!(codes),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Column<'a> {
    Numbers(&'a dyn Numbers),
    Levels(Levels<'a>),
}

/// The class of each row. A row whose code is `classes` takes no part in the fit.
#[derive(Clone, Copy)]
pub struct Labels<'a> {
    pub codes: &'a [u16],
    pub classes: usize,
}

impl Labels<'_> {
    pub fn rows(&self) -> usize {
        self.codes.len()
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self { codes: &self.codes[rows], classes: self.classes }
    }

    /// One bitset of rows for each class.
    pub fn bitsets(&self) -> Vec<Vec<u64>> {
        let bitset = |class: usize| {
            let mut words = vec![0; self.rows().div_ceil(64)];
            crate::masks::codes_between(
                Codes::Medium(self.codes),
                0..self.rows(),
                class,
                class,
                &mut words,
            );
            words
        };
        (0..self.classes).map(bitset).collect()
    }
}

/// The position of the largest value; the first on ties.
pub fn first_max<T: PartialOrd>(values: impl IntoIterator<Item = T>) -> usize {
    let larger = |best: (usize, T), next: (usize, T)| if next.1 > best.1 { next } else { best };
    values.into_iter().enumerate().reduce(larger).map_or(0, |(index, _)| index)
}
