//! The training rows as points in the space of some variables, with equal rows merged.

use foldhash::HashMap;

use super::Variable;
use super::tree::Tree;
use crate::Result;
use crate::column::Labels;
use crate::engine::Engine;

/// One coordinate of the space.
#[derive(Clone, Copy)]
struct Axis {
    /// One over the variable's divisor.
    weight: f64,
    /// The most that the axis adds to a squared distance.
    cap: f64,
    middle: f64,
}

/// Points are numbered along the line if there is one numeric axis, and else in tree order.
pub(super) struct Cloud {
    axes: Vec<Axis>,
    /// The place of each axis among the variables given. Numeric axes come first.
    pub sources: Vec<usize>,
    /// Scales distances to suit 32-bit floats.
    pub zoom: f64,
    /// By point, then axis.
    coordinates: Vec<f64>,
    pub tree: Option<Tree>,
    /// The rows of each point, by class: `rows[row_starts[point]..row_starts[point + 1]]`.
    row_starts: Vec<u32>,
    pub rows: Vec<u32>,
    /// Likewise its classes, each with its number of rows.
    member_starts: Vec<u32>,
    members: Vec<(u16, u32)>,
    /// The class of each point that is one row, and else [`Cloud::SEVERAL`].
    pub sole_class: Vec<u16>,
}

/// Numbers the rows so that equal rows share a number, in order along a single variable.
/// Gives `None` if twins are too few to be worth merging.
fn group_twins(variables: &[&Variable], rows: usize) -> Option<(Vec<u32>, usize)> {
    if let [only] = variables {
        return Some((only.ranks.clone(), only.distinct));
    }
    if variables.iter().any(|variable| variable.most_twins <= 8) {
        return None;
    }
    let renumber = |keys: &mut [u64]| {
        let mut numbers = HashMap::with_capacity_and_hasher(rows.min(1 << 16), Default::default());
        for key in keys {
            let next = numbers.len() as u64;
            *key = *numbers.entry(*key).or_insert(next);
        }
        numbers.len() as u64
    };
    let (mut keys, mut range) = (vec![0u64; rows], 1u64);
    for variable in variables {
        if range.checked_mul(variable.distinct as u64).is_none() {
            range = renumber(&mut keys);
        }
        keys.iter_mut()
            .zip(&variable.ranks)
            .for_each(|(key, &rank)| *key = *key * variable.distinct as u64 + rank as u64);
        range *= variable.distinct as u64;
    }
    let groups = renumber(&mut keys);
    Some((keys.into_iter().map(|key| key as u32).collect(), groups as usize))
}

impl Cloud {
    pub const SEVERAL: u16 = u16::MAX;

    pub fn new(
        engine: &Engine,
        variables: &[&Variable],
        weights: &[f64],
        labels: Labels,
    ) -> Result<Self> {
        let mut sources: Vec<usize> = (0..variables.len()).collect();
        sources.sort_by_key(|&source| variables[source].categorical);
        let axis = |&source: &usize| match variables[source] {
            variable if variable.categorical => {
                Axis { weight: 2.0, cap: 1.0, middle: variable.middle }
            }
            variable => {
                Axis { weight: weights[source], cap: f64::INFINITY, middle: variable.middle }
            }
        };
        let axes: Vec<Axis> = sources.iter().map(axis).collect();
        let reach = sources
            .iter()
            .zip(&axes)
            .map(|(&source, axis)| variables[source].reach * axis.weight)
            .fold(1e-290, f64::max);
        let (group_of, points) = group_twins(variables, labels.rows())
            .unwrap_or_else(|| ((0..labels.rows() as u32).collect(), labels.rows()));
        let mut first_rows = vec![0; points];
        group_of.iter().zip(0..).for_each(|(&group, row)| first_rows[group as usize] = row);
        let mut coordinates = Vec::with_capacity(points * axes.len());
        for &row in &first_rows {
            coordinates
                .extend(sources.iter().map(|&source| variables[source].values[row as usize]));
        }
        let (row_starts, rows, member_starts, members, sole_class) = Default::default();
        let mut cloud = Self {
            axes,
            sources,
            zoom: 1e6 / reach,
            coordinates,
            tree: None,
            row_starts,
            rows,
            member_starts,
            members,
            sole_class,
        };
        let mut place_of: Vec<u32> = (0..points as u32).collect();
        if cloud.axes.len() > 1 || variables[0].categorical {
            let order = cloud.plant_tree(engine)?;
            order.iter().zip(0..).for_each(|(&group, place)| place_of[group as usize] = place);
        }
        cloud.gather_rows(
            group_of.iter().map(|&group| place_of[group as usize]).collect(),
            points,
            labels,
        );
        Ok(cloud)
    }

