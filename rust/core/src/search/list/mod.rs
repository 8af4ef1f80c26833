//! An ordered list in which the first rule that fires gives the class shares (Rivest 1987,
//! "Learning decision lists"), by local search on the log-likelihood less the charges.
//!
//! Each draft is tried at every place in the list, and the one that adds most for its size goes
//! in, whether or not its rows have another majority. The list grows past its bound; then each
//! rule is taken out and put back, or edited, and those that add least are dropped.

mod drafting;
mod from_tree;
mod segments;

use std::sync::Arc;

use super::charge::{PRICE_SHARE, Tariff, Terms};
use super::grow::Draft;
use super::part::Part;
use super::scan::Scope;
use super::table::{Sample, Table};
use crate::covering::Pruning;
use crate::engine::Engine;
use crate::oner::Criterion;
use crate::rules::Rule;
use crate::{Result, bits};
use drafting::Drafter;
use segments::{Insertion, Segments};

/// With more classes than this, the list comes from a tree.
const MANY_CLASSES: usize = 32;
/// See [`Terms`].
const PROVEN_SHARE: f64 = 0.9;
/// A round grows past the bound by a share, and must lower the loss by a share to be repeated.
const ROUNDS: usize = 3;
const OVERSHOOT: f64 = 0.33;
const USEFUL_PROGRESS: f64 = 0.001;
/// The drafts that are kept, and how many of them are tried in the place of a rule.
const POOL: usize = 20;
const REPLACEMENTS: usize = 4;
/// A segment is explored again once its rows have changed by this share.
const CHANGED_ROWS: f64 = 0.1;
/// In nats: one rule reads better than several.
const WORTH_UNROLLING: f64 = 5.0;
/// Growth ends after so many turns that add nothing.
const IDLE_TURNS: usize = 3;

pub struct ListOptions {
    pub max_size: usize,
    pub max_rules: usize,
    pub max_conditions: usize,
    /// The least share of the rows for which a rule may answer.
    pub min_share: f64,
    /// Scales the charges.
    pub complexity: f64,
    pub criterion: Criterion,
    pub pruning: Option<Pruning>,
}

impl ListOptions {
    /// Whether the log-likelihood alone shapes the rules.
    fn is_plain(&self) -> bool {
        self.criterion == Criterion::InfoGain && self.pruning.is_none()
    }
}

#[derive(Clone)]
struct List {
    rules: Vec<Arc<Draft>>,
    segments: Segments,
}

impl List {
    /// Leaves out rules that answer for no row.
    fn new(part: &Part, mut rules: Vec<Arc<Draft>>) -> Self {
        let segments = Segments::new(part, rules.iter().map(|draft| &**draft));
        match segments.totals[..rules.len()].iter().position(|&total| total == 0.0) {
            None => Self { rules, segments },
            Some(place) => {
                rules.remove(place);
                Self::new(part, rules)
            }
        }
    }

    fn size(&self) -> usize {
        self.rules.iter().map(|draft| draft.size()).sum()
    }

    fn without(&self, part: &Part, place: usize) -> Self {
        Self::new(part, [&self.rules[..place], &self.rules[place + 1..]].concat())
    }

    fn with(&self, part: &Part, offer: &Offer) -> Self {
        let mut rules = self.rules.clone();
        rules.insert(offer.insertion.place, offer.draft.clone());
        Self::new(part, rules)
    }
}

/// A draft at its best place, and what it adds there beyond its cost.
#[derive(Clone)]
struct Offer {
    draft: Arc<Draft>,
    insertion: Insertion,
    net: f64,
}

impl Offer {
    fn rate(&self) -> f64 {
        if self.net > 0.0 { self.net / self.draft.size() as f64 } else { self.net }
    }
}

struct Learner<'a> {
    part: &'a Part<'a>,
    options: &'a ListOptions,
    tariff: Tariff,
    list: List,
    pool: Vec<Arc<Draft>>,
    /// The segments in which drafts were sought since they last changed much, by a row count.
    explored: Vec<(Option<Arc<Draft>>, f64)>,
    turn: usize,
}

