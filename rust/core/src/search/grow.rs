//! Drafts of rules, grown one condition at a time from a few good starts.

use super::histogram::{Histogram, RowValues, pack};
use super::merit::Merit;
use super::part::Part;
use super::scan::{Pick, Scope, best_conditions};
use super::table::Table;
use crate::rules::{Body, Condition, merged, size};
use crate::{Result, bits};

/// How many columns give a draft: as its first condition, as a later one, and in an edit.
const FIRST_CONDITIONS: usize = 12;
const NEXT_CONDITIONS: usize = 2;
const EDITED_CONDITIONS: usize = 5;

/// A body with the rows that it covers.
#[derive(Clone)]
pub(super) struct Draft {
    pub body: Body,
    pub cover: Vec<u64>,
}

impl Draft {
    pub fn new(table: &Table, body: Body) -> Self {
        Self { cover: table.cover(&body), body }
    }

    pub fn size(&self) -> usize {
        size(&self.body)
    }

    pub fn and(&self, table: &Table, condition: &Condition) -> Self {
        let cover = bits::common(&self.cover, &table.passing(condition));
        Self { body: merged(self.body.iter().chain([condition])), cover }
    }

    pub fn without(&self, table: &Table, place: usize) -> Self {
        Self::new(table, [&self.body[..place], &self.body[place + 1..]].concat())
    }
}

/// Each row's residual and curvature for one class, given the probability of that class.
pub(super) fn residuals(
    part: &Part,
    class: usize,
    probability: impl Fn(usize) -> f64,
) -> RowValues {
    let members = &part.table.class_rows[class];
    let pair = |(row, &mass): (usize, &u32)| {
        let (probability, mass) = (probability(row), mass as f64);
        let residual = members.contains(&row) as u8 as f64 - probability;
        pack(
            (mass * residual) as i32,
            (mass * probability * (1.0 - probability)) as i32 + (mass > 0.0) as i32,
        )
    };
    RowValues::of_pairs(part, part.masses.iter().enumerate().map(pair).collect(), part.unit)
}

pub(super) struct Grower<'a, M> {
    pub scope: Scope<'a>,
    pub values: &'a RowValues,
    /// The rows that count.
    pub rows: &'a [u64],
    pub merit: &'a M,
    pub max_conditions: usize,
}

impl<M: Merit> Grower<'_, M> {
    pub fn histogram(&self, draft: &Draft) -> Histogram {
        Histogram::new(self.scope.table, self.values, &bits::common(&draft.cover, self.rows))
    }

    /// The best few conditions to add to a draft, whose rows have the given histogram.
    pub fn next_conditions(
        &self,
        merit: &impl Merit,
        draft: &Draft,
        histogram: &Histogram,
        few: usize,
    ) -> Vec<Pick> {
        match self.scope.table.required_sign(&draft.body) {
            Some(sign) if draft.body.len() < self.max_conditions && sign * self.scope.sign >= 0 => {
                let scope = Scope { sign: (sign + self.scope.sign).signum(), ..self.scope };
                best_conditions(scope, merit, histogram, few)
            }
            _ => Vec::new(),
        }
    }

    /// Adds the best condition while that beats the `gain` so far. Every step is a draft, and so
    /// is its runner-up.
    pub fn extend(&self, start: &Draft, histogram: &Histogram, gain: f64, out: &mut Vec<Draft>) {
        let picks = self.next_conditions(self.merit, start, histogram, NEXT_CONDITIONS);
        let first = out.len();
        out.extend(picks.iter().map(|pick| start.and(self.scope.table, &pick.condition)));
        let Some(best) = picks.first().filter(|best| best.net > gain.abs()) else { return };
        if out[first].body.len() < self.max_conditions {
            let next = out[first].clone();
            self.extend(&next, &self.histogram(&next), best.gain, out);
        }
    }

    /// Drafts that narrow a `start` whose own gain is spent.
    pub fn extend_within(&self, start: &Draft, out: &mut Vec<Draft>) {
        if start.body.len() < self.max_conditions {
            self.extend(start, &self.histogram(start), 0.0, out);
        }
    }

    /// Drafts of one condition from the best few columns, and longer ones from either side of
    /// the first `starts` of those. Those grow only by columns that are not muted.
    pub fn grow_from_scratch(&self, starts: usize) -> Result<Vec<Draft>> {
        let table = self.scope.table;
        let root = Draft::new(table, Vec::new());
        let whole = self.histogram(&root);
        let picks = self.next_conditions(self.merit, &root, &whole, FIRST_CONDITIONS);
        let deeper = Grower { scope: self.scope.deeper(), ..*self };
        let grown =
            table.engine.map_if(table.is_large(), picks.iter().enumerate(), |(place, pick)| {
                let sides = [&pick.condition].into_iter().chain(&pick.opposite);
                let sides: Vec<Draft> = sides.map(|condition| root.and(table, condition)).collect();
                let mut drafts = sides.clone();
                if place < starts && self.max_conditions > 1 {
                    // The larger side's histogram comes by subtraction.
                    let rows = |side: &Draft| bits::count_common(&side.cover, self.rows);
                    let is_partition = sides.len() == 2 && self.scope.gaps;
                    let smaller = (is_partition && rows(&sides[1]) < rows(&sides[0])) as usize;
                    let histogram = self.histogram(&sides[smaller]);
                    deeper.extend(&sides[smaller], &histogram, pick.gain, &mut drafts);
                    if let Some(larger) = sides.get(1 - smaller) {
                        let rest = if is_partition {
                            whole.without(&histogram, self.values)
                        } else {
                            self.histogram(larger)
                        };
                        deeper.extend(larger, &rest, pick.gain, &mut drafts);
                    }
                }
                Ok(drafts)
            })?;
        Ok(grown.into_iter().flatten().collect())
    }

    /// A draft with each condition dropped or replaced, or with one added.
    pub fn edit(&self, draft: &Draft) -> Result<Vec<Draft>> {
        let table = self.scope.table;
        let edits = table.engine.map_if(table.is_large(), 0..=draft.body.len(), |place| {
            let is_whole = place == draft.body.len();
            if is_whole && place >= self.max_conditions {
                return Ok(Vec::new());
            }
            let rest = if is_whole { draft.clone() } else { draft.without(table, place) };
            let picks =
                self.next_conditions(self.merit, &rest, &self.histogram(&rest), EDITED_CONDITIONS);
            let mut edits: Vec<Draft> =
                picks.iter().map(|pick| rest.and(table, &pick.condition)).collect();
            edits.extend((!is_whole && !rest.body.is_empty()).then_some(rest));
            Ok(edits)
        })?;
        Ok(edits.into_iter().flatten().collect())
    }
}
