//! The active weights: their rows, and a factor of the loss's curvature over them.
//!
//! The curvature is taken at one point and kept over several penalties. A stale factor only slows
//! Newton's method down, since gradients are always exact.

use super::cholesky::Cholesky;
use super::design::Design;
use super::panels::SubsetSums;
use crate::engine::Engine;
use crate::{Error, Result, bits};

const MAX_ACTIVE: usize = 10_000;

/// A weight of a column, or an intercept, in one output.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Variable {
    pub column: Option<usize>,
    pub output: usize,
}

/// The active columns of one output, transposed: for each 64 slots, one word for each row.
#[derive(Default, Clone)]
struct Slots {
    panels: Vec<Vec<u64>>,
    free: Vec<usize>,
}

pub(super) struct Hessian<'a> {
    engine: &'a Engine,
    design: &'a Design,
    /// In the order of the factor, each with its slot.
    pub variables: Vec<(Variable, usize)>,
    slots: Vec<Slots>,
    probabilities: Vec<Vec<f64>>,
    factor: Cholesky,
    /// The rows of all active variables together, which sets the cost of a refresh.
    incidences: usize,
}

impl<'a> Hessian<'a> {
    pub fn new(engine: &'a Engine, design: &'a Design, probabilities: &[Vec<f64>]) -> Self {
        let slots = vec![Slots::default(); probabilities.len()];
        Self {
            engine,
            design,
            variables: Vec::new(),
            slots,
            probabilities: probabilities.to_vec(),
            factor: Cholesky::default(),
            incidences: 0,
        }
    }

    fn cover(&self, variable: Variable) -> Vec<u64> {
        variable.column.map(|column| self.design.cover(column)).unwrap_or_else(|| {
            let mut every_row = vec![0; self.design.rows.div_ceil(64)];
            bits::fill_first(&mut every_row, self.design.rows);
            every_row
        })
    }

    pub fn add(&mut self, variables: &[Variable]) -> Result<()> {
        if self.variables.len() + variables.len() > MAX_ACTIVE {
            return Err(Error::Invalid(format!(
                "the lasso passed its limit of {MAX_ACTIVE} nonzero weights; pass a larger lambd, or raise the support s"
            )));
        }
        for batch in variables.chunks(64) {
            let (known, mut covers) = (self.variables.len(), Vec::new());
            for &variable in batch {
                covers.push(self.cover(variable));
                self.occupy(variable, &covers[covers.len() - 1]);
            }
            let heavy = self.refresh_cost() / self.variables.len() * batch.len() > 50_000;
            let step = if heavy {
                batch.len().div_ceil(self.engine.threads()).min(8)
            } else {
                batch.len()
            };
            let columns = self.engine.map(covers.chunks(step).enumerate(), |(task, covers)| {
                let mut tables = SubsetSums::new();
                let mut columns: Vec<_> = covers
                    .iter()
                    .zip(known + task * step..)
                    .map(|(cover, place)| self.column(place, cover, &mut tables))
                    .collect();
                self.factor.prepare(&mut columns);
                Ok(columns)
            })?;
            self.factor.append(columns.into_iter().flatten().collect());
        }
        Ok(())
    }

    fn occupy(&mut self, variable: Variable, cover: &[u64]) {
        let slots = &mut self.slots[variable.output];
        if slots.free.is_empty() {
            slots.free.extend((0..64).rev().map(|bit| 64 * slots.panels.len() + bit));
            slots.panels.push(vec![0; self.design.rows]);
        }
        let slot = slots.free.pop().unwrap_or(0);
        bits::for_each(cover, |row| slots.panels[slot / 64][row] |= 1 << (slot % 64));
        self.incidences += bits::count(cover);
        self.variables.push((variable, slot));
    }

    /// The curvature between the variable at `place` and each one up to it.
    fn column(&self, place: usize, cover: &[u64], tables: &mut SubsetSums) -> Vec<f64> {
        let (own, rows) = (self.variables[place].0.output, bits::members(cover));
        let sums_in = |(output, slots): (usize, &Slots)| {
            let curvature = |&row: &u32| {
                let (mine, theirs) = (
                    self.probabilities[own][row as usize],
                    self.probabilities[output][row as usize],
                );
                let curvature =
                    if output == own { mine * (1.0 - mine) + 1e-10 } else { -mine * theirs };
                (row, self.design.shares[row as usize] * curvature)
            };
            let weighted: Vec<_> =
                rows.iter().filter(|_| !slots.panels.is_empty()).map(curvature).collect();
            slots.panels.iter().map(|panel| tables.sum_by_bit(panel, &weighted)).collect::<Vec<_>>()
        };
        let sums: Vec<_> = self.slots.iter().enumerate().map(sums_in).collect();
        self.variables[..=place]
            .iter()
            .map(|(variable, slot)| sums[variable.output][slot / 64][slot % 64])
            .collect()
    }

    pub fn remove(&mut self, place: usize) {
        let (variable, slot) = self.variables.remove(place);
        let (cover, slots) = (self.cover(variable), &mut self.slots[variable.output]);
        bits::for_each(&cover, |row| slots.panels[slot / 64][row] &= !(1 << (slot % 64)));
        slots.free.push(slot);
        self.incidences -= bits::count(&cover);
        self.factor.remove(place);
    }

    pub fn solve(&self, vector: Vec<f64>) -> Vec<f64> {
        self.factor.solve(vector)
    }

    /// Each output's score on each row, at the given weights of the active variables.
    pub fn scores(&self, weight: impl Fn(Variable) -> f64) -> Result<Vec<Vec<f64>>> {
        let mut by_slot: Vec<_> =
            self.slots.iter().map(|slots| vec![0.0; 64 * slots.panels.len()]).collect();
        self.variables
            .iter()
            .for_each(|&(variable, slot)| by_slot[variable.output][slot] = weight(variable));
        let mut scores = vec![vec![0.0; self.design.rows]; self.slots.len()];
        let step = if self.design.rows * self.panels() > 40_000 { 4096 } else { usize::MAX };
        let pieces = scores.iter_mut().enumerate().flat_map(|(output, scores)| {
            scores.chunks_mut(step).enumerate().map(move |piece| (output, piece))
        });
        let fill = |(output, (piece, scores)): (usize, (usize, &mut [f64]))| {
            let mut tables = SubsetSums::new();
            for (panel, weights) in self.slots[output].panels.iter().zip(by_slot[output].chunks(64))
            {
                tables.add_products(weights, &panel[piece * step..], scores);
            }
            Ok(())
        };
        if step == usize::MAX {
            pieces.map(fill).collect::<Result<Vec<()>>>()
        } else {
            self.engine.map(pieces, fill)
        }?;
        Ok(scores)
    }

    pub fn panels(&self) -> usize {
        self.slots.iter().map(|slots| slots.panels.len()).sum()
    }

    /// The cost of building the factor anew, in table lookups of one word.
    pub fn refresh_cost(&self) -> usize {
        let size = self.variables.len();
        self.incidences * (self.panels() + 2 * self.slots.len())
            + size * (size * size / 60 + 200 * self.panels() + self.design.rows / 16)
    }
}
