//! The conditions on one column, and the rows of a tile that pass them.

use std::ops::{Range, RangeInclusive};

use super::{Condition, Values};
use crate::column::{Codes, Column, Mask, TILE, TILE_WORDS};
use crate::count::Slotted;
use crate::{bits, masks};

/// What a number of few digits becomes in a 32-bit column, if that is another number. A condition
/// that names the one passes the other too.
pub fn single_precision_twin(value: f64) -> Option<f64> {
    let twin = value as f32 as f64;
    let is_short = || format!("{value:.5e}").parse() == Ok(value);
    (twin != value && twin.is_finite() && value.fract() != 0.0 && is_short()).then_some(twin)
}

/// The closed ranges of the numbers that a condition names, in order.
fn ranges(values: &Values) -> Vec<(f64, f64)> {
    let &Values::Interval { above, at_most } = values else { return Vec::new() };
    match values.point().and_then(single_precision_twin) {
        Some(twin) => [twin.min(at_most), twin.max(at_most)].map(|point| (point, point)).to_vec(),
        None if above == f64::NEG_INFINITY => vec![(above, at_most)],
        None if above < at_most => vec![(above.next_up(), at_most)],
        None => Vec::new(),
    }
}

/// The slots of a column that pass one condition.
pub(super) struct Passing {
    /// The run for missing values has no upper end.
    pub runs: Vec<RangeInclusive<usize>>,
    /// The same by slot, where the runs are too many to compare with one by one.
    lookup: Option<Vec<bool>>,
}

impl Passing {
    const FEW_RUNS: usize = 6;

    /// Of levels, the last slot before that of missing values holds every level not listed.
    fn new(condition: &Condition, column: &Slotted) -> Self {
        let missing = column.slots() - 1;
        let mut runs: Vec<_> = match (column, &condition.values) {
            (Slotted::Bins(_, locator), values) => {
                let bins = |(low, high)| locator.bin(low)..=locator.bin(high);
                ranges(values).into_iter().map(bins).collect()
            }
            (Slotted::Levels(_), Values::Levels(codes)) => runs_of(codes),
            (Slotted::Levels(_), interval) => {
                let listed = 0..missing.saturating_sub(1) as u32;
                runs_of(&listed.filter(|&code| interval.contains(code as f64)).collect::<Vec<_>>())
            }
        };
        if condition.negated {
            let starts = [0].into_iter().chain(runs.iter().map(|run| run.end() + 1));
            let ends = runs.iter().map(|run| *run.start()).chain([missing]);
            let gaps = starts.zip(ends).filter(|(start, end)| start < end);
            runs = gaps.map(|(start, end)| start..=end - 1).collect();
        }
        runs.extend(condition.missing.then_some(missing..=usize::MAX));
        let lookup = (runs.len() > Self::FEW_RUNS).then(|| {
            let mut lookup = vec![false; missing + 1];
            runs.iter().for_each(|run| lookup[*run.start()..=missing.min(*run.end())].fill(true));
            lookup
        });
        Self { runs, lookup }
    }

    fn test(&self, codes: Codes, rows: Range<usize>, mask: &mut Mask) {
        mask.fill(0);
        if let Some(lookup) = &self.lookup {
            return masks::codes_among(codes, rows, lookup, mask);
        }
        let mut matches = [0; TILE_WORDS];
        for run in &self.runs {
            masks::codes_between(codes, rows.clone(), *run.start(), *run.end(), &mut matches);
            bits::unite(mask, &matches);
        }
    }
}

fn runs_of(codes: &[u32]) -> Vec<RangeInclusive<usize>> {
    let runs = codes.chunk_by(|code, next| code + 1 == *next);
    runs.map(|run| run[0] as usize..=run[run.len() - 1] as usize).collect()
}

/// The conditions on one column, with the column cut at all their bounds.
pub(super) struct ColumnTests<'a> {
    conditions: &'a [Condition],
    ranges: Vec<Vec<(f64, f64)>>,
    pub column: Slotted<'a>,
    pub passing: Vec<Passing>,
}

impl<'a> ColumnTests<'a> {
    /// Past this many conditions, it pays to bin numbers once and compare the narrow codes.
    const FEW: usize = 12;

    pub fn new(column: Column<'a>, conditions: &'a [Condition]) -> Self {
        let ranges: Vec<_> = conditions.iter().map(|condition| ranges(&condition.values)).collect();
        let lows = ranges.iter().flatten().map(|range| range.0);
        let lows = lows.filter(|&low| low > f64::NEG_INFINITY).map(f64::next_down);
        let highs = ranges.iter().flatten().map(|range| range.1);
        let edges = lows.chain(highs.filter(|&high| high < f64::INFINITY));
        let mut cuts: Vec<f64> = edges.map(|edge| edge + 0.0).collect();
        cuts.sort_unstable_by(f64::total_cmp);
        cuts.dedup();
        let column = Slotted::new(column, cuts);
        let passing = conditions.iter().map(|condition| Passing::new(condition, &column)).collect();
        Self { conditions, ranges, column, passing }
    }

    /// Writes one mask for each condition.
    pub fn run(&self, rows: Range<usize>, buffer: &mut [f64], out: &mut [Mask]) {
        match &self.column {
            Slotted::Levels(levels) => self.test_codes(levels.codes, rows, out),
            Slotted::Bins(numbers, _) if self.conditions.len() <= Self::FEW => {
                let values = numbers.read(rows.start, buffer);
                for ((condition, ranges), mask) in self.conditions.iter().zip(&self.ranges).zip(out)
                {
                    test_numbers(condition, ranges, values, mask);
                }
            }
            Slotted::Bins(..) => {
                let mut bins = [0; TILE];
                self.column.read(rows.start, buffer, &mut bins[..rows.len()]);
                if self.column.slots() > 256 {
                    return self.test_codes(Codes::Wide(&bins), 0..rows.len(), out);
                }
                let mut narrow = [0; TILE];
                vectorised!(_ => for (code, &bin) in narrow.iter_mut().zip(&bins) {
                    *code = bin as u8;
                });
                self.test_codes(Codes::Narrow(&narrow), 0..rows.len(), out);
            }
        }
    }

    fn test_codes(&self, codes: Codes, rows: Range<usize>, out: &mut [Mask]) {
        for (passing, mask) in self.passing.iter().zip(out) {
            passing.test(codes, rows.clone(), mask);
        }
    }
}

fn test_numbers(condition: &Condition, ranges: &[(f64, f64)], values: &[f64], out: &mut Mask) {
    let mut other = [0; TILE_WORDS];
    out.fill(0);
    for &(low, high) in ranges {
        masks::numbers_between(values, low, high, &mut other);
        bits::unite(out, &other);
    }
    if condition.negated {
        masks::numbers_between(values, f64::NEG_INFINITY, f64::INFINITY, &mut other);
        bits::subtract(&mut other, out);
        *out = other;
    }
    if condition.missing {
        masks::numbers_missing(values, &mut other);
        bits::unite(out, &other);
    }
}
