//! A sample, coded for searching. Equal rows are merged, and the rows of a class lie together.

use std::ops::Range;

use super::coding::{Column, Kind, Ranked};
use crate::engine::{Engine, ensure_memory, spans};
use crate::random::mix;
use crate::rules::{Condition, Values};
use crate::{Result, bits};

/// A numeric column gets the root of the rows as its number of bins, within these.
const FEWEST_BINS: usize = 16;
const USUAL_BINS: usize = 64;

pub struct SampleColumn<'a> {
    /// Numbers or the codes of levels, with NaN for missing values.
    pub values: &'a [f64],
    pub kind: Kind,
    /// 1 or -1 if the second class may only rise, or only fall, with the column; else 0.
    pub trend: i8,
}

pub struct Sample<'a> {
    pub columns: Vec<SampleColumn<'a>>,
    pub classes: &'a [u16],
    pub class_count: usize,
    /// Each row's weight, on any scale, and how many separate observations share that.
    pub masses: &'a [f64],
    pub copies: &'a [u32],
    /// Orders the rows, and so decides the folds.
    pub seed: u64,
}

pub(super) struct Table<'a> {
    pub engine: &'a Engine,
    pub columns: Vec<Column>,
    pub classes: Vec<u16>,
    pub class_rows: Vec<Range<usize>>,
    /// In rows of evidence.
    pub masses: Vec<f64>,
    pub copies: Vec<u32>,
    /// Where each column's bins start in a histogram, and then their number.
    pub first_bins: Vec<usize>,
    /// The bins of each row, but for the commonest of each column.
    entries: Vec<u32>,
    entry_starts: Vec<u32>,
    /// Unless the rows weigh the same: each one's part in the variance of a gain, as its mass
    /// claims it to be and as it is.
    variances: Option<[Vec<u32>; 2]>,
}

/// Equal rows of a sample, as one.
struct Merged {
    row: u32,
    mass: f64,
    squares: f64,
    copies: u32,
}

fn merge_equal_rows(sample: &Sample, ranked: &[Ranked]) -> Vec<Merged> {
    let mut hashes = vec![mix(sample.seed); sample.classes.len()];
    for column in ranked {
        vectorised!(_ => for (hash, &rank) in hashes.iter_mut().zip(&column.ranks) {
            *hash = mix(*hash ^ rank as u64);
        });
    }
    // The class takes the top bits, so that its rows end up together.
    let key = |row: usize| (sample.classes[row] as u64) << 54 | hashes[row] >> 10;
    let mut order: Vec<(u64, u32)> = (0..hashes.len()).map(|row| (key(row), row as u32)).collect();
    order.sort_unstable_by_key(|&(key, _)| key);
    let merge = |equal: &mut [(u64, u32)]| {
        equal.sort_unstable_by_key(|&(_, row)| sample.masses[row as usize].to_bits());
        let mut merged = Merged { row: equal[0].1, mass: 0.0, squares: 0.0, copies: 0 };
        for &(_, row) in &*equal {
            let (mass, copies) = (sample.masses[row as usize], sample.copies[row as usize]);
            merged.mass += mass;
            merged.squares += mass * mass / copies as f64;
            merged.copies += copies;
        }
        merged
    };
    order.chunk_by_mut(|left, right| left.0 == right.0).map(merge).collect()
}

/// The masses in rows of evidence, and the variances of [`Table`]. A row's residual is taken to
/// be that of guessing the class shares.
fn weigh_evidence(
    rows: &[Merged],
    classes: &[u16],
    class_count: usize,
) -> (Vec<f64>, Option<[Vec<u32>; 2]>) {
    if rows.iter().all(|row| row.squares == row.mass) {
        return (rows.iter().map(|row| row.mass).collect(), None);
    }
    let mut totals = vec![0.0; class_count];
    rows.iter().zip(classes).for_each(|(row, &class)| totals[class as usize] += row.mass);
    let total: f64 = totals.iter().sum();
    let residual = |class: &u16| (1.0 - totals[*class as usize] / total).powi(2).max(1e-12);
    let variances = |of: fn(&Merged) -> f64| -> (Vec<u32>, f64) {
        let terms = rows.iter().zip(classes).map(|(row, class)| of(row) * residual(class));
        let sum: f64 = terms.clone().sum();
        (terms.map(|term| (term / sum * (1 << 30) as f64).round() as u32).collect(), sum)
    };
    let ((claimed, claimed_sum), (actual, actual_sum)) =
        (variances(|row| row.mass), variances(|row| row.squares));
    (rows.iter().map(|row| row.mass * claimed_sum / actual_sum).collect(), Some([claimed, actual]))
}

