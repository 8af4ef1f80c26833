//! A table of codes, and the counting of any set of its rows.

use std::sync::OnceLock;

use crate::column::{Codes, Labels};
use crate::engine::Engine;
use crate::rules::{Condition, Values};
use crate::{Result, bits, masks};

/// Testing this many rows one by one costs as much as comparing a whole word of them.
const ROWS_FOR_A_WORD: usize = 2;
/// Counting one listed row costs as much as counting the bits of this many words; and of more,
/// once the codes outgrow the processor's cache.
const WORDS_FOR_A_ROW: usize = 4;
const WORDS_FOR_AN_UNCACHED_ROW: usize = 24;
const CACHED_CELLS: usize = 8_000_000;
/// Fewer cells are counted sooner than another thread could join in.
const THREADED_CELLS: usize = 50_000;

/// Codes of levels, or of the bins between `cuts`. The code `levels` marks a missing value.
#[derive(Clone, Copy)]
pub struct GridColumn<'a> {
    pub codes: &'a [u16],
    pub levels: usize,
    pub cuts: Option<&'a [f64]>,
}

impl GridColumn<'_> {
    /// The values that the codes from `first` to `last` stand for.
    pub(super) fn values(&self, first: u32, last: u32) -> Values {
        let Some(cuts) = self.cuts else { return Values::Levels((first..=last).collect()) };
        let above =
            cuts.get((first as usize).wrapping_sub(1)).copied().unwrap_or(f64::NEG_INFINITY);
        Values::Interval {
            above,
            at_most: cuts.get(last as usize).copied().unwrap_or(f64::INFINITY),
        }
    }

    /// Whether each code passes a condition, with that of missing values last.
    fn lookup(&self, condition: &Condition) -> Vec<bool> {
        let value = |code: usize| match self.cuts {
            Some(cuts) => cuts.get(code).copied().unwrap_or(f64::INFINITY),
            None => code as f64,
        };
        (0..self.levels)
            .map(|code| condition.passes(value(code)))
            .chain([condition.missing])
            .collect()
    }
}

pub struct Grid<'a> {
    pub(super) engine: &'a Engine,
    pub(super) columns: Vec<GridColumn<'a>>,
    /// For a column of few levels, a bitset for each.
    level_rows: Vec<Vec<Vec<u64>>>,
    pub(super) class_rows: Vec<Vec<u64>>,
    labels: Labels<'a>,
    /// The rows that one unit of mass stands for; and the same times each class's weight.
    pub(super) unit: f64,
    pub(super) weights: &'a [f64],
}

/// Rows of the target class and of all classes, by weight, and their mass without class weights.
#[derive(Clone, Copy, Default, Debug)]
pub struct Tally {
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
pub(super) struct Target<'a> {
    labels: Labels<'a>,
    pub groups: Vec<Vec<u64>>,
    weights: Vec<f64>,
}

impl Target<'_> {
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
        self.weigh(
            self.groups.iter().map(|group| vectorised!(_ => self.labels.common_mass(rows, group))),
        )
    }
}

/// For each column: rows by code (missing last), then by group.
pub(super) type Histograms = Vec<Vec<u32>>;

impl<'a> Grid<'a> {
    const FEW_LEVELS: usize = 16;

