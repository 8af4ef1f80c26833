//! The course of one search: grow past the bound, revise, cut back, and again while that helps.

use std::sync::Arc;

use super::ScoreOptions;
use super::focus::{Focus, charge};
use super::logistic::{Logistic, Score, Term};
use crate::Result;
use crate::column::first_max;
use crate::elementary::{exp_single, ln_single};
use crate::lasso::Role;
use crate::search::charge::{PRICE_SHARE, Tariff, Terms};
use crate::search::grow::Draft;
use crate::search::part::Part;

/// See [`Terms`].
const PROVEN_SHARE: f64 = 0.45;
/// A second round of the search is not worth its time from this many classes.
const MANY_CLASSES: usize = 5;
/// A round grows past the bound by this share, and must lower the loss by this share to be repeated.
const OVERSHOOT: f64 = 0.5;
const USEFUL_PROGRESS: f64 = 0.002;
/// The drafts kept for each class, and for all; and how many are tried in the place of a rule.
const POOL: usize = 40;
const ALL_POOLS: usize = 4_000;
const REPLACEMENTS: usize = 8;
/// A class yields its turn if its best draft brings less than this share of another's promise.
const YIELD_BELOW: f64 = 0.7;
/// The more rules have proved real, the likelier the next one is (Benjamini and Hochberg 1995,
/// "Controlling the false discovery rate"): this many nats are waived for each factor of e.
const ALLOWANCE: f64 = 1.3;
/// A rule bears the lasso's whole penalty until it saves this much beyond its charge; then less,
/// down to this share.
const DOUBTFUL_NATS: f64 = 40.0;
const LEAST_BURDEN: f64 = 0.05;

/// One class's score, and the drafts that may join it.
#[derive(Clone)]
struct Output {
    class: usize,
    score: Score,
    pool: Vec<Arc<Draft>>,
    /// Whether the rules have changed since drafts were last proposed.
    is_stale: bool,
}

/// All that changes as the search goes on.
#[derive(Clone)]
struct Model {
    /// Of two classes, only the second has one.
    outputs: Vec<Output>,
    /// With more: each row's odds, summed over the classes.
    odds: Vec<f64>,
    /// The loss, counted from that of the class shares.
    loss: f64,
}

impl Model {
    fn terms(&self) -> impl Iterator<Item = &Term> {
        self.outputs.iter().flat_map(|output| &output.score.terms)
    }

    fn size(&self) -> usize {
        self.terms().map(|term| term.draft.size()).sum()
    }
}

struct Pursuit<'a> {
    part: &'a Part<'a>,
    options: &'a ScoreOptions,
    tariff: Tariff,
    model: Model,
    /// Counts the moves, each of which thins the rows afresh.
    turn: usize,
}

/// The rules of a part, each with its class and sign.
pub(super) fn search(part: &Part, options: &ScoreOptions) -> Result<Vec<(Arc<Draft>, Role)>> {
    let present: Vec<usize> =
        (0..part.classes()).filter(|&class| part.prior[class] > 0.0).collect();
    if present.len() < 2 {
        return Ok(Vec::new());
    }
    let is_binary = part.classes() == 2;
    let output = |&class: &usize| {
        let intercept = libm::log(part.prior[class] / if is_binary { part.prior[0] } else { 1.0 });
        Output {
            class,
            score: Score { intercept, terms: Vec::new() },
            pool: Vec::new(),
            is_stale: true,
        }
    };
    let outputs: Vec<Output> = present[is_binary as usize..].iter().map(output).collect();
    let mut odds = vec![0.0; if is_binary { 0 } else { 64 * part.rows.len() }];
    odds.fill(outputs.iter().map(|output| exp_single(output.score.intercept as f32) as f64).sum());
    let tariff =
        Tariff::new(part, Terms { picks_class: true, proven_share: PROVEN_SHARE, complexity: 1.0 });
    let mut pursuit =
        Pursuit { part, options, tariff, model: Model { outputs, odds, loss: 0.0 }, turn: 0 };
    pursuit.run()?;
    let rules = pursuit.model.outputs.iter().flat_map(|output| {
        let role = |term: &Term| Role {
            class: output.class,
            sign: if term.weight > 0.0 { 1 } else { -1 },
            burden: pursuit.burden(term),
        };
        output.score.terms.iter().map(move |term| (term.draft.clone(), role(term)))
    });
    Ok(rules.collect())
}

