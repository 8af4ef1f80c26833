//! A short ordered list for noisy data, in the manner of Cohen 1995, "Fast effective rule
//! induction", but with no random split, so that row order cannot matter.
//!
//! The rules of a class are judged by description length: the cost of their conditions, plus that
//! of the mistakes inside and outside them. Rules are added while that falls; then each rule in
//! turn is dropped or edited if that shortens the whole.
//!
//! Of two classes, the rarer gets the rules. Of more, the one that rules describe best goes next,
//! and the last is left to the default unless its rules put right more than a row a condition.

use super::grid::{Histograms, Tally};
use super::grow::{Candidate, Grower};
use super::{Grid, Options, Rule, Test, test};
use crate::statistics::{information, signed_chi_squared};
use crate::{Result, bits};

/// A condition costs this many times the information needed to name it. Set by cross-validation
/// on the tables of `benches/accuracy.py`.
const PRICE: f64 = 1.4;
/// On large tables a condition must explain this share of the class, which keeps lists short.
const LEAST_SHARE: f64 = 0.001;
/// A new rule is tried from the best test of this many columns.
const STARTS: usize = 2;
/// How many rules that do not pay are let in, as later ones may.
const FAILURES: usize = 2;
const POLISHING_ROUNDS: usize = 3;
/// How many of the rarest classes compete for the next place in the list.
const RIVALS: usize = 4;

/// A rule with the rows that it covers.
#[derive(Clone)]
struct Draft {
    tests: Vec<Test>,
    rows: Vec<u64>,
}

/// Learns the rules of one class on the rows that earlier classes left.
struct Learner<'a> {
    grower: Grower<'a>,
    rows: &'a [u64],
    whole: Tally,
    /// The cost of a condition on each column, in nats.
    costs: Vec<f64>,
}

/// The rows that the other rules leave to one rule.
struct Opening {
    rows: Vec<u64>,
    taken: Tally,
    histograms: Histograms,
}

impl<'a> Learner<'a> {
    fn new(grower: Grower<'a>, rows: &'a [u64], complexity: f64) -> Self {
        let (whole, columns) = (grower.target.tally(rows), &grower.grid.columns);
        let floor = LEAST_SHARE * information([whole.hits, whole.misses()]);
        let varying = columns.iter().filter(|column| column.levels > 1).count();
        let cost = |column: &super::GridColumn| {
            // Neighbouring thresholds are nearly one test, so they count as few choices.
            let levels = column.levels as f64;
            let choices = if column.ordered { 2.0 * levels.sqrt().sqrt() } else { levels };
            complexity * floor.max(PRICE * (varying as f64 * choices).max(2.0).ln())
        };
        Self { costs: columns.iter().map(cost).collect(), whole, rows, grower }
    }

    fn cost(&self, tests: &[Test]) -> f64 {
        tests.iter().map(|test| self.costs[test.column]).sum()
    }

    /// The cost of the mistakes when a rule adds `own` to the rows `taken` by the others.
    /// A rule that is wrong as often as right cannot be used.
    fn mistakes(&self, taken: Tally, own: Tally) -> f64 {
        if own.rows > 0.0 && own.hits <= own.misses() {
            return f64::INFINITY;
        }
        let (inside, outside) = (taken + own, self.whole - taken - own);
        information([inside.hits, inside.misses()]) + information([outside.hits, outside.misses()])
    }

    fn length(&self, opening: &Opening, tests: &[Test]) -> f64 {
        self.cost(tests)
            + self.mistakes(
                opening.taken,
                self.grower.target.tally(&self.grower.grid.covered(&opening.rows, tests)),
            )
    }