    pub fn new(
        engine: &'a Engine,
        columns: Vec<GridColumn<'a>>,
        labels: Labels<'a>,
        unit: f64,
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
            Ok(if few { Labels::new(column.codes, column.levels).bitsets() } else { Vec::new() })
        })?;
        Ok(Self { engine, columns, level_rows, class_rows, labels, unit, weights })
    }

    pub(super) fn every_row(&self) -> Vec<u64> {
        bits::union(&self.class_rows, self.labels.rows().div_ceil(64))
    }

    pub(super) fn class_counts(&self, rows: &[u64]) -> Vec<u32> {
        let mass = |members: &Vec<u64>| vectorised!(_ => self.labels.common_mass(rows, members));
        self.class_rows.iter().map(mass).collect()
    }

    pub(super) fn target(&self, class: usize) -> Target<'a> {
        let mut target = Target {
            labels: self.labels,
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

    /// The rows among `rows` that pass a condition.
    pub(super) fn passing(&self, rows: &[u64], condition: &Condition) -> Vec<u64> {
        let (column, level_rows) =
            (self.columns[condition.column], &self.level_rows[condition.column]);
        let (lookup, mut passing) = (column.lookup(condition), vec![0; rows.len()]);
        let first = lookup.iter().position(|&passes| passes).unwrap_or(0);
        let last = lookup.iter().rposition(|&passes| passes).unwrap_or(0);
        let is_dense = bits::count(rows) > ROWS_FOR_A_WORD * rows.len();
        if !level_rows.is_empty() && !condition.missing {
            let chosen = level_rows.iter().zip(&lookup).filter(|&(_, &passes)| passes);
            chosen.for_each(|(rows, _)| bits::unite(&mut passing, rows));
        } else if is_dense && !lookup[first..=last].contains(&false) {
            let codes = Codes::Medium(column.codes);
            masks::codes_between(codes, 0..self.labels.rows(), first, last, &mut passing);
        } else {
            bits::for_each(rows, |row| {
                passing[row / 64] |= (lookup[column.codes[row] as usize] as u64) << (row % 64);
            });
        }
        bits::intersect(&mut passing, rows);
        passing
    }

    pub(super) fn covered(&self, rows: &[u64], body: &[Condition]) -> Vec<u64> {
        body.iter().fold(rows.to_vec(), |rows, condition| self.passing(&rows, condition))
    }

    /// The mass of `rows` within each of the `groups`, for every column.
    pub(super) fn histograms(&self, rows: &[u64], groups: &[Vec<u64>]) -> Result<Histograms> {
        let subsets: Vec<_> = groups.iter().map(|group| Subset::new(rows, group)).collect();
        let fits_cache = self.labels.rows() * self.columns.len() <= CACHED_CELLS;
        let row_cost = if fits_cache { WORDS_FOR_A_ROW } else { WORDS_FOR_AN_UNCACHED_ROW };
        let count = |(column, level_rows): (&GridColumn, &Vec<Vec<u64>>)| {
            let mut counts = vec![0; (column.levels + 1) * groups.len()];
            let has_bitsets = !level_rows.is_empty() && self.labels.weights.is_none();
            for (group, subset) in subsets.iter().enumerate().filter(|(_, subset)| subset.size > 0)
            {
                let add = |code: usize, mass: u32| counts[code * groups.len() + group] += mass;
                if has_bitsets && level_rows.len() * rows.len() < row_cost * subset.size {
                    subset.count_by_bitsets(level_rows, add);
                } else {
                    subset.count_by_rows(column.codes, self.labels, add);
                }
            }
            Ok(counts)
        };
        let cells = subsets.iter().map(|subset| subset.size).sum::<usize>() * self.columns.len();
        self.engine.map_if(
            cells >= THREADED_CELLS,
            self.columns.iter().zip(&self.level_rows),
            count,
        )
    }
}

/// Some rows as a bitset and, once that is needed, as a list.
struct Subset {
    size: usize,
    words: Vec<u64>,
    members: OnceLock<Vec<u32>>,
}

impl Subset {
    fn new(rows: &[u64], group: &[u64]) -> Self {
        let words = bits::common(rows, group);
        Self { size: bits::count(&words), words, members: OnceLock::new() }
    }

    fn count_by_bitsets(&self, level_rows: &[Vec<u64>], mut add: impl FnMut(usize, u32)) {
        let mut missing = self.size;
        for (code, rows) in level_rows.iter().enumerate() {
            let count = bits::count_common(rows, &self.words);
            add(code, count as u32);
            missing -= count;
        }
        add(level_rows.len(), missing as u32);
    }

    fn count_by_rows(&self, codes: &[u16], labels: Labels, mut add: impl FnMut(usize, u32)) {
        // Fetching a batch before counting it lets the cache misses overlap.
        let mut batch = [0; 512];
        for rows in self.members.get_or_init(|| bits::members(&self.words)).chunks(batch.len()) {
            for (code, &row) in batch.iter_mut().zip(rows) {
                *code = codes[row as usize];
            }
            for (&code, &row) in batch.iter().zip(rows) {
                add(code as usize, labels.weight(row as usize));
            }
        }
    }
}
