//! Tests on one column, and the rows of a block that pass them.

use std::ops::{Range, RangeInclusive};

use crate::column::{BLOCK, BLOCK_WORDS, Codes, Column, Mask};
use crate::count::Slotted;
use crate::{bits, masks};

#[derive(Clone, Debug)]
pub struct Condition {
    pub column: usize,
    /// A number passes if `at_least <= x <= at_most`.
    pub at_least: f64,
    pub at_most: f64,
    /// A level passes if its code is listed.
    pub codes: Vec<u32>,
    /// Whether a missing value passes.
    pub missing: bool,
}

impl Condition {
    fn test_numbers(&self, values: &[f64], out: &mut Mask) {
        masks::numbers_between(values, self.at_least, self.at_most, out);
        if self.missing {
            let mut missing = [0; BLOCK_WORDS];
            masks::numbers_missing(values, &mut missing);
            bits::unite(out, &missing);
        }
    }

    /// The runs of slots that pass. The one for missing values has no upper end.
    fn slots(&self, column: &Slotted) -> Vec<RangeInclusive<usize>> {
        let runs = self.codes.chunk_by(|code, next| code + 1 == *next);
        let mut slots: Vec<_> =
            runs.map(|run| run[0] as usize..=run[run.len() - 1] as usize).collect();
        if let Slotted::Bins(_, locator) = column
            && self.at_least <= self.at_most
        {
            slots.push(locator.bin(self.at_least)..=locator.bin(self.at_most));
        }
        slots.extend(self.missing.then_some(column.slots() - 1..=usize::MAX));
        slots
    }
}

/// The conditions on one column, with the column cut at all their bounds.
pub(super) struct ColumnTests<'a> {
    conditions: &'a [Condition],
    pub column: Slotted<'a>,
    pub slots: Vec<Vec<RangeInclusive<usize>>>,
}

impl<'a> ColumnTests<'a> {
    /// Past this many conditions, it pays to bin numbers once and compare the narrow codes.
    const FEW: usize = 12;

    pub fn new(column: Column<'a>, conditions: &'a [Condition]) -> Self {
        let edges = conditions.iter().flat_map(|test| [test.at_least.next_down(), test.at_most]);
        let mut cuts: Vec<f64> =
            edges.filter(|edge| edge.is_finite()).map(|edge| edge + 0.0).collect();
        cuts.sort_unstable_by(f64::total_cmp);
        cuts.dedup();
        let column = Slotted::new(column, cuts);
        let slots = conditions.iter().map(|condition| condition.slots(&column)).collect();
        Self { conditions, column, slots }
    }

    /// Writes one mask for each condition.
    pub fn run(&self, rows: Range<usize>, buffer: &mut [f64], out: &mut [Mask]) {
        match &self.column {
            Slotted::Levels(levels) => self.test_codes(levels.codes, rows, out),
            Slotted::Bins(numbers, _) if self.conditions.len() <= Self::FEW => {
                let values = numbers.read(rows.start, buffer);
                for (condition, mask) in self.conditions.iter().zip(out) {
                    condition.test_numbers(values, mask);
                }
            }
            Slotted::Bins(..) => {
                let mut bins = [0; BLOCK];
                self.column.read(rows.start, buffer, &mut bins[..rows.len()]);
                if self.column.slots() > 256 {
                    return self.test_codes(Codes::Wide(&bins), 0..rows.len(), out);
                }
                let mut narrow = [0; BLOCK];
                vectorised!(_ => for (code, &bin) in narrow.iter_mut().zip(&bins) {
                    *code = bin as u8;
                });
                self.test_codes(Codes::Narrow(&narrow), 0..rows.len(), out);
            }
        }
    }

    fn test_codes(&self, codes: Codes, rows: Range<usize>, out: &mut [Mask]) {
        let mut matches = [0; BLOCK_WORDS];
        for (slots, mask) in self.slots.iter().zip(out) {
            mask.fill(0);
            for run in slots {
                masks::codes_between(codes, rows.clone(), *run.start(), *run.end(), &mut matches);
                bits::unite(mask, &matches);
            }
        }
    }
}
