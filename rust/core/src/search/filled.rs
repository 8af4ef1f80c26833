//! One column of a histogram without its empty bins. A *place* counts only the bins that remain.

use super::coding::{Column, Kind};
use super::histogram::{Histogram, Sums, unpack};
use super::merit::Ordering;
use super::table::Table;
use crate::rules::{Condition, Values};

/// When levels are ordered, each gets this much more mass, and this share of the mean mass too.
const LEVEL_SMOOTHING: f64 = 2.0;
const LEVEL_SMOOTHING_SHARE: f64 = 0.1;

/// The bins of one column that have rows.
pub(super) struct Filled {
    pub bins: Vec<u32>,
    pub sums: Sums,
    /// How many of them are not that of missing values, which is last.
    pub present: usize,
}

impl Filled {
    pub fn new(lanes: usize, most_bins: usize) -> Self {
        Self { bins: Vec::new(), sums: Sums::new(lanes, most_bins), present: 0 }
    }

    pub fn load(&mut self, table: &Table, histogram: &Histogram, column: usize) {
        let (first, count) = (table.first_bins[column], table.columns[column].bins());
        let pair = |pair: usize| &histogram.sums[pair * table.bins() + first..][..count];
        self.bins.clear();
        self.bins.resize(count, 0);
        for lane in (0..histogram.whole.len()).step_by(2) {
            self.bins
                .iter_mut()
                .zip(pair(lane / 2))
                .for_each(|(is_filled, &sum)| *is_filled |= (sum != 0) as u32);
        }
        let mut kept = 0;
        for bin in 0..count {
            let is_filled = std::mem::take(&mut self.bins[bin]);
            self.bins[kept] = bin as u32;
            kept += is_filled as usize;
        }
        self.bins.truncate(kept);
        for lane in 0..histogram.whole.len() {
            let packed = pair(lane / 2);
            for (sum, &bin) in self.sums.lane_mut(lane).iter_mut().zip(&self.bins) {
                *sum = histogram.unit * unpack(packed[bin as usize], lane) as f64;
            }
        }
        self.sums.len = kept;
        self.present = kept - (self.bins.last() == Some(&(count as u32 - 1))) as usize;
    }

    pub fn has_gaps(&self) -> bool {
        self.present < self.bins.len()
    }

    /// Each place's numerator beyond its share of the whole's, and its mass.
    pub fn excesses(&self, whole: &[f64], ordering: Ordering) -> impl Iterator<Item = (f64, f64)> {
        let (lane, masses) = match ordering {
            Ordering::FirstOverSecond => (0, 1..2),
            Ordering::ShareOf { lane } => (lane, 0..whole.len()),
        };
        let ratio = whole[lane] / whole[masses.clone()].iter().sum::<f64>();
        self.sums.lane(lane).iter().enumerate().map(move |(place, numerator)| {
            let mass: f64 = masses.clone().map(|lane| self.sums.lane(lane)[place]).sum();
            (numerator - ratio * mass, mass)
        })
    }

    /// The places from the greatest excess for their mass to the least. Small levels are drawn to
    /// the middle, so that a short set names levels that matter.
    pub fn order(&self, whole: &[f64], ordering: Ordering) -> Vec<u32> {
        let excesses: Vec<(f64, f64)> = self.excesses(whole, ordering).collect();
        let mean = excesses.iter().map(|excess| excess.1).sum::<f64>() / excesses.len() as f64;
        let smoothing = LEVEL_SMOOTHING.min(mean) + LEVEL_SMOOTHING_SHARE * mean;
        let key = |(place, &(excess, mass)): (usize, &(f64, f64))| {
            let ratio = crate::column::sort_key(-excess / (mass + smoothing));
            ratio >> 24 << 24 | place as i64
        };
        let mut keys: Vec<i64> = excesses.iter().enumerate().map(key).collect();
        keys.sort_unstable();
        keys.into_iter().map(|key| key as u32 & 0xFF_FFFF).collect()
    }
}

/// The conditions for some places and for the others. The side with fewer levels is named; on a
/// tie, the one that was picked. The other side is named too if that takes no more names.
pub(super) fn name_levels(
    (position, column): (usize, &Column),
    filled: &Filled,
    inside: &[u32],
    prefers_outside: bool,
) -> [Condition; 2] {
    let mut side_of = vec![1; filled.bins.len()];
    inside.iter().for_each(|&place| side_of[place as usize] = 0);
    let mut codes = [Vec::new(), Vec::new()];
    for (&side, &bin) in side_of.iter().zip(&filled.bins).take(filled.present) {
        codes[side].push(column.values[column.starts[bin as usize] as usize] as u32);
    }
    let named = match codes[0].len().cmp(&codes[1].len()) {
        std::cmp::Ordering::Equal => prefers_outside as usize,
        order => order.is_gt() as usize,
    };
    let names = &codes[named];
    [0, 1].map(|side| {
        let of = |codes| {
            Condition::new(
                position,
                Values::Levels(codes),
                side_of.get(filled.present) == Some(&side),
            )
        };
        match column.kind {
            _ if side == named => of(names.clone()),
            Kind::Levels { count, .. } if count <= 2 * names.len() => {
                of((0..count as u32).filter(|code| names.binary_search(code).is_err()).collect())
            }
            _ => Condition { negated: true, ..of(names.clone()) },
        }
    })
}
