//! A wide kd-tree of 32-bit points, which finds every point within a radius.
//!
//! Points are ordered by median splits. Sixteen points make a leaf and sixteen boxes a parent, all
//! stored axis by axis, so that one vector operation tests many.

use fearless_simd::prelude::*;

use super::near::Near;
use crate::Result;
use crate::engine::Engine;

pub(super) const WIDTH: usize = 16;
pub(super) type Lanes = [f32; WIDTH];

pub(super) struct Tree {
    pub dimensions: usize,
    /// Axes from this one on are categorical, and add at most `cap` each.
    pub numeric: usize,
    pub cap: f32,
    pub points: usize,
    /// By leaf, then axis.
    leaves: Vec<Lanes>,
    /// From the leaves' boxes up. By parent, then axis: the children's lows and highs.
    levels: Vec<Vec<[Lanes; 2]>>,
}

/// Orders `entries`, each a sort key above a point's number, by splitting on the widest axis.
fn arrange(
    engine: &Engine,
    entries: &mut [u64],
    coarse: &[f32],
    (dimensions, numeric): (usize, usize),
    cap: f32,
) -> Result<()> {
    if entries.len() <= WIDTH {
        return Ok(());
    }
    let value = |entry: u64, axis: usize| coarse[entry as u32 as usize * dimensions + axis];
    let width = |axis: usize| {
        let sample =
            entries.iter().step_by(entries.len().div_ceil(24)).map(|&entry| value(entry, axis));
        let (low, high) = sample.fold((f32::MAX, f32::MIN), |(low, high), x| {
            (if x < low { x } else { low }, if x > high { x } else { high })
        });
        if axis < numeric { high - low } else { (high - low).min(2.0 * cap.sqrt()) }
    };
    let axis = crate::column::first_max((0..dimensions).map(width));
    for entry in entries.iter_mut() {
        let bits = value(*entry, axis).to_bits();
        *entry =
            ((bits ^ ((bits as i32 >> 31) as u32 | 1 << 31)) as u64) << 32 | *entry as u32 as u64;
    }
    // Whole parents fall on one side, so that no box straddles a split.
    let unit = std::iter::successors(Some(WIDTH), |unit| Some(unit * WIDTH))
        .take_while(|&unit| unit < entries.len())
        .last()
        .unwrap_or(WIDTH);
    let middle = entries.len().div_ceil(unit) / 2 * unit;
    entries.select_nth_unstable(middle);
    let large = entries.len() > 8192;
    let (left, right) = entries.split_at_mut(middle);
    let arrange = |half| arrange(engine, half, coarse, (dimensions, numeric), cap);
    if large {
        engine.map([left, right], arrange).map(drop)
    } else {
        arrange(left).and(arrange(right))
    }
}

/// The boxes of some things, grouped under parents. `extent` gives a thing's range on an axis.
fn group(
    things: usize,
    dimensions: usize,
    extent: impl Fn(usize, usize) -> (f32, f32),
) -> Vec<[Lanes; 2]> {
    let mut parents = Vec::with_capacity(things.div_ceil(WIDTH) * dimensions);
    for first in (0..things).step_by(WIDTH) {
        for axis in 0..dimensions {
            let extents: [(f32, f32); WIDTH] =
                std::array::from_fn(|lane| extent((first + lane).min(things - 1), axis));
            parents.push([extents.map(|extent| extent.0), extents.map(|extent| extent.1)]);
        }
    }
    parents
}

fn extent(lows: &Lanes, highs: &Lanes) -> (f32, f32) {
    (
        lows.iter().fold(f32::MAX, |low, &x| if x < low { x } else { low }),
        highs.iter().fold(f32::MIN, |high, &x| if x > high { x } else { high }),
    )
}

impl Tree {
    /// Takes points by point, then axis. Also returns the point at each place in the tree.
    pub fn new(
        engine: &Engine,
        coarse: &[f32],
        (dimensions, numeric): (usize, usize),
        cap: f32,
    ) -> Result<(Self, Vec<u32>)> {
        let points = coarse.len() / dimensions;
        let mut entries: Vec<u64> = (0..points as u64).collect();
        arrange(engine, &mut entries, coarse, (dimensions, numeric), cap)?;
        let order: Vec<u32> = entries.into_iter().map(|entry| entry as u32).collect();
        let lanes = |leaf: &[u32], axis: usize| {
            std::array::from_fn(|lane| {
                coarse[leaf[lane.min(leaf.len() - 1)] as usize * dimensions + axis]
            })
        };
        let leaves: Vec<Lanes> = order
            .chunks(WIDTH)
            .flat_map(|leaf| (0..dimensions).map(move |axis| lanes(leaf, axis)))
            .collect();
        let of_leaf = |leaf: usize, axis: usize| {
            extent(&leaves[leaf * dimensions + axis], &leaves[leaf * dimensions + axis])
        };
        let mut levels = vec![group(leaves.len() / dimensions, dimensions, of_leaf)];
        while let Some(top) = levels.last().filter(|top| top.len() > dimensions) {
            let of_parent = |parent: usize, axis: usize| {
                extent(&top[parent * dimensions + axis][0], &top[parent * dimensions + axis][1])
            };
            levels.push(group(top.len() / dimensions, dimensions, of_parent));
        }
        Ok((Self { dimensions, numeric, cap, points, leaves, levels }, order))
    }

