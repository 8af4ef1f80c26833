//! One column of a sample as the ranks of its values, and the bins into which those fall.

use std::ops::Range;

use crate::binning::{Rounding, Unit};
use crate::column::Codes;
use crate::masks;
use crate::rules::{Condition, Values};

/// The tails get finer bins, down to this many rows.
const TAIL_ROWS: f64 = 6.0;
/// A value is a spike if it has this many times the rows of the average value.
const SPIKE: f64 = 20.0;
const MAX_SPIKES: usize = 4;
/// A repeated extreme is a code, such as -999, if it is this share of the range from the next.
const REMOTE: f64 = 0.1;

/// Up to this many whole numbers may be codes, such as days, so each can be named.
const MAX_CODES: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Number(Unit),
    /// Codes into so many levels, some of which the sample may lack.
    Levels {
        count: usize,
        is_ordered: bool,
    },
}

/// The distinct values in order, and each row's place among them. Missing values come after.
pub(super) struct Ranked {
    pub values: Vec<f64>,
    pub ranks: Vec<u32>,
}

impl Ranked {
    pub fn new(column: &[f64]) -> Self {
        Self::by_counting(column).unwrap_or_else(|| Self::by_sorting(column))
    }

    /// For whole numbers in a small range, which need no sort.
    fn by_counting(column: &[f64]) -> Option<Self> {
        const ABSENT: u32 = u32::MAX;
        let (low, high, fractions) = vectorised!(_ => {
            let (mut low, mut high, mut fractions) = (i32::MAX, i32::MIN, false);
            for &value in column {
                let (whole, is_present) = (value as i32, !value.is_nan());
                fractions |= is_present & (whole as f64 != value);
                low = low.min(if is_present { whole } else { i32::MAX });
                high = high.max(if is_present { whole } else { i32::MIN });
            }
            (low as i64, high as i64, fractions)
        });
        let range = usize::try_from(high - low + 1)
            .ok()
            .filter(|&range| !fractions && range <= 4 * column.len() + 256)?;
        let offset =
            |&value: &f64| if value.is_nan() { range as u32 } else { (value as i64 - low) as u32 };
        let mut ranks: Vec<u32> = column.iter().map(offset).collect();
        let (mut rank_of, mut values) = (vec![ABSENT; range + 1], Vec::new());
        ranks.iter().for_each(|&offset| rank_of[offset as usize] = 0);
        for (rank, value) in
            rank_of[..range].iter_mut().zip(low..).filter(|(rank, _)| **rank != ABSENT)
        {
            *rank = values.len() as u32;
            values.push(value as f64);
        }
        rank_of[range] = values.len() as u32;
        ranks.iter_mut().for_each(|rank| *rank = rank_of[*rank as usize]);
        Some(Self { values, ranks })
    }

    fn by_sorting(column: &[f64]) -> Self {
        let present = column.iter().zip(0u32..).filter(|(value, _)| !value.is_nan());
        let mut sorted: Vec<(i64, u32)> =
            present.map(|(&value, row)| (crate::column::sort_key(value), row)).collect();
        sorted.sort_unstable_by_key(|&(key, _)| key);
        let (mut values, mut ranks) =
            (Vec::with_capacity(sorted.len()), vec![u32::MAX; column.len()]);
        for equal in sorted.chunk_by(|left, right| left.0 == right.0) {
            equal.iter().for_each(|&(_, row)| ranks[row as usize] = values.len() as u32);
            values.push(column[equal[0].1 as usize] + 0.0);
        }
        ranks.iter_mut().for_each(|rank| *rank = (*rank).min(values.len() as u32));
        Self { values, ranks }
    }
}

enum Ranks {
    Narrow(Vec<u8>),
    Medium(Vec<u16>),
    Wide(Vec<u32>),
}

pub(super) struct Column {
    pub kind: Kind,
    pub values: Vec<f64>,
    ranks: Ranks,
    /// The first rank of each bin. The last bin is that of missing values.
    pub starts: Vec<u32>,
    /// The bins of single values that a condition may name.
    pub special: Vec<u32>,
    pub has_gaps: bool,
    /// The bin with the most rows, which histograms get by subtraction.
    pub commonest: u32,
    /// 1 or -1 if the second class may only rise, or only fall, with the column; else 0.
    pub trend: i8,
    pub rounding: Rounding,
}