impl Pursuit<'_> {
    fn run(&mut self) -> Result<()> {
        let bound = self.options.max_size;
        let mut best: Option<Model> = None;
        for round in 0..if self.model.outputs.len() < MANY_CLASSES { 2 } else { 1 } {
            let before = self.objective(&self.model);
            self.tariff.price = 0.0;
            self.grow(bound.saturating_add((bound as f64 * OVERSHOOT) as usize + 1), round == 0)?;
            self.tariff.price = self.price_of_size();
            self.revise(usize::MAX)?;
            self.cut_back()?;
            self.revise(bound)?;
            self.tariff.price = 0.0;
            self.grow(bound, false)?;
            let objective = self.objective(&self.model);
            if best.as_ref().is_none_or(|best| objective < self.objective(best)) {
                best = Some(self.model.clone());
            }
            if objective > before - USEFUL_PROGRESS * self.model.loss.abs() - 0.5 {
                break;
            }
        }
        self.model = best.unwrap_or_else(|| self.model.clone());
        Ok(())
    }

    fn objective(&self, model: &Model) -> f64 {
        model.loss
            + model.terms().map(|term| charge(self.part, &self.tariff, &term.draft)).sum::<f64>()
    }

    fn rate(&self, term: &Term) -> f64 {
        (term.saving - charge(self.part, &self.tariff, &term.draft)) / term.draft.size() as f64
    }

    /// The lasso should remove a rule that barely paid long before it bends one that is beyond doubt.
    fn burden(&self, term: &Term) -> f64 {
        let doubt =
            (charge(self.part, &self.tariff, &term.draft) + DOUBTFUL_NATS) / term.saving.max(1e-9);
        doubt.clamp(LEAST_BURDEN, 1.0)
    }

    /// The rate of the best rule that the bound would leave out.
    fn price_of_size(&self) -> f64 {
        let mut rates: Vec<f64> =
            self.model.terms().flat_map(|term| vec![self.rate(term); term.draft.size()]).collect();
        rates.sort_by(|left, right| right.total_cmp(left));
        rates.get(self.options.max_size).map_or(0.0, |rate| rate.max(0.0) * PRICE_SHARE)
    }

    /// Runs `work` on one output, whose weights are first brought up to date.
    fn with_focus<T>(
        &mut self,
        place: usize,
        work: impl FnOnce(&mut Focus, &mut Output) -> Result<T>,
    ) -> Result<T> {
        self.part.table.engine.check()?;
        let (words, Model { outputs, odds, loss }) = (self.part.rows.len(), &mut self.model);
        let output = &mut outputs[place];
        let mut offsets = vec![0.0; 64 * words];
        if !odds.is_empty() {
            add_odds(odds, &output.score.of_rows(words), -1.0);
            vectorised!(_ => offsets.iter_mut().zip(&*odds).for_each(|(offset, &rest)| *offset = ln_single((rest as f32).max(1e-30))));
        }
        let logistic = Logistic::new(self.part, output.class, offsets);
        let fit = logistic.fit(output.score.clone());
        let before = fit.first_loss;
        let (part, options, tariff) = (self.part, self.options, self.tariff.clone());
        let mut focus = Focus { part, options, tariff, class: output.class, logistic, fit };
        let outcome = work(&mut focus, output)?;
        *loss += focus.fit.loss() - before;
        output.score = focus.fit.score;
        if !odds.is_empty() {
            add_odds(odds, &output.score.of_rows(words), 1.0);
        }
        Ok(outcome)
    }

    /// Adds rules, always for the class that promises most, until none pays or fits the `limit`.
    fn grow(&mut self, limit: usize, is_first: bool) -> Result<()> {
        let mut promises = vec![f64::MAX; self.model.outputs.len()];
        let pool_size = POOL.min(ALL_POOLS / promises.len());
        loop {
            let (place, size, rules) =
                (first_max(&promises), self.model.size(), self.model.terms().count());
            if promises[place] == f64::MIN || size >= limit || rules >= self.options.max_rules {
                return Ok(());
            }
            if is_first {
                self.tariff.allowance = ALLOWANCE * libm::log(rules.max(1) as f64);
            }
            promises[place] = f64::MIN;
            let rival = promises[first_max(&promises)];
            self.turn += 1;
            let turn = self.turn;
            promises[place] = self.with_focus(place, |focus, output| {
                if output.is_stale {
                    output.pool.extend(focus.propose(turn)?.into_iter().map(Arc::new));
                    output.is_stale = false;
                }
                let mut offers = focus.rank(std::mem::take(&mut output.pool))?;
                offers.truncate(pool_size);
                output.pool = offers.iter().map(|offer| offer.draft.clone()).collect();
                offers.retain(|offer| offer.draft.size() <= limit - size);
                let score = focus.fit.score.clone();
                let admitted = offers.iter().filter(|offer| focus.admits(&score, offer));
                let finalists: Vec<_> = admitted.take(2).cloned().collect();
                match finalists.first() {
                    Some(best) if rival > 0.0 && best.rate() < YIELD_BELOW * rival => {
                        return Ok(best.rate());
                    }
                    _ => {}
                }
                if let Some(added) = finalists.iter().find(|offer| focus.try_adding(offer)) {
                    output.is_stale = true;
                    return Ok(added.rate().max(0.0));
                }
                output.is_stale = true;
                Ok(f64::MIN)
            })?;
            self.part.table.engine.advance(1);
        }
    }

    /// Revises every rule once, within a `limit` on the size.
    fn revise(&mut self, limit: usize) -> Result<()> {
        for place in 0..self.model.outputs.len() {
            let size_of =
                |score: &Score| score.terms.iter().map(|term| term.draft.size()).sum::<usize>();
            let own_limit = limit - (self.model.size() - size_of(&self.model.outputs[place].score));
            let rules = self.model.outputs[place].score.terms.len();
            self.turn += rules;
            let turn = self.turn;
            self.with_focus(place, |focus, output| {
                // A changed rule moves to the end, so the next one takes its place.
                let (mut next, pool) = (0, &output.pool[..output.pool.len().min(REPLACEMENTS)]);
                for step in 0..rules {
                    focus.part.table.engine.check()?;
                    let room = own_limit.saturating_sub(size_of(&focus.fit.score));
                    next += focus.revise(next, pool, room, turn - step)? as usize;
                }
                while focus.merge_a_pair() {}
                output.is_stale = true;
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Drops the rules that save least for their size, until the rest fit the bound.
    fn cut_back(&mut self) -> Result<()> {
        while self.model.size() > self.options.max_size {
            let places = self.model.outputs.iter().enumerate();
            let terms = places.flat_map(|(output, own)| {
                own.score.terms.iter().enumerate().map(move |(place, term)| (output, place, term))
            });
            let rated = terms
                .map(|(output, place, term)| (self.rate(term), output, place, term.is_measured));
            let Some((rate, output, place, is_measured)) =
                rated.min_by(|left, right| left.0.total_cmp(&right.0))
            else {
                break;
            };
            self.with_focus(output, |focus, _| {
                let without = focus.measure(place);
                if is_measured {
                    focus.fit = without;
                }
                Ok(())
            })?;
            self.tariff.price = rate.max(0.0) * PRICE_SHARE;
        }
        Ok(())
    }
}

fn add_odds(odds: &mut [f64], scores: &[f32], sign: f64) {
    vectorised!(_ => odds.iter_mut().zip(scores).for_each(|(sum, &score)| *sum += sign * exp_single(score) as f64))
}