impl<'a> Table<'a> {
    pub fn new(engine: &'a Engine, sample: &Sample) -> Result<Self> {
        const BYTES_FOR_A_CELL: usize = 20;
        let cells = sample.columns.len() * sample.classes.len();
        ensure_memory("the search for rules", BYTES_FOR_A_CELL * cells)?;
        let is_heavy = cells > 20_000;
        let ranked =
            engine.map_if(is_heavy, &sample.columns, |column| Ok(Ranked::new(column.values)))?;
        let merged = merge_equal_rows(sample, &ranked);
        let rows: Vec<u32> = merged.iter().map(|merged| merged.row).collect();
        let classes: Vec<u16> = rows.iter().map(|&row| sample.classes[row as usize]).collect();
        let (masses, variances) = weigh_evidence(&merged, &classes, sample.class_count);
        let bins = bins_for(sample, masses.iter().sum());
        let columns = engine.map_if(
            is_heavy,
            ranked.into_iter().zip(&sample.columns),
            |(ranked, column)| {
                Ok(Column::new(ranked, (column.kind, column.trend), (&rows, &masses), bins))
            },
        )?;
        let first_of = |class: usize| classes.partition_point(|&other| (other as usize) < class);
        let mut first_bins = vec![0];
        columns
            .iter()
            .for_each(|column| first_bins.push(first_bins[first_bins.len() - 1] + column.bins()));
        let mut table = Self {
            engine,
            columns,
            class_rows: (0..sample.class_count)
                .map(|class| first_of(class)..first_of(class + 1))
                .collect(),
            classes,
            masses,
            copies: merged.iter().map(|merged| merged.copies).collect(),
            first_bins,
            entries: Vec::new(),
            entry_starts: vec![0],
            variances,
        };
        table.list_entries(is_heavy)?;
        Ok(table)
    }

    fn list_entries(&mut self, is_heavy: bool) -> Result<()> {
        const ROWS_AT_ONCE: usize = 256;
        const SKIPPED: u32 = u32::MAX;
        let entry_of_rank = |(column, &first): (&Column, &usize)| {
            let mut entries = vec![SKIPPED; column.values.len() + 1];
            for bin in (0..column.bins()).filter(|&bin| bin != column.commonest as usize) {
                entries[column.ranks_in(bin..bin + 1)].fill((first + bin) as u32);
            }
            entries
        };
        let lookups: Vec<Vec<u32>> =
            self.columns.iter().zip(&self.first_bins).map(entry_of_rank).collect();
        let width = self.columns.len();
        let pieces = self.engine.map_if(is_heavy, spans(0..self.rows(), ROWS_AT_ONCE), |rows| {
            let (mut entries, mut lengths) = (vec![0; rows.len() * width], vec![0; rows.len()]);
            for (column, lookup) in self.columns.iter().zip(&lookups) {
                column.levels().zip(
                    rows.start,
                    lengths.iter_mut().enumerate(),
                    |(row, length), rank| {
                        entries[row * width + *length] = lookup[rank];
                        *length += (lookup[rank] != SKIPPED) as usize;
                    },
                );
            }
            let mut packed = Vec::with_capacity(lengths.iter().sum());
            (0..).zip(&lengths).for_each(|(row, &length)| {
                packed.extend_from_slice(&entries[row * width..][..length])
            });
            Ok((packed, lengths))
        })?;
        self.entries.reserve(pieces.iter().map(|(entries, _)| entries.len()).sum());
        for (entries, lengths) in pieces {
            self.entries.extend(entries);
            for length in lengths {
                self.entry_starts
                    .push(self.entry_starts[self.entry_starts.len() - 1] + length as u32);
            }
        }
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.classes.len()
    }

    pub fn bins(&self) -> usize {
        self.first_bins[self.columns.len()]
    }

    /// Whether a histogram takes long enough to be worth handing to another thread.
    pub fn is_large(&self) -> bool {
        self.entries.len() + 8 * self.bins() > 40_000
    }

