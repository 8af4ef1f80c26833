//! A table of codes, and the counting of any set of its rows.

use std::sync::OnceLock;

use super::{Test, Values};
use crate::column::{Codes, Labels};
use crate::engine::Engine;
use crate::{Result, bits, masks};

/// Codes of levels, or of bins if `ordered`. The code `levels` marks a missing value.
#[derive(Clone, Copy)]
pub struct GridColumn<'a> {
    pub codes: &'a [u16],
    pub levels: usize,
    pub ordered: bool,
}

pub struct Grid<'a> {
    pub(super) engine: &'a Engine,
    pub(super) columns: Vec<GridColumn<'a>>,
    /// For a column of few levels, a bitset for each.
    level_rows: Vec<Vec<Vec<u64>>>,
    pub(super) class_rows: Vec<Vec<u64>>,
    pub(super) weights: &'a [f64],
    rows: usize,
}

/// Rows of the target class and of all classes, by weight, and the plain number of rows.
#[derive(Clone, Copy, Default, Debug)]
pub(super) struct Tally {
    pub hits: f64,
    pub mass: f64,
    pub rows: f64,
}

impl std::ops::Add for Tally {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            hits: self.hits + other.hits,
            mass: self.mass + other.mass,
            rows: self.rows + other.rows,
        }
    }
}

impl std::ops::Sub for Tally {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self {
            hits: self.hits - other.hits,
            mass: self.mass - other.mass,
            rows: self.rows - other.rows,
        }
    }
}

impl Tally {
    pub fn misses(&self) -> f64 {
        self.mass - self.hits
    }

    pub fn is_pure(&self) -> bool {
        self.misses() <= 1e-12 * self.mass
    }
}

/// One class against the rest. The first group of rows is the class; the others share a weight.
pub(super) struct Target {
    pub groups: Vec<Vec<u64>>,
    weights: Vec<f64>,
}

impl Target {
    pub fn weigh(&self, counts: impl Iterator<Item = u32>) -> Tally {
        let mut tally = Tally::default();
        for (group, (rows, weight)) in counts.map(f64::from).zip(&self.weights).enumerate() {
            tally = tally
                + Tally {
                    hits: if group == 0 { rows * weight } else { 0.0 },
                    mass: rows * weight,
                    rows,
                };
        }
        tally
    }

    /// Lists the codes that have rows, from counts by code and group.
    pub fn weigh_levels(&self, counts: &[u32], filled: &mut Vec<(u32, Tally)>) {
        filled.resize(counts.len() / self.weights.len(), Default::default());
        let mut kept = 0;
        let mut list = |code: u32, tally: Tally| {
            filled[kept] = (code, tally);
            kept += (tally.rows > 0.0) as usize;
        };
        if let [own, other] = self.weights[..] {
            for (code, &[hits, misses]) in (0..).zip(counts.as_chunks().0) {
                let (hits, misses) = (hits as f64, misses as f64);
                let mass = hits * own + misses * other;
                list(code, Tally { hits: hits * own, mass, rows: hits + misses });
            }
        } else {
            for (code, counts) in (0..).zip(counts.chunks(self.weights.len())) {
                list(code, self.weigh(counts.iter().copied()));
            }
        }
        filled.truncate(kept);
    }

    pub fn tally(&self, rows: &[u64]) -> Tally {
        self.weigh(self.groups.iter().map(|group| bits::count_common(rows, group) as u32))
    }
}

/// For each column: rows by code (missing last), then by group.
pub(super) type Histograms = Vec<Vec<u32>>;

impl<'a> Grid<'a> {
    const FEW_LEVELS: usize = 16;

    pub fn new(
        engine: &'a Engine,
        columns: Vec<GridColumn<'a>>,
        labels: Labels,
        weights: &'a [f64],
    ) -> Result<Self> {
        let mut class_rows = labels.bitsets();
        class_rows
            .iter_mut()
            .zip(weights)
            .filter(|&(_, &weight)| weight == 0.0)
            .for_each(|(rows, _)| rows.fill(0));
        let level_rows = engine.map(&columns, |column| {
            let few = column.levels <= Self::FEW_LEVELS;
            Ok(if few {
                Labels { codes: column.codes, classes: column.levels }.bitsets()
            } else {
                Vec::new()
            })
        })?;
        Ok(Self { engine, columns, level_rows, class_rows, weights, rows: labels.rows() })
    }

    pub(super) fn every_row(&self) -> Vec<u64> {
        bits::union(&self.class_rows, self.rows.div_ceil(64))
    }

