//! Sums of values over the rows in each bin. A row has a value in one *lane* or in two
//! neighbouring ones, packed into one integer so that a single addition serves both.

use super::part::Part;
use super::table::Table;
use crate::bits;
use crate::random::mix;

/// A histogram has at most so many lanes times bins, or else so many lanes.
const MAX_CELLS: usize = 1 << 21;
const FEWEST_LANES: usize = 8;
/// Thinning keeps every row whose residual is this large.
const LARGE_RESIDUAL: f64 = 0.15;

#[inline(always)]
pub(super) fn pack(first: i32, second: i32) -> i64 {
    ((second as i64) << 32) + first as i64
}

#[inline(always)]
pub(super) fn unpack(packed: i64, lane: usize) -> i32 {
    let first = packed as i32;
    if lane.is_multiple_of(2) { first } else { ((packed - first as i64) >> 32) as i32 }
}

/// Fixed-point values, whose sizes add up to about 2^30 at most.
pub(super) struct RowValues {
    pub packed: Vec<i64>,
    /// For each class, the pair of lanes that its rows add to.
    pair_of_class: Vec<usize>,
    pub lanes: usize,
    pub unit: f64,
}

impl RowValues {
    pub fn of_pairs(part: &Part, packed: Vec<i64>, unit: f64) -> Self {
        Self { packed, pair_of_class: vec![0; part.classes()], lanes: 2, unit }
    }

    /// Each row's mass, in the lane that `lane_of` gives for its class.
    pub fn of_classes(part: &Part, lanes: usize, lane_of: impl Fn(usize) -> usize) -> Self {
        let mut packed = Vec::with_capacity(part.masses.len());
        for (class, rows) in part.table.class_rows.iter().enumerate() {
            let shift = 32 * (lane_of(class) % 2);
            packed.extend(part.masses[rows.clone()].iter().map(|&mass| (mass as i64) << shift));
        }
        let pair_of_class = (0..part.classes()).map(|class| lane_of(class) / 2).collect();
        Self { packed, pair_of_class, lanes, unit: part.unit }
    }

    /// A lane for each class that has a count. Classes share lanes if a histogram would be huge,
    /// which hides some of a condition's gain but invents none.
    pub fn of_present_classes(part: &Part, counts: &[f64]) -> Self {
        let present: Vec<usize> = (0..counts.len()).filter(|&class| counts[class] > 0.0).collect();
        let lanes =
            present.len().clamp(1, (MAX_CELLS / part.table.bins().max(1)).max(FEWEST_LANES));
        Self::of_classes(part, lanes, |class| present.binary_search(&class).unwrap_or(0) % lanes)
    }

    /// Pairs of residual and curvature, for fewer rows. A row whose residual is small stays by
    /// chance and stands for others like it, which adds little noise (Ke and others 2017,
    /// "LightGBM"). Returns the values and the rows that stay.
    pub fn thinned(&self, part: &Part, seed: u64) -> (Self, Vec<u64>) {
        let threshold = (LARGE_RESIDUAL / self.unit) as f32;
        let (mut packed, mut rows) = (self.packed.clone(), vec![0; part.rows.len()]);
        vectorised!(_ => for ((word, values), first) in rows.iter_mut().zip(packed.chunks_mut(64)).zip((mix(seed) as u32 >> 1..).step_by(64)) {
            let mut stays = [0u8; 64];
            for ((value, stays), place) in values.iter_mut().zip(&mut stays).zip(0u32..) {
                let (residual, curvature) = (unpack(*value, 0) as f32, unpack(*value, 1) as f32);
                let chance = residual.abs() / threshold;
                let chance = if chance < 1.0 { chance } else { 1.0 };
                *stays = (crate::random::evenly_spread(first.wrapping_add(place)) < chance) as u8;
                let boost = if *stays == 1 { 1.0 / chance } else { 0.0 };
                *value = pack(crate::elementary::to_int(residual * boost), crate::elementary::to_int(curvature * boost));
            }
            *word = crate::masks::of_marks(&stays);
        });
        (Self::of_pairs(part, packed, self.unit), rows)
    }

