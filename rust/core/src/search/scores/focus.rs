//! The moves on one class's rules: add the best of a pool of drafts, revise a rule, or drop it.

use std::sync::Arc;

use super::ScoreOptions;
use super::logistic::{Fit, Logistic, Score, Term};
use crate::rules::{Condition, Values};
use crate::search::charge::Tariff;
use crate::search::grow::{Draft, Grower};
use crate::search::part::Part;
use crate::search::scan::Scope;
use crate::search::sharpen::sharpen_body;
use crate::{Result, bits};

/// Rules are twins if the rows that both cover are this share of those that either does.
const TWINS: f64 = 0.9;

/// Two weights cancel if their sum is under this share of one of them.
const CANCELLING: f64 = 0.3;
/// Drafts grow from this many of the best single conditions, and this many of the model's own.
const FRESH_STARTS: usize = 2;
const OWN_STARTS: usize = 4;

/// A draft with what it would bring.
#[derive(Clone)]
pub(super) struct Offer {
    pub draft: Arc<Draft>,
    /// The gain, less the charge.
    net: f64,
    weight: f64,
}

impl Offer {
    /// What it brings for its size.
    pub fn rate(&self) -> f64 {
        let size = self.draft.size() as f64;
        if self.net > 0.0 { self.net / size } else { self.net }
    }
}

pub(super) struct Focus<'a> {
    pub part: &'a Part<'a>,
    pub options: &'a ScoreOptions,
    pub tariff: Tariff,
    pub class: usize,
    pub logistic: Logistic<'a>,
    pub fit: Fit,
}