    /// Builds the tree and puts the coordinates in its order, which it returns.
    fn plant_tree(&mut self, engine: &Engine) -> Result<Vec<u32>> {
        let dimensions = self.axes.len();
        let mut coarse = vec![0.0; self.coordinates.len()];
        self.coordinates
            .chunks(dimensions)
            .zip(coarse.chunks_mut(dimensions))
            .for_each(|(point, out)| self.coarsen(point, out));
        let numeric = self.axes.iter().filter(|axis| axis.cap.is_infinite()).count();
        let (tree, order) =
            Tree::new(engine, &coarse, (dimensions, numeric), (self.zoom * self.zoom) as f32)?;
        let mut ordered = Vec::with_capacity(self.coordinates.len());
        order.iter().for_each(|&point| ordered.extend(self.point(point as usize).iter().copied()));
        (self.coordinates, self.tree) = (ordered, Some(tree));
        Ok(order)
    }

    fn gather_rows(&mut self, point_of: Vec<u32>, points: usize, labels: Labels) {
        let mut ends = vec![0u32; points + 1];
        point_of.iter().for_each(|&point| ends[point as usize] += 1);
        (1..=points).for_each(|point| ends[point] += ends[point - 1]);
        self.rows = vec![0; point_of.len()];
        for (row, &point) in point_of.iter().enumerate().rev() {
            ends[point as usize] -= 1;
            self.rows[ends[point as usize] as usize] = row as u32;
        }
        let class = |row: &u32| labels.codes[*row as usize];
        self.member_starts.push(0);
        for &[start, end] in ends.array_windows() {
            let rows = &mut self.rows[start as usize..end as usize];
            if let [only] = rows {
                self.sole_class.push(class(only));
                self.members.push((class(only), 1));
            } else {
                rows.sort_unstable_by_key(class);
                self.sole_class.push(Self::SEVERAL);
                self.members.extend(
                    rows.chunk_by(|left, right| class(left) == class(right))
                        .map(|rows| (class(&rows[0]), rows.len() as u32)),
                );
            }
            self.member_starts.push(self.members.len() as u32);
        }
        self.row_starts = ends;
    }

    pub fn points(&self) -> usize {
        self.sole_class.len()
    }

    #[inline(always)]
    pub fn point(&self, point: usize) -> &[f64] {
        &self.coordinates[point * self.axes.len()..][..self.axes.len()]
    }

    #[inline(always)]
    pub fn members(&self, point: usize) -> &[(u16, u32)] {
        &self.members[self.member_starts[point] as usize..self.member_starts[point + 1] as usize]
    }

    #[inline(always)]
    pub fn row_range(&self, point: usize) -> std::ops::Range<usize> {
        self.row_starts[point] as usize..self.row_starts[point + 1] as usize
    }

    /// The exact squared distance.
    #[inline(always)]
    pub fn distance(&self, query: &[f64], point: usize) -> f64 {
        let mut total = 0.0;
        for ((axis, from), to) in self.axes.iter().zip(query).zip(self.point(point)) {
            let square = ((from - to) * axis.weight).powi(2);
            total += if square < axis.cap { square } else { axis.cap };
        }
        total
    }

    /// The coordinates of a cloud on a line, and their weight.
    pub fn line(&self) -> (&[f64], f64) {
        (&self.coordinates, self.axes[0].weight)
    }

    /// The 32-bit coordinates that the tree filters by.
    #[inline(always)]
    pub fn coarsen(&self, point: &[f64], out: &mut [f32]) {
        for ((slot, value), axis) in out.iter_mut().zip(point).zip(&self.axes) {
            *slot = ((value - axis.middle) * axis.weight * self.zoom) as f32;
        }
    }
}
