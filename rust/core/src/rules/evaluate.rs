//! Applies rules to rows. For each block of rows every condition becomes a bitset, and a rule is
//! the intersection of its conditions. Models differ only in how the fired rules combine.

use std::ops::Range;

use super::{Bodies, Condition};
use crate::column::{BLOCK, BLOCK_WORDS, Column, Labels};
use crate::count::{Slotted, recode};
use crate::engine::{Engine, spans};
use crate::{Result, bits};

type Mask = [u64; BLOCK_WORDS];

pub struct Evaluator<'a> {
    pub engine: &'a Engine,
    pub columns: &'a [Column<'a>],
    pub conditions: &'a [Condition],
    pub rows: usize,
}

/// What a fired rule adds to one class's score.
pub struct Vote {
    pub class: usize,
    pub weight: f64,
}

/// The conditions' bitsets over one block of rows.
struct Block {
    masks: Vec<Mask>,
    every_row: Mask,
    buffer: Vec<f64>,
}

impl Block {
    #[inline(always)]
    fn cover(&self, body: &[u32]) -> Mask {
        let mut rows = self.every_row;
        body.iter().for_each(|&item| bits::intersect(&mut rows, &self.masks[item as usize]));
        rows
    }
}

impl Evaluator<'_> {
    fn block(&self) -> Block {
        Block {
            masks: vec![[0; BLOCK_WORDS]; self.conditions.len()],
            every_row: [0; BLOCK_WORDS],
            buffer: vec![0.0; self.rows.min(BLOCK)],
        }
    }

    /// Tests every condition. A column is read once for each run of conditions on it.
    fn load(&self, block: &mut Block, rows: Range<usize>) {
        bits::fill_first(&mut block.every_row, rows.len());
        let mut masks = block.masks.iter_mut();
        for run in self.conditions.chunk_by(|left, right| left.column == right.column) {
            let tests = run.iter().zip(masks.by_ref());
            match self.columns[run[0].column] {
                Column::Numbers(numbers) => {
                    let values = numbers.read(rows.start, &mut block.buffer[..rows.len()]);
                    tests.for_each(|(condition, mask)| condition.test_numbers(values, mask));
                }
                Column::Levels(levels) => tests.for_each(|(condition, mask)| {
                    condition.test_levels(levels, rows.clone(), mask)
                }),
            }
        }
    }

    /// The first rule that fires on each row, or the number of rules if none does.
    pub fn first_fired(&self, bodies: Bodies, out: &mut [isize]) -> Result<()> {
        if let Some((column, lookup)) = self.as_lookup(bodies) {
            return recode(self.engine, &[column], &[&lookup], &mut [out]);
        }
        self.engine.fill_rows(
            out,
            1,
            || self.block(),
            |block, rows, out| {
                self.load(block, rows);
                let mut open = block.every_row;
                vectorised!(_ => for (rule, body) in bodies.iter().enumerate() {
                    let mut fired = block.cover(body);
                    bits::intersect(&mut fired, &open);
                    bits::subtract(&mut open, &fired);
                    bits::for_each(&fired, |row| out[row] = rule as isize);
                });
                bits::for_each(&open, |row| out[row] = bodies.rules() as isize);
            },
        )
    }

    /// Rules that each make one test of the same column are a table from its slots to rules.
    fn as_lookup(&self, bodies: Bodies) -> Option<(Slotted<'_>, Vec<isize>)> {
        let ([column], true) = (self.columns, bodies.iter().all(|body| body.len() == 1)) else {
            return None;
        };
        let edges = self
            .conditions
            .iter()
            .flat_map(|condition| [condition.at_least.next_down(), condition.at_most]);
        let mut cuts: Vec<f64> =
            edges.filter(|edge| edge.is_finite()).map(|edge| edge + 0.0).collect();
        cuts.sort_unstable_by(f64::total_cmp);
        cuts.dedup();
        let slotted = Slotted::new(*column, cuts);
        let mut lookup = vec![bodies.rules() as isize; slotted.slots()];
        for rule in (0..bodies.rules()).rev() {
            let condition = &self.conditions[bodies.get(rule)[0] as usize];
            condition.codes.iter().for_each(|&code| lookup[code as usize] = rule as isize);
            if let Slotted::Bins(_, locator) = &slotted
                && condition.at_least <= condition.at_most
            {
                lookup[locator.bin(condition.at_least)..=locator.bin(condition.at_most)]
                    .fill(rule as isize);
            }
            if condition.missing {
                lookup[slotted.slots() - 1] = rule as isize;
            }
        }
        Some((slotted, lookup))
    }

    /// Sums each row's intercepts and votes, in rule order, and hands the scores to `finish`
    /// with that row's `width` places in `out`.
    pub fn combine_votes<T: Send>(
        &self,
        (bodies, votes, intercepts): (Bodies, &[Vote], &[f64]),
        (out, width): (&mut [T], usize),
        finish: impl Fn(&mut [f64], &mut [T]) + Sync,
    ) -> Result<()> {
        let classes = intercepts.len();
        let state = || (self.block(), vec![0.0; self.rows.min(BLOCK) * classes]);
        self.engine.fill_rows(out, width, state, |(block, scores), rows, out| {
            self.load(block, rows);
            scores.chunks_mut(classes).for_each(|row| row.copy_from_slice(intercepts));
            vectorised!(_ => for (body, vote) in bodies.iter().zip(votes) {
                bits::for_each(&block.cover(body), |row| scores[row * classes + vote.class] += vote.weight);
            });
            scores.chunks_mut(classes).zip(out.chunks_mut(width)).for_each(|(scores, out)| finish(scores, out));
        })
    }

    /// Groups rows by the rules that fire on them: each row's group, and each group's rules.
    pub fn fired_patterns(&self, bodies: Bodies) -> Result<(Vec<isize>, Vec<Vec<u32>>)> {
        let (mut block, mut groups) = (self.block(), Vec::with_capacity(self.rows));
        let (mut known, mut fired) = (
            foldhash::HashMap::<Vec<u32>, isize>::default(),
            vec![Vec::new(); self.rows.min(BLOCK)],
        );
        for rows in spans(0..self.rows, BLOCK) {
            self.engine.check()?;
            self.load(&mut block, rows.clone());
            for (rule, body) in bodies.iter().enumerate() {
                bits::for_each(&block.cover(body), |row| fired[row].push(rule as u32));
            }
            for rules in &mut fired[..rows.len()] {
                let next = known.len() as isize;
                groups.push(
                    known
                        .get(rules)
                        .copied()
                        .unwrap_or_else(|| *known.entry(rules.clone()).or_insert(next)),
                );
                rules.clear();
            }
        }
        let mut patterns = vec![Vec::new(); known.len()];
        known.into_iter().for_each(|(rules, group)| patterns[group as usize] = rules);
        Ok((groups, patterns))
    }

    /// The rows of each class that each rule covers. Counts of blocks add up.
    pub fn count_covered(&self, bodies: Bodies, labels: Labels) -> Result<Vec<u32>> {
        let blocks: Vec<_> = spans(0..self.rows, BLOCK).collect();
        let state = || (self.block(), vec![0; bodies.rules() * labels.classes]);
        let parts = self.engine.in_order(blocks.len(), state, |(block, counts), index| {
            self.load(block, blocks[index].clone());
            let classes = labels.slice(blocks[index].clone()).bitsets();
            vectorised!(_ => for (body, counts) in bodies.iter().zip(counts.chunks_mut(labels.classes)) {
                let rows = block.cover(body);
                for (count, members) in counts.iter_mut().zip(&classes) {
                    *count += bits::count_common_inline(&rows, members) as u32;
                }
            });
            Ok(true)
        })?;
        let mut totals = vec![0; bodies.rules() * labels.classes];
        parts.iter().for_each(|(_, counts)| {
            totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count)
        });
        Ok(totals)
    }

    /// Writes each condition's bitset over all rows, one after another.
    pub fn pack(&self, out: &mut [u64]) -> Result<()> {
        let (width, step) = (self.rows.div_ceil(64).max(1), self.engine.segment_rows(self.rows));
        let segments = crate::engine::split_each(out.chunks_mut(width), step / 64);
        self.engine.map(segments.into_iter().enumerate(), |(index, mut pieces)| {
            let mut block = self.block();
            for (place, rows) in
                spans(index * step..self.rows.min((index + 1) * step), BLOCK).enumerate()
            {
                self.engine.check()?;
                let words = rows.len().div_ceil(64);
                self.load(&mut block, rows);
                for (piece, mask) in pieces.iter_mut().zip(&block.masks) {
                    piece[place * BLOCK_WORDS..][..words].copy_from_slice(&mask[..words]);
                }
            }
            Ok(())
        })?;
        Ok(())
    }
}

/// Turns scores into probabilities, in place.
pub fn softmax(scores: &mut [f64]) {
    let top = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    scores
        .iter_mut()
        .for_each(|score| *score = if *score == top { 1.0 } else { (*score - top).exp() });
    let total: f64 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
}
