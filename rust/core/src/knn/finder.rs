//! Finds the neighbours of one query after another, exactly and in order.
//!
//! On a line, a window widens from the query. Otherwise the tree is asked for a radius a little
//! over that of the last query, which lay nearby, and asked again if that proves too small.

use fearless_simd::prelude::*;

use super::TIE;
use super::cloud::Cloud;
use super::tree::{Near, Tree, WIDTH};

/// Up to this many candidates are sorted by counting, with their place in the key's low bits.
const SHORT: usize = 128;

pub(super) struct Finder<'a> {
    cloud: &'a Cloud,
    /// The rows wanted, the query's own among them if it is a training point.
    rows: usize,
    /// The neighbouring points, nearest first, up to and including any tied with the last row.
    pub points: Vec<u32>,
    /// Their squared distances; empty if every point is one row and no two are tied.
    pub distances: Vec<f64>,
    coarse: Vec<f32>,
    /// Bounds the error of a coarse distance: `absolute + relative * distance`.
    absolute_error: f32,
    relative_error: f32,
    /// The squared radius that recent queries needed, and how much more to ask for.
    usual: f32,
    allowance: f32,
    boxes: [Near; 2],
    near: Near,
    scratch: Vec<u32>,
    exact: Vec<(f64, u32)>,
}

impl<'a> Finder<'a> {
    pub fn new(cloud: &'a Cloud, rows: usize) -> Self {
        let dimensions = cloud.sources.len();
        let (points, distances, boxes, near, scratch, exact) = Default::default();
        let relative_error = (dimensions + 16) as f32 * f32::EPSILON;
        let allowance = (1.0 + 3.2 / (rows as f32).sqrt()).powf(2.0 / dimensions.min(7) as f32);
        Self {
            cloud,
            rows,
            points,
            distances,
            coarse: vec![0.0; dimensions],
            absolute_error: 0.0,
            relative_error,
            usual: 0.0,
            allowance,
            boxes,
            near,
            scratch,
            exact,
        }
    }

    /// `home` is a point near the query; on a line, the first point not below it.
    #[inline(always)]
    pub fn find<S: Simd>(&mut self, simd: S, query: &[f64], home: usize) {
        self.points.clear();
        self.distances.clear();
        match &self.cloud.tree {
            Some(tree) => self.find_in_tree(simd, tree, query, home),
            None => self.find_on_line(query[0], home),
        }
    }

    #[inline(always)]
    fn find_on_line(&mut self, query: f64, home: usize) {
        let (values, weight) = self.cloud.line();
        let gap =
            |point: usize| values.get(point).map_or(f64::INFINITY, |value| (value - query).abs());
        let (mut left, mut right) = (home.wrapping_sub(1), home);
        let (mut rows, mut limit, mut last, mut simple) = (0, f64::MAX, -1.0, true);
        loop {
            let (below, above) = (gap(left), gap(right));
            let goes_left = below < above;
            let distance =
                (std::hint::select_unpredictable(goes_left, below, above) * weight).powi(2);
            if distance > limit {
                break;
            }
            let point = std::hint::select_unpredictable(goes_left, left, right);
            (left, right) = (left.wrapping_sub(goes_left as usize), right + !goes_left as usize);
            self.points.push(point as u32);
            self.distances.push(distance);
            simple &= distance > last * TIE;
            if rows < self.rows {
                rows += self.cloud.row_range(point).len();
                limit = if rows >= self.rows { distance * TIE } else { limit };
            }
            last = distance;
        }
        if simple && rows == self.points.len() {
            self.distances.clear();
        }
    }

    /// A coarse squared distance that no point exceeds if it is as near as `distance`, whichever
    /// of the two was measured exactly.
    #[inline(always)]
    fn widen(&self, distance: f32) -> f32 {
        (distance.sqrt() * (1.0 + self.relative_error) + 2.0 * self.absolute_error).powi(2)
    }

    #[inline(always)]
    fn find_in_tree<S: Simd>(&mut self, simd: S, tree: &Tree, query: &[f64], home: usize) {
        self.cloud.coarsen(query, &mut self.coarse);
        let norm = self.coarse.iter().map(|x| x * x).sum::<f32>().sqrt();
        self.absolute_error = 2.0 * f32::EPSILON * norm + 1e-18;
        if norm > 1e17 || norm.is_nan() {
            // Too far out for 32 bits: every point is a candidate.
            self.near.count = 0;
            self.near.reserve(self.cloud.points());
            self.near.count = self.cloud.points();
            self.near.numbers.iter_mut().zip(0..).for_each(|(number, point)| *number = point);
            self.order_exactly(query);
            return;
        }
        let (mut bound, mut misses) =
            (self.widen(self.usual * self.allowance), if self.usual == 0.0 { 2 } else { 0 });
        loop {
            if misses == 2 {
                bound = self.sure_bound(simd, tree, home);
            }
            bound = self.collect(simd, tree, bound);
            let Some(needed) = self.order_coarsely(simd).or_else(|| self.order_exactly(query))
            else {
                let shortfall = (1.5 * self.rows as f32 / (self.near.count + 1) as f32).max(1.5);
                (bound, misses) =
                    (bound * shortfall.powf(2.0 / self.coarse.len().min(7) as f32), misses + 1);
                continue;
            };
            if self.widen(needed) <= bound {
                self.usual = if misses == 0 {
                    needed.midpoint(self.usual).min(2.0 * needed)
                } else {
                    needed
                };
                return;
            }
            (bound, misses) = (self.widen(self.widen(needed)), misses + 3);
            self.points.clear();
            self.distances.clear();
        }
    }