impl Focus<'_> {
    pub fn charge(&self, draft: &Draft) -> f64 {
        charge(self.part, &self.tariff, draft)
    }

    fn cost(&self, draft: &Draft) -> f64 {
        self.charge(draft) + self.tariff.price * draft.size() as f64
    }

    fn offer(&self, fit: &Fit, draft: Arc<Draft>) -> Offer {
        let (gain, weight) = fit.appraise(&draft.cover);
        let is_allowed = self
            .part
            .table
            .required_sign(&draft.body)
            .is_some_and(|sign| sign as f64 * gain >= 0.0);
        let net = if is_allowed { gain.abs() - self.charge(&draft) } else { f64::MIN };
        Offer { draft, net, weight }
    }

    /// Runs `grow` with a grower for the residuals of a fit.
    fn with_grower<T>(
        &self,
        fit: &Fit,
        seed: u64,
        grow: impl FnOnce(&Grower<crate::search::merit::Newton>) -> T,
    ) -> T {
        let (values, rows) = fit.row_values(self.part).thinned(self.part, seed);
        let scope = Scope {
            gaps: self.options.gaps,
            room: self.options.max_size,
            ..Scope::new(self.part.table, &self.tariff)
        };
        let (merit, max_conditions) = (&fit.merit(self.part), self.options.max_conditions);
        grow(&Grower { scope, values: &values, rows: &rows, merit, max_conditions })
    }

    /// New drafts: from scratch, and from a few of the model's own conditions, taken in turn.
    pub fn propose(&self, turn: usize) -> Result<Vec<Draft>> {
        let table = self.part.table;
        let parts_of = |term: &Term| {
            let singles = term
                .draft
                .body
                .iter()
                .flat_map(|own| [Some(own.clone()), table.opposite(own, self.options.gaps)]);
            let whole = (term.draft.body.len() > 1).then(|| term.draft.body.clone());
            singles.flatten().map(|single| vec![single]).chain(whole).collect::<Vec<_>>()
        };
        let mut seeds: Vec<_> =
            self.fit.score.terms.iter().flat_map(parts_of).zip(0u64..).collect();
        seeds.sort_by_key(|(_, place)| crate::random::mix(place ^ (turn as u64) << 32));
        seeds.truncate(OWN_STARTS);
        self.with_grower(&self.fit, turn as u64, |grower| {
            let mut drafts = grower.grow_from_scratch(FRESH_STARTS)?;
            let deeper = Grower { scope: grower.scope.deeper(), ..*grower };
            let grown = table.engine.map_if(table.is_large(), seeds, |(body, _)| {
                let (seed, mut drafts) = (Draft::new(table, body), Vec::new());
                deeper.extend_within(&seed, &mut drafts);
                Ok(drafts)
            })?;
            drafts.extend(grown.into_iter().flatten());
            Ok(drafts)
        })
    }

    fn appraise(&self, fit: &Fit, mut drafts: Vec<Arc<Draft>>) -> Result<Vec<Offer>> {
        drafts.sort_by_key(|draft| draft.size());
        let mut seen = foldhash::HashSet::default();
        let is_first: Vec<bool> = drafts.iter().map(|draft| seen.insert(&draft.cover)).collect();
        let distinct = drafts.iter().zip(is_first).filter(|(_, is_first)| *is_first);
        let table = self.part.table;
        table
            .engine
            .map_if(table.rows() > 8_000, distinct, |(draft, _)| Ok(self.offer(fit, draft.clone())))
    }

    /// The distinct drafts, by their rate from the best.
    pub fn rank(&self, drafts: Vec<Arc<Draft>>) -> Result<Vec<Offer>> {
        let mut offers = self.appraise(&self.fit, drafts)?;
        offers.sort_by(|left, right| right.rate().total_cmp(&left.rate()));
        Ok(offers)
    }

    /// Whether an offer may join a score: it is confident enough, and no rule's twin or complement.
    pub fn admits(&self, score: &Score, offer: &Offer) -> bool {
        let (part, cover) = (self.part, &offer.draft.cover);
        let (total, own) = (part.mass(&part.rows, &part.rows), part.mass(cover, cover));
        let is_alike = |term: &Term| {
            let (other, common) =
                (part.mass(&term.draft.cover, &part.rows), part.mass(cover, &term.draft.cover));
            common > TWINS * (own + other - common)
                || own - common > TWINS * (total - other + common)
        };
        let favoured = if part.classes() == 2 { (offer.weight > 0.0) as usize } else { self.class };
        offer.net > f64::MIN
            && own > 0.0
            && part.count(cover, favoured) >= self.options.min_confidence * own
            && !score.terms.iter().any(is_alike)
    }

    /// The offer with exact thresholds. A lone condition is turned to name the smaller side, so
    /// that a row which passes neither goes with the larger.
    fn finished(&self, base: &Fit, offer: &Offer) -> Offer {
        let (part, table, mut body) = (self.part, self.part.table, offer.draft.body.clone());
        sharpen_body(table, (&base.row_values(part), &base.merit(part)), &part.rows, &mut body);
        let is_most =
            2.0 * part.mass(&offer.draft.cover, &part.rows) > part.mass(&part.rows, &part.rows);
        if let ([only], true) = (&mut body[..], is_most && self.options.min_confidence == 0.0) {
            let reads_well = |other: &Condition| !other.negated || other.values == Values::NONE;
            *only = table
                .opposite(only, self.options.gaps)
                .filter(reads_well)
                .unwrap_or_else(|| only.clone());
        }
        let finished =
            (body != offer.draft.body).then(|| self.offer(base, Arc::new(Draft::new(table, body))));
        finished
            .filter(|finished| self.admits(&base.score, finished))
            .unwrap_or_else(|| offer.clone())
    }

    /// The fit with one more rule, and what that saves beyond its cost.
    fn with(&self, base: &Fit, offer: &Offer) -> Option<(Fit, f64)> {
        let Offer { draft, weight, .. } = self.finished(base, offer);
        let (mut score, cost) = (base.score.clone(), self.cost(&draft));
        score.terms.iter_mut().for_each(|term| term.is_measured = false);
        score.terms.push(Term { draft, weight, saving: 0.0, is_measured: true });
        let mut fit = self.logistic.fit(score);
        let saving = base.loss() - fit.loss();
        fit.score.terms.last_mut()?.saving = saving;
        let has_its_sign = |term: &Term| {
            self.part
                .table
                .required_sign(&term.draft.body)
                .is_some_and(|sign| sign as f64 * term.weight >= 0.0)
        };
        fit.score.terms.iter().all(has_its_sign).then_some((fit, saving - cost))
    }

    /// Adds a rule if it really pays.
    pub fn try_adding(&mut self, offer: &Offer) -> bool {
        let better = self.with(&self.fit, offer).filter(|(_, net)| *net > 0.0);
        better.map(|(fit, _)| self.fit = fit).is_some()
    }

    /// The fit without a term, whose saving this measures.
    pub fn measure(&mut self, place: usize) -> Fit {
        let (mut without, loss) = (self.logistic.fit(self.fit.without(place)), self.fit.loss());
        let term = &mut self.fit.score.terms[place];
        (term.saving, term.is_measured) = (without.loss() - loss, true);
        without.score.terms.iter_mut().for_each(|term| term.is_measured = false);
        without
    }

    /// "A" and "A and B" with opposite weights say the same as "A and not B". Puts one such rule
    /// in the place of two, if any pays.
    pub fn merge_a_pair(&mut self) -> bool {
        let (part, terms) = (self.part, &self.fit.score.terms);
        let cancels = |narrow: &Term, wide: &Term| {
            let is_within = || {
                part.mass(&narrow.draft.cover, &wide.draft.cover)
                    > TWINS * part.mass(&narrow.draft.cover, &part.rows)
            };
            (narrow.weight + wide.weight).abs() < CANCELLING * wide.weight.abs() && is_within()
        };
        let merged = |(narrow, wide): (usize, usize), condition: &Condition| {
            let draft = terms[wide]
                .draft
                .and(part.table, &part.table.opposite(condition, self.options.gaps)?);
            let (mut score, costs) = (
                self.fit.score.clone(),
                self.cost(&terms[narrow].draft) + self.cost(&terms[wide].draft),
            );
            let left = part.mass(&terms[wide].draft.cover, &part.rows)
                - part.mass(&terms[narrow].draft.cover, &terms[wide].draft.cover);
            (draft.body.len() <= self.options.max_conditions
                && TWINS * part.mass(&draft.cover, &part.rows) < left
                && part.mass(&draft.cover, &part.rows) > TWINS * left)
                .then_some(())?;
            score.terms.remove(narrow.max(wide));
            score.terms.remove(narrow.min(wide));
            let base = self.logistic.fit(score);
            let offer = Some(self.offer(&base, Arc::new(draft)))
                .filter(|offer| self.admits(&base.score, offer))?;
            let (fit, net) = self.with(&base, &offer)?;
            (net > base.loss() - self.fit.loss() - costs).then_some(fit)
        };
        let pairs =
            (0..terms.len()).flat_map(|narrow| (0..terms.len()).map(move |wide| (narrow, wide)));
        let mut pairs = pairs.filter(|&(narrow, wide)| cancels(&terms[narrow], &terms[wide]));
        let better = pairs.find_map(|pair| {
            terms[pair.0].draft.body.iter().find_map(|condition| merged(pair, condition))
        });
        better.map(|fit| self.fit = fit).is_some()
    }

    /// Keeps a term, drops it, or puts the best of its edits and of the `pool` in its place, with
    /// at most `room` more size. Returns whether it was kept.
    pub fn revise(
        &mut self,
        place: usize,
        pool: &[Arc<Draft>],
        room: usize,
        turn: usize,
    ) -> Result<bool> {
        let without = self.measure(place);
        let term = self.fit.score.terms[place].clone();
        let edits = self.with_grower(&without, turn as u64, |grower| {
            Grower { scope: grower.scope.deeper(), ..*grower }.edit(&term.draft)
        })?;
        let mut drafts = vec![term.draft.clone()];
        drafts.extend(edits.into_iter().map(Arc::new).chain(pool.iter().cloned()));
        drafts.retain(|draft| draft.size() <= term.draft.size().saturating_add(room));
        let mut offers = self.appraise(&without, drafts)?;
        let value = |offer: &Offer| offer.net - self.tariff.price * offer.draft.size() as f64;
        offers.sort_by(|left, right| value(right).total_cmp(&value(left)));
        let as_it_is = term.saving - self.cost(&term.draft);
        let best = offers.iter().find(|offer| self.admits(&without.score, offer));
        let best = best
            .map(|offer| self.finished(&without, offer))
            .filter(|offer| offer.draft.body != term.draft.body);
        match best.and_then(|offer| self.with(&without, &offer)) {
            Some((fit, net)) if net > as_it_is.max(0.0) + 0.05 => self.fit = fit,
            _ if as_it_is < 0.0 => self.fit = without,
            _ => return Ok(true),
        }
        Ok(false)
    }
}

pub(super) fn charge(part: &Part, tariff: &Tariff, draft: &Draft) -> f64 {
    tariff.of_body(part.table, &draft.body)
        * part.table.dispersion(&bits::common(&draft.cover, &part.rows), &part.rows)
}
