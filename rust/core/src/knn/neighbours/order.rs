//! Puts the candidates in their exact order, measuring as few of them exactly as it can.

use fearless_simd::prelude::*;

use super::NeighbourSearch;
use crate::knn::TIE;
use crate::knn::tree::WIDTH;

/// Up to this many candidates are sorted by counting, with their place in the key's low bits.
pub(super) const SHORT: usize = 128;
const PLACE: u32 = SHORT as u32 - 1;

impl NeighbourSearch<'_> {
    /// Orders the candidates by their coarse distances, and exactly where those are too close to
    /// tell. Returns the squared radius that was needed, or `None` if there is a tie.
    #[inline(always)]
    pub(super) fn order_coarsely<S: Simd>(&mut self, simd: S, query: &[f64]) -> Option<f32> {
        let count = self.near.count;
        if !(self.rows..=SHORT).contains(&count) || self.cloud.points() < self.cloud.rows.len() {
            return None;
        }
        let mut keys = [i32::MAX; SHORT + WIDTH];
        for ((key, distance), place) in keys.iter_mut().zip(&self.near.distances[..count]).zip(0..)
        {
            *key = (distance & !PLACE | place) as i32;
        }
        let mut sorted = sort_by_counting(simd, &keys, count);
        let needed = f32::from_bits(sorted[self.rows - 1] as u32 | PLACE);
        // A key understates its distance by up to 2^-16.
        let growth = 1.0 + self.relative_error + 128.0 * f32::EPSILON;
        let margin = 2.0 * self.absolute_error;
        let radius = |key: i32| f32::from_bits(key as u32 & !PLACE).sqrt();
        let is_apart = |near: f32, far: f32| near * growth + margin < far;
        let mut radii = [f32::INFINITY; SHORT + WIDTH];
        let known = count.min(self.rows + 1);
        for (slot, &key) in radii.iter_mut().zip(&sorted[..known.next_multiple_of(8)]) {
            *slot = radius(key);
        }
        radii[known] = f32::INFINITY;
        let mut all_apart = true;
        for (&near, &far) in radii[..self.rows].iter().zip(&radii[1..]) {
            all_apart &= is_apart(near, far);
        }
        if !all_apart {
            let mut wanted = self.rows;
            for run in
                sorted[..count].chunk_by_mut(|&near, &far| !is_apart(radius(near), radius(far)))
            {
                if run.len() > 1 {
                    self.untangle(query, run)?;
                }
                wanted = wanted.saturating_sub(run.len());
                if wanted == 0 {
                    break;
                }
            }
        }
        self.points.extend(
            sorted[..self.rows].iter().map(|&key| self.near.numbers[(key as u32 & PLACE) as usize]),
        );
        Some(needed)
    }

    /// Sorts a few keys by exact distance, unless two of them are tied.
    fn untangle(&mut self, query: &[f64], keys: &mut [i32]) -> Option<()> {
        let point = |key: i32| self.near.numbers[(key as u32 & PLACE) as usize] as usize;
        self.exact.clear();
        self.exact
            .extend(keys.iter().map(|&key| (self.cloud.distance(query, point(key)), key as u32)));
        self.exact.sort_unstable_by_key(|entry| entry.0.to_bits());
        keys.iter_mut().zip(&self.exact).for_each(|(key, entry)| *key = entry.1 as i32);
        self.exact.array_windows().all(|[near, far]| near.0 * TIE < far.0).then_some(())
    }

    /// Orders the candidates by exact distance. Returns the coarse squared radius that was
    /// needed, or `None` if they hold too few rows.
    pub(super) fn order_exactly(&mut self, query: &[f64]) -> Option<f32> {
        let (cloud, candidates) = (self.cloud, &self.near.numbers[..self.near.count]);
        if candidates.len() < self.rows
            && candidates.iter().map(|&point| cloud.row_range(point as usize).len()).sum::<usize>()
                < self.rows
        {
            return None;
        }
        self.exact.clear();
        self.exact
            .extend(candidates.iter().map(|&point| (cloud.distance(query, point as usize), point)));
        if self.exact.len() > SHORT && self.exact.len() > self.rows {
            let limit =
                self.exact.select_nth_unstable_by_key(self.rows - 1, |entry| entry.0.to_bits()).1.0
                    * TIE;
            self.exact.retain(|entry| entry.0 <= limit);
        }
        self.exact.sort_unstable_by_key(|entry| entry.0.to_bits());
        let (mut rows, mut limit) = (0, f64::INFINITY);
        for &(distance, point) in &self.exact {
            if distance > limit {
                break;
            }
            if rows < self.rows {
                rows += cloud.row_range(point as usize).len();
                limit = if rows >= self.rows { distance * TIE } else { limit };
            }
            self.points.push(point);
            self.distances.push(distance);
        }
        Some(((limit.sqrt() * cloud.zoom).powi(2) as f32).max(f32::MIN_POSITIVE))
    }
}

/// Sorts distinct keys: each one's place is the number of smaller keys, counted a vector at a time.
#[inline(always)]
fn sort_by_counting<S: Simd>(
    simd: S,
    keys: &[i32; SHORT + WIDTH],
    count: usize,
) -> [i32; SHORT + WIDTH] {
    use fearless_simd::i32x16;
    let mut sorted = [0; SHORT + WIDTH];
    for chunk in keys[..count.next_multiple_of(WIDTH)].as_chunks::<WIDTH>().0 {
        let (own, mut places) = (i32x16::from_slice(simd, chunk), i32x16::splat(simd, 0));
        for &other in &keys[..count] {
            places -= own.simd_gt(other).to_vector();
        }
        for (&place, &key) in places.as_array().iter().zip(chunk) {
            sorted[(place as usize).min(SHORT)] = key;
        }
    }
    sorted
}