    /// A bound that certainly holds enough rows, from the leaves around `home`.
    #[inline(always)]
    fn sure_bound<S: Simd>(&mut self, simd: S, tree: &Tree, home: usize) -> f32 {
        let leaves = (2 * self.rows).div_ceil(WIDTH).next_power_of_two();
        let first = (home / WIDTH / leaves * leaves).min(tree.leaves().saturating_sub(leaves + 1));
        self.near.count = 0;
        self.near.reserve((leaves + 1) * WIDTH);
        for leaf in first..tree.leaves().min(first + leaves + 1) {
            tree.scan_leaf(simd, &self.coarse, leaf, f32::INFINITY, &mut self.near);
        }
        self.enough_points().unwrap_or(f32::INFINITY)
    }

    /// A bound that the nearest of the candidates prove sufficient.
    fn enough_points(&mut self) -> Option<f32> {
        let last = (self.near.count >= self.rows)
            .then(|| self.near.smallest(self.rows, &mut self.scratch))?;
        Some(self.widen(self.widen(self.widen(last))))
    }

    /// Gathers every point within `bound`, tightening it if they prove many. Returns the bound.
    #[inline(always)]
    fn collect<S: Simd>(&mut self, simd: S, tree: &Tree, mut bound: f32) -> f32 {
        tree.find_leaves(simd, &self.coarse, bound, &mut self.boxes);
        let mut crowd = (SHORT - WIDTH).max(3 * self.rows);
        self.near.count = 0;
        self.near.reserve(crowd + 2 * WIDTH);
        for place in 0..self.boxes[0].count {
            if self.boxes[0].distances[place] > bound.to_bits() {
                continue;
            }
            tree.scan_leaf(
                simd,
                &self.coarse,
                self.boxes[0].numbers[place] as usize,
                bound,
                &mut self.near,
            );
            if self.near.count > crowd {
                bound = self.enough_points().map_or(bound, |enough| enough.min(bound));
                self.near.retain_within(bound);
                crowd = crowd.max(2 * self.near.count);
                self.near.reserve(crowd + 2 * WIDTH);
            }
        }
        bound
    }

    /// Orders the candidates by their coarse distances, if those are so far apart that the exact
    /// order must be the same and has no tie. Returns the squared radius that was needed.
    #[inline(always)]
    fn order_coarsely<S: Simd>(&mut self, simd: S) -> Option<f32> {
        const PLACE: u32 = SHORT as u32 - 1;
        let count = self.near.count;
        if !(self.rows..=SHORT).contains(&count) || self.cloud.points() < self.cloud.rows.len() {
            return None;
        }
        let mut keys = [i32::MAX; SHORT + WIDTH];
        for ((key, distance), place) in keys.iter_mut().zip(&self.near.distances[..count]).zip(0..)
        {
            *key = (distance & !PLACE | place) as i32;
        }
        let sorted = sort_by_counting(simd, &keys, count);
        // A key understates its distance by up to 2^-16.
        let (growth, margin) =
            (1.0 + self.relative_error + 128.0 * f32::EPSILON, 2.0 * self.absolute_error);
        let mut radii = [f32::INFINITY; SHORT + WIDTH];
        let known = count.min(self.rows + 1);
        for (radius, &key) in radii.iter_mut().zip(&sorted[..known.next_multiple_of(8)]) {
            *radius = f32::from_bits(key as u32 & !PLACE).sqrt();
        }
        radii[known] = f32::INFINITY;
        let mut apart = true;
        for (near, far) in radii[..self.rows].iter().zip(&radii[1..]) {
            apart &= near * growth + margin < *far;
        }
        if !apart {
            return None;
        }
        self.points.extend(
            sorted[..self.rows].iter().map(|&key| self.near.numbers[(key as u32 & PLACE) as usize]),
        );
        Some(f32::from_bits(sorted[self.rows - 1] as u32 | PLACE))
    }

    /// Orders the candidates by exact distance. Returns the coarse squared radius that was
    /// needed, or `None` if they hold too few rows.
    fn order_exactly(&mut self, query: &[f64]) -> Option<f32> {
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
