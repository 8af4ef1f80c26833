//! Applies rules to rows. For each tile of rows every condition becomes a bitset, and a rule is
//! the intersection of its conditions. Models differ only in how the fired rules combine.

use std::ops::Range;

use super::column_tests::ColumnTests;
use super::votes::{Scorecard, Scores};
use super::{Bodies, Condition, Patterns};
use crate::column::{Column, Labels, Mask, TILE, TILE_WORDS};
use crate::count::recode;
use crate::engine::{Engine, spans};
use crate::{Result, bits};

pub struct Evaluator<'a> {
    engine: &'a Engine,
    /// Each run of conditions on one column, which is then read once.
    tests: Vec<ColumnTests<'a>>,
    rows: usize,
}

/// The conditions' bitsets over one tile of rows.
struct Tile {
    masks: Vec<Mask>,
    every_row: Mask,
    buffer: Vec<f64>,
}

impl Tile {
    #[inline(always)]
    fn cover(&self, body: &[u32]) -> Mask {
        let mut rows = self.every_row;
        body.iter().for_each(|&item| bits::intersect(&mut rows, &self.masks[item as usize]));
        rows
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(
        engine: &'a Engine,
        columns: &[Column<'a>],
        conditions: &'a [Condition],
        rows: usize,
    ) -> Self {
        let runs = conditions.chunk_by(|left, right| left.column == right.column);
        let tests = runs.map(|run| ColumnTests::new(columns[run[0].column], run)).collect();
        Self { engine, tests, rows }
    }

    fn tile(&self) -> Tile {
        let conditions = self.tests.iter().map(|tests| tests.passing.len()).sum();
        Tile {
            masks: vec![[0; TILE_WORDS]; conditions],
            every_row: [0; TILE_WORDS],
            buffer: vec![0.0; self.rows.min(TILE)],
        }
    }

    fn load(&self, tile: &mut Tile, rows: Range<usize>) {
        bits::fill_first(&mut tile.every_row, rows.len());
        let mut done = 0;
        for tests in &self.tests {
            tests.run(rows.clone(), &mut tile.buffer[..rows.len()], &mut tile.masks[done..]);
            done += tests.passing.len();
        }
    }

    /// The first rule that fires on each row, or the number of rules if none does.
    pub fn first_fired(&self, bodies: Bodies, out: &mut [isize]) -> Result<()> {
        if let [tests] = &self.tests[..]
            && bodies.iter().all(|body| body.len() == 1)
        {
            let column = std::slice::from_ref(&tests.column);
            return recode(self.engine, column, &[&as_lookup(tests, bodies)], &mut [out]);
        }
        // Rule numbers are kept as one bitset for each binary digit, so no row is visited alone.
        let digits = (usize::BITS - bodies.rules().leading_zeros()) as usize;
        let state = || (self.tile(), vec![[0; TILE_WORDS]; digits]);
        self.engine.fill_rows(out, 1, state, |(tile, planes), rows, out| {
            self.load(tile, rows);
            planes.fill([0; TILE_WORDS]);
            let mut open = tile.every_row;
            vectorised!(_ => {
                for (rule, body) in bodies.iter().chain([&[][..]]).enumerate() {
                    let mut fired = tile.cover(body);
                    bits::intersect(&mut fired, &open);
                    bits::subtract(&mut open, &fired);
                    bits::for_each(&[rule as u64], #[inline(always)] |digit| {
                        bits::unite(&mut planes[digit], &fired)
                    });
                }
                for (word, out) in out.chunks_mut(64).enumerate() {
                    let mut numbers = [0; 64];
                    for plane in planes.iter().rev() {
                        for (row, number) in numbers.iter_mut().enumerate() {
                            *number = 2 * *number + (plane[word] >> row & 1) as isize;
                        }
                    }
                    out.copy_from_slice(&numbers[..out.len()]);
                }
            })
        })
    }

    /// Sums each class's intercept and votes, and hands the scores of a tile to `finish`, with
    /// `width` places in `out` for each row.
    pub fn combine_votes<T: Send>(
        &self,
        scorecard: &Scorecard,
        (out, width): (&mut [T], usize),
        finish: impl Fn(&mut [Scores], &mut [T]) + Sync,
    ) -> Result<()> {
        let state = || (self.tile(), vec![[0.0; TILE]; scorecard.classes()]);
        self.engine.fill_rows(out, width, state, |(tile, scores), rows, out| {
            self.load(tile, rows.clone());
            scorecard.count(
                rows.len(),
                scores,
                #[inline(always)]
                |body| tile.cover(body),
            );
            finish(scores, out);
        })
    }

    /// Groups rows by the rules that fire on them: each row's group, and each group's rules.
    pub fn fired_patterns(&self, bodies: Bodies) -> Result<(Vec<isize>, Vec<Vec<u32>>)> {
        let (mut tile, mut groups) = (self.tile(), Vec::with_capacity(self.rows));
        let (mut known, mut fired) = (
            foldhash::HashMap::<Vec<u32>, isize>::default(),
            vec![Vec::new(); self.rows.min(TILE)],
        );
        for rows in spans(0..self.rows, TILE) {
            self.engine.check()?;
            self.load(&mut tile, rows.clone());
            for (rule, body) in bodies.iter().enumerate() {
                bits::for_each(&tile.cover(body), |row| fired[row].push(rule as u32));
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

    /// The mass of each class that each rule covers. Counts of blocks add up.
    pub fn count_covered(&self, bodies: Bodies, labels: Labels) -> Result<Vec<u32>> {
        let tiles: Vec<_> = spans(0..self.rows, TILE).collect();
        let state = || (self.tile(), vec![0; bodies.rules() * labels.classes]);
        let parts = self.engine.in_order(tiles.len(), state, |(tile, counts), index| {
            self.load(tile, tiles[index].clone());
            let labels = labels.slice(tiles[index].clone());
            let classes = labels.bitsets();
            vectorised!(_ => for (body, counts) in bodies.iter().zip(counts.chunks_mut(labels.classes)) {
                let rows = tile.cover(body);
                for (count, members) in counts.iter_mut().zip(&classes) {
                    *count += labels.common_mass(&rows, members);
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

    /// Counts the rows by class and by the rules that fire, up to `capacity` such patterns.
    pub fn count_patterns(
        &self,
        bodies: Bodies,
        labels: Labels,
        capacity: usize,
    ) -> Result<Patterns> {
        let tiles: Vec<_> = spans(0..self.rows, TILE).collect();
        let state = || (self.tile(), Patterns::new(bodies.rules(), capacity));
        let parts = self.engine.in_order(tiles.len(), state, |(tile, patterns), index| {
            self.load(tile, tiles[index].clone());
            let covers: Vec<Mask> =
                vectorised!(_ => bodies.iter().map(|body| tile.cover(body)).collect());
            patterns.add_tile(&covers, labels.slice(tiles[index].clone()));
            Ok(!patterns.is_over_capacity())
        })?;
        let mut parts = parts.into_iter().map(|(_, patterns)| patterns);
        let mut whole = parts.next().unwrap_or_else(|| Patterns::new(bodies.rules(), capacity));
        parts.for_each(|part| whole.merge(&part));
        Ok(whole)
    }

    /// Writes each condition's bitset over all rows, one after another.
    pub fn pack(&self, out: &mut [u64]) -> Result<()> {
        let (width, step) = (self.rows.div_ceil(64).max(1), self.engine.segment_rows(self.rows));
        let segments = crate::engine::split_each(out.chunks_mut(width), step / 64);
        self.engine.map(segments.into_iter().enumerate(), |(index, mut pieces)| {
            let mut tile = self.tile();
            for (place, rows) in
                spans(index * step..self.rows.min((index + 1) * step), TILE).enumerate()
            {
                self.engine.check()?;
                let words = rows.len().div_ceil(64);
                self.load(&mut tile, rows);
                for (piece, mask) in pieces.iter_mut().zip(&tile.masks) {
                    piece[place * TILE_WORDS..][..words].copy_from_slice(&mask[..words]);
                }
            }
            Ok(())
        })?;
        Ok(())
    }
}

/// Rules that each make one test of the same column are a table from its slots to rules.
fn as_lookup(tests: &ColumnTests, bodies: Bodies) -> Vec<isize> {
    let last = tests.column.slots() - 1;
    let mut lookup = vec![bodies.rules() as isize; last + 1];
    for rule in (0..bodies.rules()).rev() {
        for run in &tests.passing[bodies.get(rule)[0] as usize].runs {
            lookup[*run.start()..=last.min(*run.end())].fill(rule as isize);
        }
    }
    lookup
}