    #[inline(always)]
    pub fn entries(&self, row: usize) -> &[u32] {
        &self.entries[self.entry_starts[row] as usize..self.entry_starts[row + 1] as usize]
    }

    pub fn every_row(&self) -> Vec<u64> {
        let mut rows = vec![0; self.rows().div_ceil(64)];
        bits::fill_first(&mut rows, self.rows());
        rows
    }

    pub fn passing(&self, condition: &Condition) -> Vec<u64> {
        self.columns[condition.column].cover(condition, self.rows())
    }

    pub fn cover<'c>(&self, body: impl IntoIterator<Item = &'c Condition>) -> Vec<u64> {
        let mut rows = self.every_row();
        body.into_iter().for_each(|condition| bits::intersect(&mut rows, &self.passing(condition)));
        rows
    }

    /// Whether a condition has a bound on a column whose bins hide values.
    pub fn is_coarse(&self, condition: &Condition) -> bool {
        let column = &self.columns[condition.column];
        let is_bound = matches!(condition.values, Values::Interval { .. })
            && condition.values.point().is_none();
        is_bound && column.bins() <= column.values.len()
    }

    /// The condition that the other rows pass, if one of the same size does. With `gaps` false,
    /// it may not pass missing values.
    pub fn opposite(&self, condition: &Condition, gaps: bool) -> Option<Condition> {
        let column = &self.columns[condition.column];
        let (values, negated) = match (&condition.values, column.kind) {
            (Values::Levels(codes), Kind::Levels { count, .. })
                if !condition.negated && count <= 2 * codes.len() =>
            {
                (
                    Values::Levels(
                        (0..count as u32).filter(|code| !codes.contains(code)).collect(),
                    ),
                    false,
                )
            }
            (&Values::Interval { above, at_most }, _) if condition.values.point().is_none() => {
                match condition.size() {
                    1 if above.is_finite() => (Values::at_most(above), false),
                    1 => (Values::above(at_most), false),
                    _ => return None,
                }
            }
            (values, _) => (values.clone(), !condition.negated),
        };
        let missing = column.has_gaps && !condition.missing;
        (gaps || !missing).then_some(Condition {
            column: condition.column,
            values,
            negated,
            missing,
        })
    }

    /// Whether every row is as good evidence as its mass says.
    pub fn is_even(&self) -> bool {
        self.variances.is_none()
    }

    /// How many times a gain overstates its evidence, as a few heavy rows may lie behind it.
    pub fn dispersion(&self, cover: &[u64], among: &[u64]) -> f64 {
        let Some(variances) = &self.variances else { return 1.0 };
        let sums = |rows: &[u64]| {
            variances.each_ref().map(|terms| bits::sum_common(rows, among, terms) as f64)
        };
        let ([claimed, actual], [all_claimed, all_actual]) = (sums(cover), sums(among));
        let outside = (all_actual - actual) / (all_claimed - claimed).max(1.0);
        (actual / claimed.max(1.0)).max(outside).max(1.0)
    }

    /// The sign that the weight of a body must have, or zero; `None` if no sign would do.
    pub fn required_sign(&self, body: &[Condition]) -> Option<i8> {
        body.iter().try_fold(0, |sign, condition| {
            let trend = self.columns[condition.column].trend;
            let own = match condition.values {
                _ if trend == 0 => 0,
                Values::Interval { above, at_most } if above.is_finite() && at_most.is_finite() => {
                    return None;
                }
                Values::Interval { above, at_most } => {
                    trend * (above.is_finite() as i8 - at_most.is_finite() as i8)
                }
                Values::Levels(_) => {
                    trend * (condition.passes(1.0) as i8 - condition.passes(0.0) as i8)
                }
            };
            (own * sign >= 0).then_some(if own == 0 { sign } else { own })
        })
    }
}

/// The bins of a numeric column: fewer for few rows, and enough to part many classes.
fn bins_for(sample: &Sample, rows: f64) -> usize {
    const MAX_CELLS: usize = 1 << 24;
    let affordable = MAX_CELLS / (sample.class_count * sample.columns.len()).max(1);
    let for_rows = (rows.sqrt() as usize).clamp(FEWEST_BINS, USUAL_BINS);
    for_rows.max((2 * sample.class_count).min(affordable))
}
