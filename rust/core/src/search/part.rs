//! The rows of a table on which one search runs: all of them, or those outside a fold.

use super::table::Table;
use crate::bits;

pub(super) struct Part<'a> {
    pub table: &'a Table<'a>,
    /// Fixed-point: they add up to at most 2^30, and one stands for `unit` rows.
    pub masses: Vec<u32>,
    pub unit: f64,
    /// The rows that have any mass.
    pub rows: Vec<u64>,
    /// The share of each class.
    pub prior: Vec<f64>,
    /// For each class: its first word in a bitset, and its rows from there on.
    class_words: Vec<(usize, Vec<u64>)>,
}

impl<'a> Part<'a> {
    pub fn whole(table: &'a Table) -> Self {
        Self::new(table, &table.copies)
    }

    /// Keeps so many of the copies of each row.
    pub fn new(table: &'a Table, copies: &[u32]) -> Self {
        let total: f64 = table.masses.iter().sum();
        let unit = 2f64.powi(total.log2().ceil() as i32 - 30);
        let shares = copies.iter().zip(&table.copies).map(|(&kept, &all)| kept as f64 / all as f64);
        let masses: Vec<u32> =
            shares.zip(&table.masses).map(|(share, mass)| (share * mass / unit) as u32).collect();
        let mut rows = vec![0; table.rows().div_ceil(64)];
        masses
            .iter()
            .enumerate()
            .for_each(|(row, &mass)| rows[row / 64] |= ((mass > 0) as u64) << (row % 64));
        let words_of = |rows: &std::ops::Range<usize>| {
            let first = rows.start / 64;
            let mut words = vec![0; rows.end.div_ceil(64) - first];
            bits::fill_first(&mut words, rows.end - 64 * first);
            words.iter_mut().take(1).for_each(|word| *word &= u64::MAX << (rows.start % 64));
            (first, words)
        };
        let class_words = table.class_rows.iter().map(words_of).collect();
        let mut part = Self { table, masses, unit, rows, prior: Vec::new(), class_words };
        let counts = part.counts(&part.rows);
        let total: f64 = counts.iter().sum();
        part.prior = counts.iter().map(|count| count / total).collect();
        part
    }

    pub fn classes(&self) -> usize {
        self.class_words.len()
    }

    /// The first row of a class's words, and the rows of the class under a `cover` from there on.
    pub fn members_among(&self, cover: &[u64], class: usize) -> (usize, Vec<u64>) {
        let (first, members) = &self.class_words[class];
        (64 * first, bits::common(&cover[*first..], members))
    }

    /// The rows of evidence of one class among some rows.
    pub fn count(&self, rows: &[u64], class: usize) -> f64 {
        let (first, members) = &self.class_words[class];
        self.unit * bits::sum_common(&rows[*first..], members, &self.masses[64 * first..]) as f64
    }

    /// Likewise for each class.
    pub fn counts(&self, rows: &[u64]) -> Vec<f64> {
        (0..self.classes()).map(|class| self.count(rows, class)).collect()
    }

    /// Likewise for all classes together.
    pub fn mass(&self, left: &[u64], right: &[u64]) -> f64 {
        self.unit * bits::sum_common(left, right, &self.masses) as f64
    }
}
