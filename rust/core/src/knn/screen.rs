//! A floor under the errors of many forward candidates at once, for wide tables.
//!
//! The candidates of a step share all variables but one. So each row's neighbours are ordered once
//! by the shared ones, and read in that order with a candidate in each vector lane, until the
//! shared distance alone is too far. Only errors that rounding and ties cannot change are counted;
//! a candidate that passes is then scored exactly.

use fearless_simd::prelude::*;

use super::tree::{Lanes, WIDTH};
use super::{Scorer, Variable};
use crate::Result;

/// The neighbours that a lane keeps, which is one more than the largest k that it can judge.
const KEPT: usize = 32;
/// Neighbours join those kept this many at a time.
const BATCH: usize = 16;
/// A key is a 32-bit squared distance with a class in these bits.
const CLASS: u32 = 31;
/// Two distances are apart if they differ by this factor, which covers rounding and the class.
const GROWTH: f32 = 1.0 + 3.0 * CLASS as f32 * f32::EPSILON;
/// Further from their middle, values could overflow a 32-bit distance.
const MAX_REACH: f64 = 1e12;
/// Ordering every row's neighbours pays from so many candidates, and up to so many rows for each.
pub(super) const MIN_CANDIDATES: usize = 32;
const ROWS_FOR_A_CANDIDATE: usize = 15;
/// Beaten candidates leave their lanes after each round of at most this many rows.
const ROUND_ROWS: usize = 128;

#[derive(Clone, Copy, Default)]
pub(super) struct Floor {
    /// The candidate makes at least so many errors at every k.
    pub errors: u64,
    /// The share of the rows that it took to show that.
    pub lasted: f64,
}

/// A row, and the others by their shared distance: each a key, then a row number.
struct Query {
    row: usize,
    others: Vec<u64>,
}

/// The errors of each lane, for each number of neighbours.
type Errors = [[u32; WIDTH]; KEPT];

struct Screen<'a> {
    scorer: &'a Scorer<'a>,
    weights: &'a [f64],
    shared: Vec<usize>,
}

/// A floor for each `(column, set)`, or zero where screening would not pay. Counting stops once a
/// floor is above `max_errors`.
pub(super) fn floors(
    scorer: &Scorer,
    candidates: &[(usize, Vec<usize>)],
    (weights, grades): (&[f64], &[u8]),
    max_errors: u64,
) -> Result<Vec<Floor>> {
    let (rows, mut floors) = (scorer.labels.rows(), vec![Floor::default(); candidates.len()]);
    let Some((first, set)) = candidates.first() else { return Ok(floors) };
    let shared: Vec<usize> = set.iter().copied().filter(|column| column != first).collect();
    let is_forward = shared.len() < set.len();
    let screen = Screen { scorer, weights, shared };
    let mut alive: Vec<_> = (0..candidates.len())
        .filter(|&place| screen.suits(candidates[place].0))
        .map(|place| (place, vec![0; scorer.ks.len()]))
        .collect();
    if !is_forward || !screen.pays(alive.len()) {
        return Ok(floors);
    }
    let (mut hardest_first, mut done): (Vec<usize>, _) = ((0..rows).collect(), 0);
    hardest_first.sort_by_key(|&row| grades.get(row));
    for round in hardest_first.chunks(ROUND_ROWS) {
        let queries = scorer.engine.map(round, |&row| Ok(screen.query(row)))?;
        scorer.engine.map(alive.chunks_mut(WIDTH), |block| {
            let columns: Vec<_> = block.iter().map(|(place, _)| candidates[*place].0).collect();
            let found = screen.errors(&columns, &queries);
            for (lane, (_, errors)) in block.iter_mut().enumerate() {
                errors
                    .iter_mut()
                    .zip(scorer.ks)
                    .for_each(|(sum, &k)| *sum += found[k][lane] as u64);
            }
            Ok(())
        })?;
        done += round.len();
        alive.retain(|(place, errors)| {
            let errors = errors.iter().copied().min().unwrap_or(0);
            floors[*place] = Floor { errors, lasted: done as f64 / rows as f64 };
            errors <= max_errors
        });
        if alive.is_empty() {
            break;
        }
    }
    Ok(floors)
}