    pub(super) fn class_counts(&self, rows: &[u64]) -> Vec<u64> {
        self.class_rows.iter().map(|members| bits::count_common(rows, members) as u64).collect()
    }

    pub(super) fn target(&self, class: usize) -> Target {
        let mut target = Target {
            groups: vec![self.class_rows[class].clone()],
            weights: vec![self.weights[class]],
        };
        for (other, rows) in self.class_rows.iter().enumerate().filter(|&(other, _)| other != class)
        {
            match target.weights[1..].iter().position(|&weight| weight == self.weights[other]) {
                Some(place) => bits::unite(&mut target.groups[place + 1], rows),
                None => {
                    target.groups.push(rows.clone());
                    target.weights.push(self.weights[other]);
                }
            }
        }
        target
    }

    /// The rows among `rows` that pass a test.
    pub(super) fn passing(&self, rows: &[u64], test: &Test) -> Vec<u64> {
        let (column, level_rows) = (self.columns[test.column], &self.level_rows[test.column]);
        let mut passing = vec![0; rows.len()];
        match test.values {
            _ if !level_rows.is_empty() && !test.missing => {
                let chosen =
                    level_rows.iter().zip(0..).filter(|&(_, code)| test.values.contains(code));
                chosen.for_each(|(rows, _)| bits::unite(&mut passing, rows));
            }
            Values::Range(low, high) if !test.missing && bits::count(rows) > 2 * rows.len() => {
                masks::codes_between(
                    Codes::Medium(column.codes),
                    0..self.rows,
                    low as usize,
                    (high as usize).min(column.levels - 1),
                    &mut passing,
                );
            }
            _ => bits::for_each(rows, |row| {
                let code = column.codes[row] as usize;
                let passes = if code == column.levels {
                    test.missing
                } else {
                    test.values.contains(code as u32)
                };
                passing[row / 64] |= (passes as u64) << (row % 64);
            }),
        }
        bits::intersect(&mut passing, rows);
        passing
    }

    pub(super) fn covered<'t>(
        &self,
        rows: &[u64],
        tests: impl IntoIterator<Item = &'t Test>,
    ) -> Vec<u64> {
        tests.into_iter().fold(rows.to_vec(), |rows, test| self.passing(&rows, test))
    }

    /// Whether counting these rows means reading many codes one by one.
    pub(super) fn is_costly_to_count(&self, rows: &[u64]) -> bool {
        self.level_rows.iter().any(Vec::is_empty) && bits::count(rows) > 4096
    }

    /// Counts `rows` within each of the `groups`, for every column.
    pub(super) fn histograms(&self, rows: &[u64], groups: &[Vec<u64>]) -> Result<Histograms> {
        let subset = |group: &Vec<u64>| {
            let words = bits::common(rows, group);
            (bits::count(&words), words, OnceLock::new())
        };
        let subsets: Vec<_> = groups.iter().map(subset).collect();
        // In words of a bitset. Scattered codes cost more once the table outgrows the cache.
        let row_cost = if self.rows * self.columns.len() > 8_000_000 { 24 } else { 4 };
        let count = |(column, level_rows): (&GridColumn, &Vec<Vec<u64>>)| {
            let mut counts = vec![0; (column.levels + 1) * groups.len()];
            for (group, (size, words, members)) in subsets.iter().enumerate() {
                if !level_rows.is_empty() && level_rows.len() * words.len() < row_cost * size {
                    let mut missing = *size as u32;
                    for (code, rows) in level_rows.iter().enumerate() {
                        counts[code * groups.len() + group] =
                            bits::count_common(rows, words) as u32;
                        missing -= counts[code * groups.len() + group];
                    }
                    counts[column.levels * groups.len() + group] = missing;
                } else if *size > 0 {
                    // Fetching a batch before counting it lets the cache misses overlap.
                    let mut batch = [0; 512];
                    for rows in members.get_or_init(|| bits::members(words)).chunks(batch.len()) {
                        for (code, &row) in batch.iter_mut().zip(rows) {
                            *code = column.codes[row as usize];
                        }
                        for &code in &batch[..rows.len()] {
                            counts[code as usize * groups.len() + group] += 1;
                        }
                    }
                }
            }
            Ok(counts)
        };
        let columns = self.columns.iter().zip(&self.level_rows);
        let small =
            subsets.iter().map(|subset| subset.0).sum::<usize>() * self.columns.len() < 50_000;
        self.engine.map_if(!small, columns, count)
    }
}
