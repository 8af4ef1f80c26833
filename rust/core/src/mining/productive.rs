//! Rules chosen without thresholds from the user (after Webb 2007, "Discovering significant
//! patterns").
//!
//! Support is counted within each class, and raised until the search fits its limit. A rule's
//! merit is the weakest evidence that any one of its items adds to the others. The rules of most
//! merit fill the budget, each class taking its turn.

use foldhash::HashMap;

use super::{Thresholds, mine};
use crate::bits::{self, Bitsets};
use crate::column::Labels;
use crate::engine::Engine;
use crate::rules::RuleSet;
use crate::statistics::{CHI_SQUARED_5_PERCENT, signed_chi_squared};
use crate::{Error, Result};

const MAX_CANDIDATES: usize = 150_000;
const SUPPORTS: [f64; 4] = [0.01, 0.03, 0.08, 0.2];

pub fn mine_productive(
    engine: &Engine,
    bitsets: Bitsets,
    columns: &[u32],
    labels: Labels,
    (max_items, budget): (usize, usize),
) -> Result<RuleSet> {
    let totals: Vec<usize> = labels.bitsets().iter().map(|rows| bits::count(rows)).collect();
    // The rules that a class deserves do not depend on how many other classes there are.
    let max_rules = MAX_CANDIDATES.max(10_000 * labels.classes);
    for max_items in (1..=max_items).rev() {
        for support in SUPPORTS {
            let min_rows =
                totals.iter().map(|&rows| ((rows as f64 * support).ceil() as u32).max(2)).collect();
            let max_rules = if max_items == 1 { usize::MAX } else { max_rules };
            match mine(
                engine,
                bitsets,
                columns,
                labels,
                &Thresholds { min_rows, min_confidence: 0.0, max_items, max_rules },
            ) {
                Ok(candidates) => {
                    return Ok(candidates.select(&best(&candidates, &totals, budget)));
                }
                Err(Error::Invalid(_)) => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(RuleSet::default())
}

fn best(candidates: &RuleSet, totals: &[usize], budget: usize) -> Vec<usize> {
    let bodies = candidates.bodies();
    let index: HashMap<(&[u32], u32), usize> =
        bodies.iter().zip(candidates.classes.iter().copied()).zip(0..).collect();
    let counts = |rule: usize| (candidates.correct[rule] as f64, candidates.covered[rule] as f64);
    let (rows, mut others) = (totals.iter().sum::<usize>() as f64, Vec::new());
    let mut by_class = vec![Vec::new(); totals.len()];
    for (rule, (body, &class)) in bodies.iter().zip(&candidates.classes).enumerate() {
        let least = if body.len() == 1 { f64::MIN_POSITIVE } else { CHI_SQUARED_5_PERCENT };
        let mut merit = f64::INFINITY;
        for gone in 0..body.len() {
            others.clear();
            others.extend(body[..gone].iter().chain(&body[gone + 1..]));
            let parent = index
                .get(&(&others[..], class))
                .map_or((totals[class as usize] as f64, rows), |&parent| counts(parent));
            merit = merit.min(signed_chi_squared(counts(rule), parent));
            if merit < least {
                break;
            }
        }
        if merit >= least {
            by_class[class as usize].push((merit, rule));
        }
    }
    let mut turns = Vec::new();
    for mut rules in by_class {
        rules.sort_by(|left, right| right.0.total_cmp(&left.0));
        turns.extend(rules.into_iter().enumerate().map(|(turn, (_, rule))| (turn, rule)));
    }
    turns.sort_unstable();
    let mut chosen: Vec<usize> = turns.into_iter().take(budget).map(|(_, rule)| rule).collect();
    chosen.sort_unstable();
    chosen
}