impl Column {
    /// Keeps the given rows, which have the given `masses`. Numbers get about `bins` bins.
    pub fn new(
        ranked: Ranked,
        (kind, trend): (Kind, i8),
        (rows, masses): (&[u32], &[f64]),
        bins: usize,
    ) -> Self {
        let Ranked { values, ranks } = ranked;
        let kept = rows.iter().map(|&row| ranks[row as usize]);
        let ranks = match values.len() {
            0..=0xFF => Ranks::Narrow(kept.map(|rank| rank as u8).collect()),
            0x100..=0xFFFF => Ranks::Medium(kept.map(|rank| rank as u16).collect()),
            _ => Ranks::Wide(kept.collect()),
        };
        let rounding = match kind {
            Kind::Number(unit) => Rounding::new(unit, &values),
            Kind::Levels { .. } => Rounding::MIDDLE_CODE,
        };
        let (starts, special) = ((0..=values.len() as u32).collect(), Vec::new());
        let mut column = Self {
            kind,
            values,
            ranks,
            starts,
            special,
            has_gaps: false,
            commonest: 0,
            trend,
            rounding,
        };
        let mut by_rank = vec![0.0; column.values.len() + 1];
        column.levels().zip(0, masses, |&mass, rank| by_rank[rank] += mass);
        column.has_gaps = by_rank[column.values.len()] > 0.0;
        if let Kind::Number(_) = kind {
            column.place_bins(&by_rank[..column.values.len()], bins);
        }
        let mass_of = |bin: usize| by_rank[column.ranks_in(bin..bin + 1)].iter().sum::<f64>();
        column.commonest = crate::column::first_max((0..column.bins()).map(mass_of)) as u32;
        column
    }

    /// Quantiles, moved to the roundest number nearby; and a bin for each special value.
    fn place_bins(&mut self, masses: &[f64], bins: usize) {
        let (values, count) = (&self.values, self.values.len());
        let (spikes, codes) = (spikes(masses), remote_codes(values, masses));
        if count > bins {
            let running = |total: &mut f64, &mass: &f64| {
                *total += mass;
                Some(*total)
            };
            let ends: Vec<f64> = masses.iter().scan(0.0, running).collect();
            let total = ends[count - 1];
            let rank_at =
                |share: f64| ends.partition_point(|&end| end < share * total).min(count - 1);
            let start_near = |(share, leeway): (f64, f64)| {
                let (low, high) = (rank_at(share - leeway), rank_at(share + leeway));
                let cut = if low < high {
                    self.rounding.roundest(values[low], values[high])
                } else {
                    values[low]
                };
                values.partition_point(|&value| value <= cut) as u32
            };
            let step = 1.0 / bins as f64;
            let even = (1..bins).map(|bin| (bin as f64 * step, 0.45 * step));
            let tail = std::iter::successors(Some(step / 2.0), |share| Some(share / 2.0));
            let tail = tail.take_while(|share| share * total >= TAIL_ROWS);
            let tails = tail.flat_map(|share| [(share, share / 4.0), (1.0 - share, share / 4.0)]);
            let mut starts: Vec<u32> = even.chain(tails).map(start_near).collect();
            starts.extend(spikes.iter().chain(&codes).flat_map(|&rank| [rank, rank + 1]));
            starts.extend([0, count as u32]);
            starts.sort_unstable();
            starts.dedup();
            self.starts = starts;
        }
        // At either end a threshold says the same as naming the value, and reads better.
        let is_inner = |&rank: &u32| rank > 0 && rank as usize + 1 < count;
        let are_codes = count <= MAX_CODES && values.iter().all(|value| value.fract() == 0.0);
        let named = if are_codes { (0..count as u32).collect() } else { spikes };
        let named = named.into_iter().filter(is_inner).chain(codes);
        self.special = named.map(|rank| self.bin_of(rank) as u32).collect();
        self.special.sort_unstable();
        self.special.dedup();
    }

    /// With that of missing values.
    pub fn bins(&self) -> usize {
        self.starts.len()
    }

    pub fn bin_of(&self, rank: u32) -> usize {
        self.starts.partition_point(|&start| start <= rank) - 1
    }