impl Screen<'_> {
    fn variable(&self, column: usize) -> &Variable<'_> {
        &self.scorer.variables[column]
    }

    fn reach(&self, column: usize) -> f64 {
        self.variable(column).reach * self.weights[column]
    }

    /// A column of few values leaves mostly ties, which prove nothing.
    fn suits(&self, column: usize) -> bool {
        let variable = self.variable(column);
        let has_many_values = 8 * variable.most_twins <= variable.values.len();
        !variable.categorical && has_many_values && self.reach(column) < MAX_REACH
    }

    fn pays(&self, candidates: usize) -> bool {
        let Scorer { labels, ks, .. } = self.scorer;
        candidates >= MIN_CANDIDATES
            && labels.rows() <= ROWS_FOR_A_CANDIDATE * candidates
            && labels.classes <= CLASS as usize + 1
            && ks.iter().all(|&k| k < KEPT)
            && !self.shared.is_empty()
            && self.shared.iter().all(|&column| self.reach(column) < MAX_REACH)
    }

    fn query(&self, row: usize) -> Query {
        let mut distances = vec![0.0; self.scorer.labels.rows()];
        for &column in &self.shared {
            let (Variable { values, categorical, .. }, weight) =
                (self.variable(column), self.weights[column]);
            for (distance, &value) in distances.iter_mut().zip(*values) {
                let gap = value - values[row];
                *distance +=
                    if *categorical { f64::from(gap != 0.0) } else { (gap * weight).powi(2) };
            }
        }
        let entry = |((&distance, &class), other): ((&f64, &u16), u64)| {
            u64::from((distance as f32).to_bits() & !CLASS | class as u32) << 32 | other
        };
        let mut others: Vec<u64> =
            distances.iter().zip(self.scorer.labels.codes).zip(0..).map(entry).collect();
        others.swap_remove(row);
        others.sort_unstable();
        Query { row, others }
    }

    /// The sure errors on some rows, with each of the `columns` beside the shared ones.
    fn errors(&self, columns: &[usize], queries: &[Query]) -> Errors {
        let (mut table, mut margins) =
            (vec![[0.0; WIDTH]; self.scorer.labels.rows()], [0.0; WIDTH]);
        for (lane, &column) in columns.iter().enumerate() {
            let (variable, weight) = (self.variable(column), self.weights[column]);
            for (lanes, value) in table.iter_mut().zip(variable.values) {
                lanes[lane] = ((value - variable.middle) * weight) as f32;
            }
            margins[lane] = 4.0 * f32::EPSILON * self.reach(column) as f32 + 1e-18;
        }
        let mut errors = [[0; WIDTH]; KEPT];
        vectorised!(simd => self.count(simd, (&table, &margins), queries, &mut errors));
        errors
    }

    #[inline(always)]
    fn count<S: Simd>(
        &self,
        simd: S,
        (table, margins): (&[Lanes], &Lanes),
        queries: &[Query],
        errors: &mut Errors,
    ) {
        for first in (0..WIDTH).step_by(S::f32s::LEN) {
            let margin = S::f32s::from_slice(simd, &margins[first..][..S::f32s::LEN]);
            let mut wrong = [S::u32s::splat(simd, 0); KEPT];
            for query in queries {
                let keys = self.nearest(simd, (table, first), query);
                self.judge(simd, (&keys, margin), query.row, &mut wrong);
            }
            for (errors, wrong) in errors.iter_mut().zip(wrong) {
                wrong.store_slice(&mut errors[first..][..S::u32s::LEN]);
            }
        }
    }

    /// The keys of each lane's nearest neighbours, in order, for the lanes from the `first`.
    #[inline(always)]
    fn nearest<S: Simd>(
        &self,
        simd: S,
        (table, first): (&[Lanes], usize),
        query: &Query,
    ) -> [S::u32s; KEPT] {
        let (lanes, none) = (first..first + S::f32s::LEN, S::u32s::splat(simd, u32::MAX));
        let own = S::f32s::from_slice(simd, &table[query.row][lanes.clone()]);
        let (mut kept, mut others) = ([none; KEPT], query.others.iter());
        loop {
            let (mut batch, mut count, furthest) = ([none; BATCH], 0, kept[KEPT - 1]);
            let horizon = u64::from(furthest.reduce_max() | CLASS) << 32 | u32::MAX as u64;
            for &entry in others.by_ref().take_while(|&&entry| entry <= horizon) {
                let shared = S::u32s::splat(simd, (entry >> 32) as u32);
                let gap =
                    S::f32s::from_slice(simd, &table[entry as u32 as usize][lanes.clone()]) - own;
                let distance = gap.mul_add(gap, S::f32s::from_bits(shared));
                let key = distance.to_bits() & !CLASS | shared & CLASS;
                batch[count % BATCH] = key;
                count += key.simd_lt(furthest).any_true() as usize;
                if count == BATCH {
                    break;
                }
            }
            merge::<S>(&mut kept, batch);
            if count < BATCH {
                return kept;
            }
        }
    }

    /// Adds to `wrong[k]` in the lanes where the nearest k surely outvote the row's class.
    #[inline(always)]
    fn judge<S: Simd>(
        &self,
        simd: S,
        (keys, margin): (&[S::u32s; KEPT], S::f32s),
        row: usize,
        wrong: &mut [S::u32s; KEPT],
    ) {
        let (Scorer { worth, labels, .. }, zero) = (self.scorer, S::u32s::splat(simd, 0));
        let own = labels.codes[row] as usize;
        // A score is the votes, above a mark that is higher for a surely nearer first vote.
        let mut scores = [zero; CLASS as usize + 1];
        let mut mark = S::u32s::splat(simd, KEPT as u32 - 1);
        let mut near = S::f32s::from_bits(keys[0] & !CLASS).sqrt();
        for k in 1..KEPT {
            let (voter, mut rival) = (keys[k - 1] & CLASS, zero);
            for (class, (score, &worth)) in scores.iter_mut().zip(*worth).enumerate() {
                let raised = score.max(mark) + KEPT as u32 * worth as u32;
                *score = voter.simd_eq(class as u32).select(raised, *score);
                rival = if class == own { rival } else { rival.max(*score) };
            }
            // Past the last row the key is not a number, and so apart from nothing.
            let far = S::f32s::from_bits(keys[k] & !CLASS).sqrt();
            let is_apart = (near * GROWTH + margin).simd_lt(far);
            let is_wrong = is_apart & rival.simd_gt(scores[own]);
            wrong[k] = is_wrong.select(wrong[k] + worth[own] as u32, wrong[k]);
            (near, mark) = (far, is_apart.select(mark - 1, mark));
        }
    }
}

