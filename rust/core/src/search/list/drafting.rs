//! The drafts that are worth trying in a list.

use super::segments::Segments;
use super::{List, ListOptions};
use crate::column::first_max;
use crate::covering::Tally;
use crate::oner::Criterion;
use crate::search::grow::{Draft, Grower};
use crate::search::histogram::RowValues;
use crate::search::merit::{Benefit, Covering, Entropy, Merit, Newton};
use crate::search::part::Part;
use crate::search::scan::Scope;
use crate::search::shares::smoothed;
use crate::search::sharpen::sharpen_body;
use crate::{Result, bits};

/// With more classes than this, a segment is parted by its commonest class alone.
const MAX_LANES: usize = 32;

/// Long drafts grow from so many of the best single conditions.
const STARTS_IN_A_SEGMENT: usize = 1;
const STARTS: usize = 2;

pub(super) struct Drafter<'a> {
    pub part: &'a Part<'a>,
    pub options: &'a ListOptions,
    pub scope: Scope<'a>,
    /// Decides which class and which place have their turn.
    pub turn: usize,
}

impl Drafter<'_> {
    fn grower<'g, M: Merit>(
        &'g self,
        values: &'g RowValues,
        rows: &'g [u64],
        merit: &'g M,
        sign: i8,
    ) -> Grower<'g, M> {
        let scope = Scope { sign, ..self.scope };
        Grower { scope, values, rows, merit, max_conditions: self.options.max_conditions }
    }

    fn one_against_rest(&self, class: usize) -> RowValues {
        RowValues::of_classes(self.part, 2, |other| (other != class) as usize)
    }

    fn newton(&self, values: &RowValues, rows: &[u64]) -> Newton {
        let whole = values.unpacked(&values.totals(self.part.table, rows));
        Newton { base: (whole[0], whole[1].max(1e-9)) }
    }

    /// A class drawn by its count, though rare ones get more than their share of turns.
    fn class_for_turn(&self, counts: &[f64]) -> usize {
        let total: f64 = counts.iter().map(|count| count.sqrt()).sum();
        let mut left = crate::random::evenly_spread(self.turn as u32) as f64 * total;
        let is_reached = |count: &f64| {
            left -= count.sqrt();
            left < 0.0
        };
        counts.iter().position(is_reached).unwrap_or(0)
    }

    /// Drafts that part the rows of one `segment`; and drafts from the residuals of all the rows
    /// that reach some place.
    pub fn propose(&self, list: &List, segment: Option<usize>) -> Result<Vec<Draft>> {
        let (part, segments) = (self.part, &list.segments);
        if self.options.criterion != Criterion::InfoGain {
            let rows = &segments.rows[list.rules.len()];
            let (counts, merit) = (part.counts(rows), Covering(self.options.criterion));
            let classes = [self.class_for_turn(&counts), first_max(&counts)]
                .map(|class| self.one_against_rest(class));
            let grown = classes
                .iter()
                .map(|values| self.grower(values, rows, &merit, 1).grow_from_scratch(STARTS));
            return Ok(grown.collect::<Result<Vec<_>>>()?.concat());
        }
        let mut drafts = Vec::new();
        if let Some(place) = segment {
            let (rows, counts) = (&segments.rows[place], part.counts(&segments.rows[place]));
            let has_many = counts.iter().filter(|&&count| count > 0.0).count() > MAX_LANES;
            let values = if has_many {
                self.one_against_rest(first_max(&counts))
            } else {
                RowValues::of_present_classes(part, &counts)
            };
            drafts =
                self.grower(&values, rows, &Entropy, 0).grow_from_scratch(STARTS_IN_A_SEGMENT)?;
            if let Some(rule) = list.rules.get(place) {
                let narrowed = drafts
                    .iter()
                    .filter(|draft| draft.body.len() == 1)
                    .take(4)
                    .map(|draft| rule.and(part.table, &draft.body[0]));
                let narrowed: Vec<Draft> = narrowed
                    .filter(|draft| draft.body.len() <= self.options.max_conditions)
                    .collect();
                drafts.extend(narrowed);
            }
        }
        let place = [0, list.rules.len() / 2, segment.unwrap_or(0)][self.turn % 3];
        let reaching = segments.reaching(place);
        let class = self.class_for_turn(&part.counts(if self.turn % 3 == 2 {
            &segments.rows[place]
        } else {
            &reaching
        }));
        let (values, kept) = segments.residuals(part, class).thinned(part, self.turn as u64);
        let rows = bits::common(&kept, &reaching);
        let merit = self.newton(&values, &rows);
        drafts.extend(self.grower(&values, &rows, &merit, 0).grow_from_scratch(STARTS)?);
        Ok(drafts)
    }

    /// Edits of the rule at a `place`. Its shares are held still, so that each row has a benefit
    /// from passing it, against what it gets `without` the rule.
    pub fn edits(
        &self,
        with: &Segments,
        without: &Segments,
        rule: &Draft,
        place: usize,
    ) -> Result<Vec<Draft>> {
        if self.options.criterion != Criterion::InfoGain {
            return Ok(Vec::new());
        }
        let (part, reaching) = (self.part, with.reaching(place));
        let benefits =
            without.benefits(part, &smoothed(&part.counts(&with.rows[place]), &part.prior));
        let mut edits = self.grower(&benefits, &reaching, &Benefit, 1).edit(rule)?;
        let class = without.most_surprising(part, &with.rows[place]);
        let (values, kept) = without.residuals(part, class).thinned(part, self.turn as u64);
        let rows = bits::common(&kept, &reaching);
        edits.extend(self.grower(&values, &rows, &self.newton(&values, &rows), 0).edit(rule)?);
        Ok(edits)
    }

    /// The draft with exact thresholds, judged in two ways, for a `place` in a list; or pruned.
    pub fn finishes(&self, segments: &Segments, draft: &Draft, place: usize) -> Vec<Draft> {
        let (part, table) = (self.part, self.part.table);
        if self.options.pruning.is_none()
            && !draft.body.iter().any(|condition| table.is_coarse(condition))
        {
            return Vec::new();
        }
        let reaching = segments.reaching(place);
        let own = bits::common(&draft.cover, &reaching);
        let class = segments.most_surprising(part, &own);
        let (mut by_class, mut by_shares) = (draft.body.clone(), draft.body.clone());
        let residuals = segments.residuals(part, class);
        sharpen_body(
            table,
            (&residuals, &self.newton(&residuals, &reaching)),
            &reaching,
            &mut by_class,
        );
        if let Some(pruning) = self.options.pruning {
            let covers = by_class.iter().map(|condition| table.passing(condition)).collect();
            pruning.apply(&mut by_class, (&reaching, covers), |rows| {
                let mass = part.mass(rows, rows);
                Tally { hits: part.count(rows, class), mass, rows: mass }
            });
            return Vec::from_iter((!by_class.is_empty()).then(|| Draft::new(table, by_class)));
        }
        let benefits = segments.benefits(part, &smoothed(&part.counts(&own), &part.prior));
        sharpen_body(table, (&benefits, &Benefit), &reaching, &mut by_shares);
        [by_class, by_shares]
            .into_iter()
            .filter(|body| *body != draft.body)
            .map(|body| Draft::new(table, body))
            .collect()
    }
}