    fn opening<'d>(&self, others: impl Iterator<Item = &'d Draft>) -> Result<Opening> {
        let taken = bits::union(others.map(|draft| &draft.rows), self.rows.len());
        let rows = bits::without(self.rows, &taken);
        let histograms = self.grower.histograms(&rows)?;
        Ok(Opening { rows, taken: self.grower.target.tally(&taken), histograms })
    }

    fn draft(&self, tests: Vec<Test>) -> Draft {
        Draft { rows: self.grower.grid.covered(self.rows, &tests), tests }
    }

    /// New rules, grown while each test is better than chance, from the best few first columns.
    fn grow(&self, opening: &Opening) -> Result<Vec<Vec<Test>>> {
        let (grower, whole) = (&self.grower, self.whole - opening.taken);
        let is_real = |_: &[Test], _: &Histograms, whole: Tally, best: &Candidate| {
            let evidence =
                signed_chi_squared((best.tally.hits, best.tally.mass), (whole.hits, whole.mass));
            evidence > if whole.hits <= whole.misses() { 0.0 } else { self.costs[best.column] }
        };
        let (mut grown, mut used) = (Vec::new(), Vec::new());
        for _ in 0..STARTS {
            let merit = |candidate: &Candidate| {
                if used.contains(&candidate.column) {
                    f64::NEG_INFINITY
                } else {
                    grower.merit(candidate.tally, whole)
                }
            };
            let Some((first, _)) = grower.best(&opening.histograms, &[], whole, merit) else {
                break;
            };
            used.push(first.column);
            let tests = vec![grower.test(&first)];
            let rows = grower.grid.covered(&opening.rows, &tests);
            let mut tests = grower.grow((tests, &rows, &grower.histograms(&rows)?), is_real)?;
            if let Some(pruning) = grower.options.pruning {
                pruning.apply(grower.grid, &grower.target, &opening.rows, &mut tests);
            }
            grown.extend((!tests.is_empty()).then_some(tests));
        }
        Ok(grown)
    }

    /// `tests` with the one more test that gives the shortest description.
    fn extend(&self, opening: &Opening, mut tests: Vec<Test>) -> Result<Option<Vec<Test>>> {
        if tests.len() >= self.grower.options.max_conditions {
            return Ok(None);
        }
        let rows = self.grower.grid.covered(&opening.rows, &tests);
        let narrowed = if tests.is_empty() { None } else { Some(self.grower.histograms(&rows)?) };
        let saving = |candidate: &Candidate| {
            -self.mistakes(opening.taken, candidate.tally) - self.costs[candidate.column]
        };
        let best = self.grower.best(
            narrowed.as_ref().unwrap_or(&opening.histograms),
            &tests,
            self.grower.target.tally(&rows),
            saving,
        );
        Ok(best.map(|(candidate, _)| {
            test::add(&mut tests, self.grower.test(&candidate));
            tests
        }))
    }

    /// The rule with each test dropped, each test replaced, or one test added.
    fn edits(&self, opening: &Opening, tests: &[Test]) -> Result<Vec<Vec<Test>>> {
        let mut edits = Vec::from_iter(self.extend(opening, tests.to_vec())?);
        for gone in 0..tests.len() {
            let rest = [&tests[..gone], &tests[gone + 1..]].concat();
            edits.extend(self.extend(opening, rest.clone())?);
            edits.extend((!rest.is_empty()).then_some(rest));
        }
        Ok(edits)
    }

    /// The choice with the shortest description; the first on ties.
    fn shortest(&self, opening: &Opening, choices: Vec<Vec<Test>>) -> Option<(Vec<Test>, f64)> {
        let measured = choices.into_iter().map(|tests| (self.length(opening, &tests), tests));
        measured
            .reduce(|best, next| if next.0 < best.0 - 1e-9 { next } else { best })
            .map(|(length, tests)| (tests, length))
    }

    /// Adds rules until too many fail to pay; polishing removes those.
    fn cover(&self, drafts: &mut Vec<Draft>, room: usize) -> Result<()> {
        let (mut opening, mut failures) = (self.opening(drafts.iter())?, 0);
        while drafts.len() < room {
            let Some((tests, length)) = self.shortest(&opening, self.grow(&opening)?) else {
                break;
            };
            failures += (length >= self.mistakes(opening.taken, Tally::default())) as usize;
            if length.is_infinite() || failures > FAILURES {
                break;
            }
            drafts.push(self.draft(tests));
            opening = self.opening(drafts.iter())?;
        }
        Ok(())
    }

    /// Visits the rules from the last: with `edit`, improves each; and drops those that do not pay.
    fn polish(&self, drafts: &mut Vec<Draft>, edit: bool) -> Result<()> {
        for place in (0..drafts.len()).rev() {
            let opening = self.opening(drafts[..place].iter().chain(&drafts[place + 1..]))?;
            let mut choices = vec![drafts[place].tests.clone()];
            if edit {
                choices.extend(self.edits(&opening, &drafts[place].tests)?);
            }
            match self.shortest(&opening, choices) {
                Some((tests, length))
                    if length < self.mistakes(opening.taken, Tally::default()) =>
                {
                    drafts[place] = self.draft(tests)
                }
                _ => drop(drafts.remove(place)),
            }
        }
        Ok(())
    }

    fn improve(&self, drafts: &mut Vec<Draft>, room: usize) -> Result<()> {
        for _ in 0..POLISHING_ROUNDS {
            let before: Vec<Vec<Test>> = drafts.iter().map(|draft| draft.tests.clone()).collect();
            self.cover(drafts, room)?;
            self.polish(drafts, true)?;
            if drafts.iter().map(|draft| &draft.tests).eq(&before) {
                return Ok(());
            }
        }
        self.polish(drafts, false)
    }
}