impl Learner<'_> {
    fn drafter(&self) -> Drafter<'_> {
        let scope = Scope {
            room: self.options.max_size,
            ..Scope::new(self.part.table, &self.tariff).deeper()
        };
        Drafter { part: self.part, options: self.options, scope, turn: self.turn }
    }

    fn cost(&self, draft: &Draft, dispersion: f64) -> f64 {
        self.tariff.of_body(self.part.table, &draft.body) * dispersion
            + self.tariff.price * draft.size() as f64
    }

    /// The cost of each rule of a list.
    fn costs(&self, list: &List) -> Vec<f64> {
        let mut reaching = self.part.rows.clone();
        let cost = |draft: &Arc<Draft>| {
            let dispersion = self.part.table.dispersion(&draft.cover, &reaching);
            bits::subtract(&mut reaching, &draft.cover);
            self.cost(draft, dispersion)
        };
        list.rules.iter().map(cost).collect()
    }

    fn objective(&self, list: &List) -> f64 {
        list.segments.loss() + self.costs(list).iter().sum::<f64>()
    }

    /// The distinct drafts that have a place in a list.
    fn offers(&self, list: &List, mut drafts: Vec<Arc<Draft>>) -> Result<Vec<Offer>> {
        let (part, table, costs) = (self.part, self.part.table, self.costs(list));
        let fewest = self.options.min_share * list.segments.totals.iter().sum::<f64>() - 1e-9;
        drafts.sort_by_key(|draft| draft.size());
        let mut seen = foldhash::HashSet::default();
        let distinct: Vec<_> = drafts.iter().filter(|draft| seen.insert(&draft.cover)).collect();
        let offers = table.engine.map_if(table.rows() > 4_000, distinct, |draft| {
            Ok(list.segments.best_insertion(part, &draft.cover, &costs, fewest).map(|insertion| {
                let dispersion = if table.is_even() {
                    1.0
                } else {
                    table.dispersion(&draft.cover, &list.segments.reaching(insertion.place))
                };
                // Of a condition and its opposite, the one with fewer rows makes the rule.
                let net = insertion.gain - self.cost(draft, dispersion) - 1e-8 * insertion.rows;
                Offer { draft: draft.clone(), insertion, net }
            }))
        })?;
        Ok(offers.into_iter().flatten().collect())
    }

    /// The offer with exact thresholds, if that is better; and pruned, if that was asked for.
    fn finished(&self, list: &List, offer: Offer) -> Result<Option<Offer>> {
        let drafts = self.drafter().finishes(&list.segments, &offer.draft, offer.insertion.place);
        let others = self.offers(list, drafts.into_iter().map(Arc::new).collect())?;
        let own = self.options.pruning.is_none().then_some(offer);
        Ok(own
            .into_iter()
            .chain(others)
            .reduce(|best, next| if next.net > best.net + 1e-9 { next } else { best }))
    }

    /// The segment with the greatest loss, among those that have changed since they were explored.
    fn next_to_explore(&mut self) -> Option<usize> {
        let Self { list: List { rules, segments }, explored, .. } = self;
        let is_known = |place: usize| {
            let is_its_rule = |rule: &Option<Arc<Draft>>| {
                rule.as_ref().map(Arc::as_ptr) == rules.get(place).map(Arc::as_ptr)
            };
            explored.iter().any(|(rule, rows)| {
                is_its_rule(rule) && (segments.totals[place] / rows - 1.0).abs() < CHANGED_ROWS
            })
        };
        let open =
            (0..=rules.len()).filter(|&place| segments.losses[place] > 2.0 && !is_known(place));
        let place =
            open.max_by(|&left, &right| segments.losses[left].total_cmp(&segments.losses[right]))?;
        explored.push((rules.get(place).cloned(), segments.totals[place]));
        Some(place)
    }

    /// Adds rules until none pays or fits the `limit`.
    fn grow(&mut self, limit: usize) -> Result<()> {
        let mut idle_turns = 0;
        while self.list.size() < limit && self.list.rules.len() < self.options.max_rules {
            self.part.table.engine.check()?;
            self.turn += 1;
            let segment = self.next_to_explore();
            let mut drafts = std::mem::take(&mut self.pool);
            drafts.extend(self.drafter().propose(&self.list, segment)?.into_iter().map(Arc::new));
            let mut offers = self.offers(&self.list, drafts)?;
            offers.sort_by(|left, right| right.rate().total_cmp(&left.rate()));
            offers.truncate(POOL);
            self.pool = offers.iter().map(|offer| offer.draft.clone()).collect();
            let room = limit - self.list.size();
            let best = offers.into_iter().find(|offer| offer.draft.size() <= room);
            let best = best.map_or(Ok(None), |offer| self.finished(&self.list, offer))?;
            match best
                .filter(|offer| offer.net > 0.0)
                .map(|offer| self.list.with(self.part, &offer))
            {
                Some(longer) if self.objective(&longer) < self.objective(&self.list) => {
                    (self.list, idle_turns) = (longer, 0);
                    self.part.table.engine.advance(1);
                }
                _ if idle_turns >= IDLE_TURNS || segment.is_none() && idle_turns > 0 => break,
                _ => idle_turns += 1,
            }
        }
        Ok(())
    }

    /// Takes each rule out, and puts back the best of it, its edits and the pool, or nothing.
    fn revise(&mut self, limit: usize) -> Result<()> {
        for rule in self.list.rules.clone() {
            self.part.table.engine.check()?;
            let Some(place) = self.list.rules.iter().position(|other| Arc::ptr_eq(other, &rule))
            else {
                continue;
            };
            self.turn += 1;
            let without = self.list.without(self.part, place);
            let edits =
                self.drafter().edits(&self.list.segments, &without.segments, &rule, place)?;
            let pool = self.pool.iter().take(REPLACEMENTS).cloned();
            let mut drafts: Vec<_> =
                [rule].into_iter().chain(edits.into_iter().map(Arc::new)).chain(pool).collect();
            drafts.retain(|draft| without.size() + draft.size() <= limit);
            let offers = self.offers(&without, drafts)?.into_iter();
            let best =
                offers.reduce(|best, next| if next.net > best.net + 1e-9 { next } else { best });
            let best = best
                .map_or(Ok(None), |offer| self.finished(&without, offer))?
                .filter(|offer| offer.net > 0.0);
            let revised = best.map(|offer| without.with(self.part, &offer)).unwrap_or(without);
            if self.objective(&revised) < self.objective(&self.list) - 1e-9 {
                self.list = revised;
            }
        }
        Ok(())
    }

    /// A last rule "A and B" becomes "not A" and then "not B", if those two have different shares.
    fn unroll_last(&mut self) {
        let (part, Some((last, earlier))) = (self.part, self.list.rules.split_last()) else {
            return;
        };
        let opposite = |condition| {
            Some(Arc::new(Draft::new(part.table, vec![part.table.opposite(condition, true)?])))
        };
        let Some(mut others) = last.body.iter().map(opposite).collect::<Option<Vec<_>>>() else {
            return;
        };
        let (mut best, mut to_beat) = (None, self.objective(&self.list) - WORTH_UNROLLING);
        for _ in 0..others.len() {
            others.rotate_left(1);
            let list = List::new(part, [earlier, &others].concat());
            let is_allowed =
                list.rules.len() <= self.options.max_rules && list.size() <= self.list.size();
            if is_allowed && self.objective(&list) < to_beat {
                (to_beat, best) = (self.objective(&list), Some(list));
            }
        }
        self.list = best.unwrap_or_else(|| self.list.clone());
    }

    /// What a rule adds for its size, and the list without it.
    fn rate_of(&self, place: usize) -> (f64, List) {
        let without = self.list.without(self.part, place);
        let size = self.list.rules[place].size() as f64;
        (
            (self.objective(&without) - self.objective(&self.list)) / size + self.tariff.price,
            without,
        )
    }

    /// Drops the rules that add least for their size, until the rest fit the bound. A rule's worth
    /// mostly rises as others go, so only the least is measured again.
    fn cut_back(&mut self) -> Result<()> {
        if self.list.size() <= self.options.max_size {
            return Ok(());
        }
        let (table, places) = (self.part.table, 0..self.list.rules.len());
        let mut rates = table
            .engine
            .map(places, |place| Ok((self.rate_of(place).0, self.list.rules[place].clone())))?;
        while self.list.size() > self.options.max_size {
            table.engine.check()?;
            rates.sort_by(|left, right| right.0.total_cmp(&left.0));
            let Some((_, rule)) = rates.pop() else { break };
            let Some(place) = self.list.rules.iter().position(|other| Arc::ptr_eq(other, &rule))
            else {
                continue;
            };
            match self.rate_of(place) {
                (rate, _) if rates.last().is_some_and(|next| next.0 < rate - 1e-9) => {
                    rates.push((rate, rule))
                }
                (rate, without) => {
                    (self.list, self.tariff.price) = (without, PRICE_SHARE * rate.max(0.0))
                }
            }
        }
        Ok(())
    }

    fn run(mut self) -> Result<List> {
        let bound = self.options.max_size;
        let mut best = self.list.clone();
        for _ in 0..ROUNDS {
            let price = std::mem::take(&mut self.tariff.price);
            self.explored.clear();
            self.grow(bound.saturating_add((bound as f64 * OVERSHOOT) as usize + 1))?;
            self.tariff.allowance = libm::log(self.list.size().max(1) as f64);
            self.tariff.price = price;
            self.revise(usize::MAX)?;
            self.cut_back()?;
            self.revise(bound)?;
            if self.options.is_plain() && self.options.min_share == 0.0 {
                self.unroll_last();
            }
            let price = std::mem::take(&mut self.tariff.price);
            self.grow(bound)?;
            let progress = self.objective(&best) - self.objective(&self.list);
            if progress > 0.0 {
                best = self.list.clone();
            }
            if progress < USEFUL_PROGRESS * best.segments.loss() + 0.5 {
                break;
            }
            self.tariff.price = price;
        }
        Ok(best)
    }
}

/// The rules in the order in which they apply. Their classes are left for all the rows to decide.
pub fn learn_list(engine: &Engine, sample: &Sample, options: &ListOptions) -> Result<Vec<Rule>> {
    let table = &Table::new(engine, sample)?;
    let part = &Part::whole(table);
    if options.is_plain() && part.classes() > MANY_CLASSES {
        let bodies = from_tree::list_from_tree(part, options)?;
        if bodies.iter().all(|body| body.len() <= options.max_conditions) {
            return Ok(bodies.into_iter().map(|body| Rule { body, class: 0 }).collect());
        }
    }
    let tariff = Tariff::new(
        part,
        Terms { picks_class: false, proven_share: PROVEN_SHARE, complexity: options.complexity },
    );
    let list = List::new(part, Vec::new());
    let learner =
        Learner { part, options, tariff, list, pool: Vec::new(), explored: Vec::new(), turn: 0 };
    Ok(learner
        .run()?
        .rules
        .iter()
        .map(|draft| Rule { body: draft.body.clone(), class: 0 })
        .collect())
}