    pub fn ranks_in(&self, bins: Range<usize>) -> Range<usize> {
        let end = self.starts.get(bins.end).map_or(self.values.len() + 1, |&start| start as usize);
        self.starts[bins.start] as usize..end
    }

    pub fn levels(&self) -> crate::column::Levels<'_> {
        let codes = match &self.ranks {
            Ranks::Narrow(ranks) => Codes::Narrow(ranks),
            Ranks::Medium(ranks) => Codes::Medium(ranks),
            Ranks::Wide(ranks) => Codes::Wide(ranks),
        };
        crate::column::Levels { codes, count: self.values.len() }
    }

    /// The threshold between two ranks.
    pub fn cut_between(&self, below: usize, above: usize) -> f64 {
        self.rounding.in_gap(self.values[below], self.values[above])
    }

    /// The ranks of the values in an interval.
    pub fn ranks_within(&self, above: f64, at_most: f64) -> Range<usize> {
        let first =
            self.values.partition_point(|&value| value <= above && above > f64::NEG_INFINITY);
        first..self.values.partition_point(|&value| value <= at_most)
    }

    /// The rows, out of so many, whose rank is in a range.
    pub fn rows_ranked(&self, ranks: Range<usize>, rows: usize) -> Vec<u64> {
        let mut cover = vec![0; rows.div_ceil(64)];
        if !ranks.is_empty() {
            masks::codes_between(
                self.levels().codes,
                0..rows,
                ranks.start,
                ranks.end - 1,
                &mut cover,
            );
        }
        cover
    }

    /// The rows, out of so many, that pass a condition on this column.
    pub fn cover(&self, condition: &Condition, rows: usize) -> Vec<u64> {
        const FEW_RUNS: usize = 12;
        let count = self.values.len();
        let runs: Vec<Range<usize>> = match &condition.values {
            &Values::Interval { above, at_most } => vec![self.ranks_within(above, at_most)],
            Values::Levels(codes) => codes
                .iter()
                .map(|&code| self.ranks_within(code as f64 - 0.5, code as f64))
                .collect(),
        };
        let mut cover = vec![0; rows.div_ceil(64)];
        if runs.len() > FEW_RUNS {
            let mut lookup = vec![false; count + 1];
            runs.into_iter().for_each(|run| lookup[run].fill(true));
            masks::codes_among(self.levels().codes, 0..rows, &lookup, &mut cover);
        } else {
            runs.into_iter()
                .for_each(|run| crate::bits::unite(&mut cover, &self.rows_ranked(run, rows)));
        }
        if condition.negated {
            cover = crate::bits::without(&self.rows_ranked(0..count, rows), &cover);
        }
        if condition.missing {
            crate::bits::unite(&mut cover, &self.rows_ranked(count..count + 1, rows));
        }
        cover
    }
}

/// The ranks of the few values that have far more rows than the others.
fn spikes(masses: &[f64]) -> Vec<u32> {
    let least = SPIKE * masses.iter().sum::<f64>() / masses.len() as f64;
    let mut spikes: Vec<u32> =
        (0..).zip(masses).filter(|&(_, &mass)| mass >= least).map(|(rank, _)| rank).collect();
    spikes.sort_by(|&left, &right| masses[right as usize].total_cmp(&masses[left as usize]));
    spikes.truncate(MAX_SPIKES);
    spikes
}

/// The ranks of infinities, and of repeated extremes far from all other values.
fn remote_codes(values: &[f64], masses: &[f64]) -> Vec<u32> {
    let first = values.partition_point(|&value| value == f64::NEG_INFINITY);
    let end = values.partition_point(|&value| value < f64::INFINITY);
    let mut ranks: Vec<usize> = (0..first).chain(end..values.len()).collect();
    if let [least, second, .., next_to_last, greatest] = values[first..end] {
        // Few values are far apart by their nature.
        let far = (next_to_last - second) * REMOTE.max(10.0 / (end - first) as f64);
        ranks.extend((second - least > far && masses[first] > 2.0).then_some(first));
        ranks.extend((greatest - next_to_last > far && masses[end - 1] > 2.0).then_some(end - 1));
    }
    ranks.into_iter().map(|rank| rank as u32).collect()
}
