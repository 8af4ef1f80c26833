//! Finds the neighbours of one query after another, exactly and in order.
//!
//! On a line, a window widens from the query. Otherwise the tree is asked for a radius a little
//! over that of the last query, which lay nearby, and asked again if that proves too small.
//! Once the tree has shown that it rules out too little, queries are scanned in groups instead.

mod order;

use fearless_simd::prelude::*;

use super::TIE;
use super::cloud::Cloud;
use super::near::Near;
use super::scan::{GROUP, Scan};
use super::tree::{Tree, WIDTH};
use order::SHORT;

pub(super) struct NeighbourSearch<'a> {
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
    /// The queries put to the tree so far, and the leaves that they read.
    asked: usize,
    leaves_read: usize,
    scan: Option<Scan>,
    exact: Vec<(f64, u32)>,
}

impl<'a> NeighbourSearch<'a> {
    pub fn new(cloud: &'a Cloud, rows: usize) -> Self {
        let dimensions = cloud.sources.len();
        let (points, distances, boxes, near, exact) = Default::default();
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
            asked: 0,
            leaves_read: 0,
            scan: None,
            exact,
        }
    }

    /// Announces the next queries, at most [`GROUP`] of them.
    #[inline(always)]
    pub fn look_ahead<'q, S: Simd>(&mut self, simd: S, queries: impl Iterator<Item = &'q [f64]>) {
        let Some(tree) = &self.cloud.tree else { return };
        // Both costs are in cycles, roughly.
        let tree_cost = self.leaves_read * (2 * tree.dimensions + 12);
        let scan_cost = self.asked * (tree.leaves() * (tree.dimensions * 2 / 3 + 4) + 200);
        if self.asked >= GROUP && tree_cost > scan_cost {
            let scan = self.scan.get_or_insert_default();
            for (slot, query) in queries.enumerate() {
                self.cloud.coarsen(query, &mut self.coarse);
                scan.set_query(slot, &self.coarse);
            }
            scan.measure(simd, tree);
        }
    }

    /// `slot` is the query's place among those announced. `home` is a point near it; on a line,
    /// the first point not below it.
    #[inline(always)]
    pub fn find<S: Simd>(&mut self, simd: S, query: &[f64], slot: usize, home: usize) {
        self.points.clear();
        self.distances.clear();
        match &self.cloud.tree {
            Some(tree) => self.find_in_space(simd, tree, query, slot, home),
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
    fn find_in_space<S: Simd>(
        &mut self,
        simd: S,
        tree: &Tree,
        query: &[f64],
        slot: usize,
        home: usize,
    ) {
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
        if let Some(mut scan) = self.scan.take() {
            scan.sample(simd, tree, slot, 2 * self.rows, &mut self.near);
            let bound = self.enough_points().unwrap_or(f32::INFINITY);
            scan.collect(simd, tree, slot, bound, &mut self.near);
            self.scan = Some(scan);
            self.order_coarsely(simd, query).or_else(|| self.order_exactly(query));
        } else {
            self.find_in_tree(simd, tree, query, home);
        }
    }

    #[inline(always)]
    fn find_in_tree<S: Simd>(&mut self, simd: S, tree: &Tree, query: &[f64], home: usize) {
        self.asked += 1;
        let (mut bound, mut misses) =
            (self.widen(self.usual * self.allowance), if self.usual == 0.0 { 2 } else { 0 });
        loop {
            if misses == 2 {
                bound = self.sure_bound(simd, tree, home);
            }
            bound = self.collect(simd, tree, bound);
            let Some(needed) =
                self.order_coarsely(simd, query).or_else(|| self.order_exactly(query))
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
    #[inline(always)]
    fn enough_points(&self) -> Option<f32> {
        if self.near.count < self.rows {
            return None;
        }
        let last = self.near.bound_for(self.rows);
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
            self.leaves_read += 1;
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
}
