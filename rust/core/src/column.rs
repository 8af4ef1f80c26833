//! Borrowed columns: numbers read a tile at a time, level codes, and class labels.

use std::ops::Range;

/// Rows handled at once. A tile of 64-bit values stays in the first-level cache.
pub const TILE: usize = 2048;
pub const TILE_WORDS: usize = TILE / 64;
/// Some rows of a tile.
pub type Mask = [u64; TILE_WORDS];

/// A numeric column in any storage. Missing values read as NaN.
pub trait Numbers: Sync {
    /// `buffer.len()` values from row `start`: in place if possible, else through `buffer`.
    fn read<'a>(&'a self, start: usize, buffer: &'a mut [f64]) -> &'a [f64];

    /// The values of some rows, which are in order.
    fn gather(&self, rows: &[u32], out: &mut [f64]);

    /// Whether other columns lie between this one's values, so that they are best read together.
    fn is_interleaved(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy)]
pub enum Codes<'a> {
    Narrow(&'a [u8]),
    Medium(&'a [u16]),
    Wide(&'a [u32]),
}

impl Codes<'_> {
    #[inline(always)]
    pub fn get(&self, row: usize) -> u32 {
        match self {
            Self::Narrow(codes) => codes[row] as u32,
            Self::Medium(codes) => codes[row] as u32,
            Self::Wide(codes) => codes[row],
        }
    }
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
    /// Whole numbers that add up to less than 2^32, so that sums are exact in any order. Without
    /// them each row weighs one, and bit counts do the work. A *mass* is a sum of these.
    pub weights: Option<&'a [u32]>,
}

impl<'a> Labels<'a> {
    pub fn new(codes: &'a [u16], classes: usize) -> Self {
        Self { codes, classes, weights: None }
    }

    #[inline(always)]
    pub fn weight(&self, row: usize) -> u32 {
        self.weights.map_or(1, |weights| weights[row])
    }

    /// The mass of the rows in both sets.
    #[inline(always)]
    pub fn common_mass(&self, left: &[u64], right: &[u64]) -> u32 {
        match self.weights {
            None => crate::bits::count_common_inline(left, right) as u32,
            Some(weights) => crate::bits::sum_common(left, right, weights),
        }
    }

    pub fn rows(&self) -> usize {
        self.codes.len()
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        let weights = self.weights.map(|weights| &weights[rows.clone()]);
        Self { codes: &self.codes[rows], classes: self.classes, weights }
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

/// An integer that sorts as the number does, in which zero has one sign.
#[inline(always)]
pub fn sort_key(value: f64) -> i64 {
    let bits = (value + 0.0).to_bits() as i64;
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}
