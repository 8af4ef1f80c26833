//! Distances from several queries to every point, for spaces in which a tree rules out too little.
//!
//! Each leaf is read once for the whole group, so the work is arithmetic and not memory.

use fearless_simd::prelude::*;

use super::near::Near;
use super::tree::{Lanes, Tree, WIDTH};

/// The queries that are measured together.
pub(super) const GROUP: usize = 8;

#[derive(Default)]
pub(super) struct Scan {
    /// By axis.
    queries: Vec<[f32; GROUP]>,
    /// By query, then leaf.
    distances: Vec<Lanes>,
    promising: Vec<u32>,
}

impl Scan {
    pub fn set_query(&mut self, slot: usize, coarse: &[f32]) {
        self.queries.resize(coarse.len(), [0.0; GROUP]);
        self.queries.iter_mut().zip(coarse).for_each(|(queries, &x)| queries[slot] = x);
    }

    #[inline(always)]
    pub fn measure<S: Simd>(&mut self, simd: S, tree: &Tree) {
        let leaves = tree.leaves();
        self.distances.resize(GROUP * leaves, [0.0; WIDTH]);
        for leaf in 0..leaves {
            let (numeric, categorical) = tree.leaf(leaf).split_at(tree.numeric);
            for first in (0..WIDTH).step_by(S::f32s::LEN) {
                let lanes = first..first + S::f32s::LEN;
                let mut totals = [S::f32s::splat(simd, 0.0); GROUP];
                for (values, queries) in numeric.iter().zip(&self.queries) {
                    let values = S::f32s::from_slice(simd, &values[lanes.clone()]);
                    for (total, &x) in totals.iter_mut().zip(queries) {
                        let gap = values - x;
                        *total = gap.mul_add(gap, *total);
                    }
                }
                for (values, queries) in categorical.iter().zip(&self.queries[tree.numeric..]) {
                    let values = S::f32s::from_slice(simd, &values[lanes.clone()]);
                    for (total, &x) in totals.iter_mut().zip(queries) {
                        let gap = values - x;
                        *total += (gap * gap).min(tree.cap);
                    }
                }
                for (slot, total) in totals.into_iter().enumerate() {
                    total.store_slice(&mut self.distances[slot * leaves + leaf][lanes.clone()]);
                }
            }
        }
    }

    /// Splits the points into at least `parts` sets, and leaves in `near` the least distance of
    /// each: so many points that are among the nearest. Small clouds give fewer.
    #[inline(always)]
    pub fn sample<S: Simd>(
        &self,
        simd: S,
        tree: &Tree,
        slot: usize,
        parts: usize,
        near: &mut Near,
    ) {
        // The last leaf may repeat a point.
        let distances = &self.distances[slot * tree.leaves()..][..tree.points / WIDTH];
        let stride = parts.div_ceil(WIDTH).min(distances.len());
        near.count = 0;
        near.reserve(stride * WIDTH);
        for start in 0..stride {
            for first in (0..WIDTH).step_by(S::f32s::LEN) {
                let mut least = S::f32s::splat(simd, f32::INFINITY);
                for leaf in distances[start..].iter().step_by(stride) {
                    least = least.min(S::f32s::from_slice(simd, &leaf[first..][..S::f32s::LEN]));
                }
                least.to_bits().store_slice(&mut near.distances[near.count..][..S::f32s::LEN]);
                near.count += S::f32s::LEN;
            }
        }
    }

    /// Leaves in `near` every point within `bound`.
    #[inline(always)]
    pub fn collect<S: Simd>(
        &mut self,
        simd: S,
        tree: &Tree,
        slot: usize,
        bound: f32,
        near: &mut Near,
    ) {
        let distances = &self.distances[slot * tree.leaves()..][..tree.leaves()];
        self.promising.resize(distances.len(), 0);
        let mut count = 0;
        for (leaf, distances) in (0..).zip(distances) {
            let mut least = S::f32s::from_slice(simd, &distances[..S::f32s::LEN]);
            for lanes in distances.chunks_exact(S::f32s::LEN).skip(1) {
                least = least.min(S::f32s::from_slice(simd, lanes));
            }
            self.promising[count] = leaf;
            count += least.simd_le(bound).any_true() as usize;
        }
        near.count = 0;
        near.reserve(count * WIDTH);
        for &leaf in &self.promising[..count] {
            for first in (0..WIDTH).step_by(S::f32s::LEN) {
                let lanes =
                    S::f32s::from_slice(simd, &distances[leaf as usize][first..][..S::f32s::LEN]);
                near.keep(simd, lanes, (leaf as usize * WIDTH + first, tree.points), bound);
            }
        }
    }
}