/// Keeps the least of both in order, in each lane (Batcher 1968, "Sorting networks and their
/// applications").
#[inline(always)]
fn merge<S: Simd>(kept: &mut [S::u32s; KEPT], mut batch: [S::u32s; BATCH]) {
    // The distances must be constants, so that the vectors stay in registers.
    macro_rules! exchange {
        ($keys:expr; $($flip:literal)*) => {$(
            for low in 0..$keys.len() {
                let high = low ^ $flip;
                if low < high {
                    let (left, right) = ($keys[low], $keys[high]);
                    ($keys[low], $keys[high]) = (left.min(right), left.max(right));
                }
            }
        )*};
    }
    exchange!(batch; 1 3 1 7 2 1 15 4 2 1);
    for (kept, &new) in kept.iter_mut().rev().zip(&batch) {
        *kept = kept.min(new);
    }
    let (lower, upper) = kept.split_at_mut(BATCH);
    for (low, high) in lower.iter_mut().zip(upper) {
        (*low, *high) = (low.min(*high), low.max(*high));
    }
    for half in kept.as_chunks_mut::<BATCH>().0 {
        exchange!(half; 8 4 2 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::column::Labels;
    use crate::engine::Engine;
    use crate::random::mix;

    /// For each candidate, its floor and its exact errors.
    fn floors_and_errors(rows: u64, value: impl Fn(u64) -> f64) -> Vec<(u64, u64)> {
        let draw = |column: u64| (0..rows).map(|row| value(mix(column << 32 | row))).collect();
        let columns: Vec<Vec<f64>> = (0..42).map(draw).collect();
        let variables: Vec<_> = columns.iter().map(|own| Variable::new(own, false)).collect();
        let codes: Vec<u16> = (0..rows).map(|row| (mix(!row) % 3) as u16).collect();
        let (engine, weights) = (&Engine::new(1), &[1.0; 42]);
        let labels = Labels { codes: &codes, classes: 3, weights: None };
        let (worth, ks) = (&[1 << 20, 1 << 19, 1 << 20], &[1, 4, 31]);
        let scorer = Scorer { engine, variables: &variables, labels, worth, ks };
        let candidates: Vec<_> = (2..42).map(|column| (column, vec![0, 1, column])).collect();
        let exact = |set| scorer.score(set, weights, &[], |_| false).unwrap().fewest().unwrap();
        let floors = floors(&scorer, &candidates, (weights, &[]), u64::MAX).unwrap();
        floors.iter().zip(&candidates).map(|(floor, (_, set))| (floor.errors, exact(set))).collect()
    }

    #[test]
    fn floors_are_close_without_ties() {
        for (floor, errors) in floors_and_errors(300, |bits| (bits >> 40) as f64) {
            assert!((errors / 50 * 49..=errors).contains(&floor), "{floor} of {errors}");
        }
    }

    #[test]
    fn floors_hold_with_ties_outliers_and_extreme_scales() {
        let values: [fn(u64) -> f64; 4] = [
            |bits| (bits % 16) as f64 / 10.0,
            |bits| (bits % 30) as f64 + (bits >> 60) as f64 * 1e-8,
            |bits| (bits >> 40) as f64 * 1e-29,
            |bits| (bits >> 40) as f64 * if bits % 50 == 0 { 1e3 } else { 1e-6 },
        ];
        for (value, rows) in values.into_iter().flat_map(|value| [(value, 32), (value, 300)]) {
            assert!(floors_and_errors(rows, value).iter().all(|(floor, errors)| floor <= errors));
        }
    }
}
