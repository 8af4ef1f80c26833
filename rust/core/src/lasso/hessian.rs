//! The active weights: their rows, and a factor of the loss's curvature over them.
//!
//! The curvature is taken at one point and kept over several penalties. A stale factor only slows
//! Newton's method down, since gradients are always exact.

use super::curvature::{Bends, Curvature};
use super::design::Design;
use super::panels::SubsetSums;
use crate::cholesky::Cholesky;
use crate::engine::{Engine, ensure_memory};
use crate::{Error, Result, bits};

const MAX_ACTIVE: usize = 10_000;
/// The most rows that the variables of one batch may list.
const MAX_LISTED: usize = 1 << 22;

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
    /// One more than the last slot that was ever taken.
    reach: usize,
}

pub(super) struct Hessian<'a> {
    engine: &'a Engine,
    design: &'a Design,
    /// In the order of the factor, each with its slot.
    pub variables: Vec<(Variable, usize)>,
    slots: Vec<Slots>,
    curvature: Curvature<'a>,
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
            curvature: Curvature::new(design, probabilities),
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
            return Err(Error::OverBudget(format!(
                "the lasso passed its limit of {MAX_ACTIVE} nonzero weights; pass a larger lambd, or raise the support s"
            )));
        }
        // The factor is a triangle, and a panel of 64 slots has a word for each row.
        let (active, rows) = (self.variables.len() + variables.len(), self.design.rows);
        if active / 64 > self.variables.len() / 64 {
            ensure_memory(
                "the lasso",
                8 * active * active + 8 * rows * (1 + variables.len() / 64) + 16 * MAX_LISTED,
            )?;
        }
        let size =
            (MAX_LISTED / self.design.rows).clamp(8, if self.slots.len() > 1 { 32 } else { 128 });
        for batch in variables.chunks(size) {
            let covers: Vec<_> = batch.iter().map(|&variable| self.cover(variable)).collect();
            batch.iter().zip(&covers).for_each(|(&variable, cover)| self.occupy(variable, cover));
            let is_heavy = self.refresh_cost() / self.variables.len() * batch.len() > 50_000;
            let mut columns = self.last_columns(&covers, is_heavy)?;
            self.engine.map_if(is_heavy, columns.chunks_mut(8), |columns| {
                self.factor.prepare(columns);
                Ok(())
            })?;
            self.factor.append(columns);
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
        slots.reach = slots.reach.max(slot + 1);
        bits::for_each(cover, |row| slots.panels[slot / 64][row] |= 1 << (slot % 64));
        self.incidences += bits::count(cover);
        self.variables.push((variable, slot));
    }

    /// For each of the newest variables, its curvature with every variable up to it. One panel is
    /// read for all of them at a time, so that it stays in cache.
    fn last_columns(&self, covers: &[Vec<u64>], is_heavy: bool) -> Result<Vec<Vec<f64>>> {
        let first = self.variables.len() - covers.len();
        let bends = self.engine.map_if(
            is_heavy,
            covers.iter().zip(&self.variables[first..]),
            |(cover, (variable, _))| Ok(self.curvature.over(cover, variable.output)),
        )?;
        let sums =
            self.engine.map_if(is_heavy, self.slots.iter().enumerate(), |(output, slots)| {
                self.engine.map_if(is_heavy, slots.panels.iter().enumerate(), |(place, panel)| {
                    let (mut tables, panel) =
                        (SubsetSums::new(), (&panel[..], slots.reach - 64 * place));
                    let sum = |bends: &Bends| {
                        self.engine
                            .check()
                            .map(|()| self.curvature.sum_by_bit(bends, output, panel, &mut tables))
                    };
                    bends.iter().map(sum).collect::<Result<Vec<_>>>()
                })
            })?;
        let column = |place: usize| {
            let entry = |&(variable, slot): &(Variable, usize)| {
                sums[variable.output][slot / 64][place][slot % 64]
            };
            self.variables[..=first + place].iter().map(entry).collect()
        };
        Ok((0..covers.len()).map(column).collect())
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
        let mut by_slot: Vec<_> = self.slots.iter().map(|slots| vec![0.0; slots.reach]).collect();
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
        self.engine.map_if(step < usize::MAX, pieces, fill)?;
        Ok(scores)
    }

    pub fn panels(&self) -> usize {
        self.slots.iter().map(|slots| slots.panels.len()).sum()
    }

    /// The cost of building the factor anew, in table lookups of one word.
    pub fn refresh_cost(&self) -> usize {
        let size = self.variables.len();
        self.incidences * (self.panels() / self.curvature.speed() + 2 * self.slots.len())
            + size * (size * size / 120 + 200 * self.panels() + self.design.rows / 16)
    }
}