/// The rules of one class, offered as the next part of the list.
struct Offer {
    class: usize,
    drafts: Vec<Draft>,
    /// The share of the class's description that they save.
    saving: f64,
    /// The weight of the rows that they put right, against guessing the commonest class.
    gain: f64,
}

impl Learner<'_> {
    /// A first draft of the class's rules, unpolished.
    fn offer(&self, room: usize) -> Result<Offer> {
        let (grid, mut drafts) = (self.grower.grid, Vec::new());
        self.cover(&mut drafts, room)?;
        self.polish(&mut drafts, false)?;
        let taken = bits::union(drafts.iter().map(|draft| &draft.rows), self.rows.len());
        let own = self.grower.target.tally(&taken);
        let length = self.mistakes(own, Tally::default())
            + drafts.iter().map(|draft| self.cost(&draft.tests)).sum::<f64>();
        let bare = self.mistakes(Tally::default(), Tally::default());
        let commonest = |rows: &[u64]| {
            let counts = grid.class_counts(rows).into_iter().zip(grid.weights);
            counts.map(|(count, weight)| count as f64 * weight).fold(0.0, f64::max)
        };
        Ok(Offer {
            class: self.grower.class,
            saving: (bare - length) / bare.max(1e-9),
            gain: own.hits + commonest(&bits::without(self.rows, &taken)) - commonest(self.rows),
            drafts,
        })
    }
}

/// Rules in the order in which they apply. `complexity` scales the cost of a condition.
pub fn learn_list(grid: &Grid, options: Options, complexity: f64) -> Result<Vec<Rule>> {
    let (mut rules, mut rows) = (Vec::new(), grid.every_row());
    let counts = grid.class_counts(&rows);
    let mut waiting: Vec<usize> = (0..counts.len()).filter(|&class| counts[class] > 0).collect();
    waiting.sort_by_key(|&class| (counts[class], std::cmp::Reverse(class)));
    // Of two classes, users want the rules of the rarer, and it predicts no worse.
    if waiting.len() <= 2 {
        waiting.pop();
    }
    let is_ranked = waiting.len() > 2;
    grid.engine.plan(waiting.len());
    while !waiting.is_empty() {
        let room = options.max_rules - rules.len();
        let learner = |class| Learner::new(Grower::new(grid, class, options), &rows, complexity);
        let offers = grid
            .engine
            .map(&waiting[..waiting.len().min(RIVALS)], |&class| learner(class).offer(room))?;
        let is_better =
            |next: &Offer, best: &Offer| next.gain > 0.0 && next.saving > best.saving + 1e-9;
        let best = offers
            .into_iter()
            .reduce(|best, next| if is_better(&next, &best) { next } else { best });
        let Some(Offer { class, mut drafts, gain, .. }) = best else { break };
        waiting.retain(|&other| other != class);
        let conditions: usize = drafts.iter().map(|draft| draft.tests.len()).sum();
        if is_ranked && waiting.is_empty() && gain <= conditions as f64 {
            break;
        }
        learner(class).improve(&mut drafts, room)?;
        for draft in drafts {
            if bits::count_common(&rows, &draft.rows) >= options.min_coverage.max(1) {
                bits::subtract(&mut rows, &draft.rows);
                rules.push(Rule { tests: draft.tests, class });
            }
        }
        grid.engine.advance(1);
    }
    Ok(rules)
}