    pub fn pair_of(&self, table: &Table, row: usize) -> usize {
        self.pair_of_class[table.classes[row] as usize]
    }

    /// The packed sums over some rows.
    pub fn totals(&self, table: &Table, rows: &[u64]) -> Vec<i64> {
        let mut totals = vec![0; self.lanes.div_ceil(2)];
        bits::for_each(rows, |row| totals[self.pair_of(table, row)] += self.packed[row]);
        totals
    }

    pub fn lane_of(&self, totals: &[i64], lane: usize) -> f64 {
        self.unit * unpack(totals[lane / 2], lane) as f64
    }

    pub fn unpacked(&self, totals: &[i64]) -> Vec<f64> {
        (0..self.lanes).map(|lane| self.lane_of(totals, lane)).collect()
    }
}

pub(super) struct Histogram {
    /// By pair of lanes, then bin.
    pub sums: Vec<i64>,
    totals: Vec<i64>,
    /// The sum of each lane over all the rows.
    pub whole: Vec<f64>,
    pub unit: f64,
}

impl Histogram {
    pub fn new(table: &Table, values: &RowValues, rows: &[u64]) -> Self {
        let (pairs, bins) = (values.lanes.div_ceil(2), table.bins());
        let (mut sums, mut totals) = (vec![0i64; pairs * bins], vec![0; pairs]);
        bits::for_each(rows, |row| {
            let (pair, value) =
                (if pairs == 1 { 0 } else { values.pair_of(table, row) }, values.packed[row]);
            totals[pair] += value;
            let sums = &mut sums[pair * bins..][..bins];
            let (fours, rest) = table.entries(row).as_chunks::<4>();
            fours.iter().for_each(|four| four.iter().for_each(|&bin| sums[bin as usize] += value));
            rest.iter().for_each(|&bin| sums[bin as usize] += value);
        });
        for (sums, total) in sums.chunks_mut(bins.max(1)).zip(&totals) {
            for (column, &first) in table.columns.iter().zip(&table.first_bins) {
                let own = &mut sums[first..][..column.bins()];
                own[column.commonest as usize] = total - own.iter().sum::<i64>();
            }
        }
        Self { sums, whole: values.unpacked(&totals), totals, unit: values.unit }
    }

    /// The histogram of the rows that are in this one and not in `part`.
    pub fn without(&self, part: &Self, values: &RowValues) -> Self {
        let subtract = |all: &[i64], some: &[i64]| {
            all.iter().zip(some).map(|(all, some)| all - some).collect()
        };
        let totals: Vec<i64> = subtract(&self.totals, &part.totals);
        Self {
            sums: subtract(&self.sums, &part.sums),
            whole: values.unpacked(&totals),
            totals,
            unit: self.unit,
        }
    }
}

/// Sums over some sets of rows, by lane and then set.
pub(super) struct Sums {
    values: Vec<f64>,
    capacity: usize,
    pub len: usize,
}

impl Sums {
    pub fn new(lanes: usize, capacity: usize) -> Self {
        Self { values: vec![0.0; lanes * capacity], capacity, len: 0 }
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> &[f64] {
        &self.values[lane * self.capacity..][..self.len]
    }

    /// With the places that are not yet in use.
    #[inline(always)]
    pub fn lane_mut(&mut self, lane: usize) -> &mut [f64] {
        &mut self.values[lane * self.capacity..][..self.capacity]
    }

    /// Makes each set the rest of a `whole`.
    pub fn invert(&mut self, whole: &[f64]) {
        let len = self.len;
        vectorised!(_ => for (lane, &total) in whole.iter().enumerate() {
            self.lane_mut(lane)[..len].iter_mut().for_each(|sum| *sum = total - *sum);
        })
    }
}