    pub fn leaves(&self) -> usize {
        self.points.div_ceil(WIDTH)
    }

    /// The coordinates of a leaf's points, by axis.
    #[inline(always)]
    pub fn leaf(&self, leaf: usize) -> &[Lanes] {
        &self.leaves[leaf * self.dimensions..][..self.dimensions]
    }

    /// Sums the squares of `gap(axis data, query coordinate, first lane)` over the axes, for all
    /// sixteen lanes, and keeps those within `bound`.
    #[inline(always)]
    fn test<S: Simd, T>(
        &self,
        simd: S,
        (axes, query): (&[T], &[f32]),
        gap: impl Fn(&T, f32, std::ops::Range<usize>) -> S::f32s,
        ((first, end), bound): ((usize, usize), f32),
        near: &mut Near,
    ) {
        let (lanes, vectors) = (S::f32s::LEN, WIDTH / S::f32s::LEN);
        let mut totals = [S::f32s::splat(simd, 0.0); 4];
        for (data, &x) in axes[..self.numeric].iter().zip(query) {
            for (vector, total) in totals[..vectors].iter_mut().enumerate() {
                let gap = gap(data, x, vector * lanes..(vector + 1) * lanes);
                *total = gap.mul_add(gap, *total);
            }
        }
        for (data, &x) in axes.iter().zip(query).skip(self.numeric) {
            for (vector, total) in totals[..vectors].iter_mut().enumerate() {
                let gap = gap(data, x, vector * lanes..(vector + 1) * lanes);
                *total += (gap * gap).min(self.cap);
            }
        }
        // With many axes most leaves hold nothing near, and this branch is well predicted.
        if axes.len() > 6
            && !totals[1..vectors]
                .iter()
                .fold(totals[0], |least, &total| least.min(total))
                .simd_le(bound)
                .any_true()
        {
            return;
        }
        for (vector, &total) in totals[..vectors].iter().enumerate() {
            near.keep(simd, total, (first + vector * lanes, end), bound);
        }
    }

    #[inline(always)]
    fn test_children<S: Simd>(
        &self,
        simd: S,
        query: &[f32],
        (level, parent): (usize, usize),
        bound: f32,
        near: &mut Near,
    ) {
        let axes = &self.levels[level][parent * self.dimensions..][..self.dimensions];
        let end =
            if level == 0 { self.leaves() } else { self.levels[level - 1].len() / self.dimensions };
        self.test(
            simd,
            (axes, query),
            #[inline(always)]
            |[lows, highs], x, lanes| {
                S::f32s::splat(simd, x)
                    .max(S::f32s::from_slice(simd, &lows[lanes.clone()]))
                    .min(S::f32s::from_slice(simd, &highs[lanes]))
                    - x
            },
            ((parent * WIDTH, end), bound),
            near,
        );
    }

    /// Appends the points of a leaf that lie within `bound`. There must be room for them.
    #[inline(always)]
    pub fn scan_leaf<S: Simd>(
        &self,
        simd: S,
        query: &[f32],
        leaf: usize,
        bound: f32,
        near: &mut Near,
    ) {
        self.test(
            simd,
            (self.leaf(leaf), query),
            #[inline(always)]
            |values, x, lanes| S::f32s::from_slice(simd, &values[lanes]) - x,
            ((leaf * WIDTH, self.points), bound),
            near,
        );
    }

    /// Leaves in `boxes[0]` every leaf within `bound`, one level at a time, which avoids branches.
    #[inline(always)]
    pub fn find_leaves<S: Simd>(&self, simd: S, query: &[f32], bound: f32, boxes: &mut [Near; 2]) {
        let [even, odd] = boxes;
        let (mut children, mut parents) =
            if self.levels.len() % 2 == 1 { (even, odd) } else { (odd, even) };
        parents.count = 0;
        parents.reserve(1);
        (parents.numbers[0], parents.count) = (0, 1);
        for level in (0..self.levels.len()).rev() {
            children.count = 0;
            children.reserve(WIDTH * parents.count);
            for &parent in &parents.numbers[..parents.count] {
                self.test_children(simd, query, (level, parent as usize), bound, children);
            }
            std::mem::swap(&mut children, &mut parents);
        }
    }

    /// A leaf close to the query, found by always taking the nearest box.
    pub fn home_leaf(&self, query: &[f32], near: &mut Near) -> usize {
        vectorised!(simd => {
            let mut parent = 0;
            for level in (0..self.levels.len()).rev() {
                near.count = 0;
                near.reserve(WIDTH);
                self.test_children(simd, query, (level, parent), f32::INFINITY, near);
                let nearest = (0..near.count).min_by_key(|&place| near.distances[place]);
                parent = nearest.map_or(parent * WIDTH, |place| near.numbers[place] as usize);
            }
            parent
        })
    }
}
