//! The one form of rules that every learner gives, and their one evaluator.

mod column_tests;
mod condition;
mod evaluate;
mod patterns;
mod tree;
mod votes;

pub use column_tests::single_precision_twin;
pub use condition::{Body, Condition, Values, merged, narrow, size, size_of_set};
pub use evaluate::Evaluator;
pub use patterns::{PatternRows, Patterns};
pub use tree::{Node, leaf_rules};
pub use votes::{Scorecard, Scores, best_classes, probabilities};

/// Conditions that must all pass, and the class that they speak for.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub body: Body,
    pub class: usize,
}

impl Rule {
    /// Equal for rules of the same class and conditions, in any order.
    pub fn key(&self) -> (usize, Vec<Vec<u64>>) {
        let mut conditions: Vec<_> = merged(&self.body).iter().map(Condition::key).collect();
        conditions.sort_unstable();
        (self.class, conditions)
    }
}

/// The distinct conditions, and the rules over them. Conditions on one column are joined. The
/// rules' counts are left at zero for the evaluator to fill.
pub fn flatten(rules: &[Rule]) -> (Vec<Condition>, RuleSet) {
    let (mut conditions, mut set) = (Vec::new(), RuleSet::default());
    let mut numbers = foldhash::HashMap::default();
    for rule in rules {
        let number = |condition: Condition| {
            *numbers.entry(condition.key()).or_insert_with(|| {
                conditions.push(condition);
                conditions.len() as u32 - 1
            })
        };
        set.push(merged(&rule.body).into_iter().map(number), rule.class as u32, 0, 0);
    }
    (conditions, set)
}

/// The conditions of each rule: rule `r` holds where all of `items[starts[r]..starts[r + 1]]` do.
#[derive(Clone, Copy)]
pub struct Bodies<'a> {
    pub starts: &'a [i64],
    pub items: &'a [u32],
}

impl<'a> Bodies<'a> {
    pub fn rules(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    #[inline(always)]
    pub fn get(&self, rule: usize) -> &'a [u32] {
        &self.items[self.starts[rule] as usize..self.starts[rule + 1] as usize]
    }

    pub fn iter(self) -> impl Iterator<Item = &'a [u32]> {
        (0..self.rules()).map(move |rule| self.get(rule))
    }

    /// Each rule's conditions as text, handed to `emit` in order.
    pub fn describe(self, conditions: &[String], mut emit: impl FnMut(&str)) {
        let mut text = String::new();
        for body in self.iter() {
            text.clear();
            for (place, &item) in body.iter().enumerate() {
                text.push_str(if place > 0 { " and " } else { "" });
                text.push_str(&conditions[item as usize]);
            }
            emit(if body.is_empty() { "true" } else { &text });
        }
    }
}

/// Rules as flat arrays, with the class that each predicts and its training counts.
#[derive(Debug, PartialEq)]
pub struct RuleSet {
    pub starts: Vec<i64>,
    pub items: Vec<u32>,
    pub classes: Vec<u32>,
    pub covered: Vec<u32>,
    pub correct: Vec<u32>,
}

impl Default for RuleSet {
    fn default() -> Self {
        Self::with_capacity(0, 0)
    }
}

impl RuleSet {
    pub fn with_capacity(rules: usize, items: usize) -> Self {
        let mut starts = Vec::with_capacity(rules + 1);
        starts.push(0);
        let sized = Vec::with_capacity;
        Self {
            starts,
            items: sized(items),
            classes: sized(rules),
            covered: sized(rules),
            correct: sized(rules),
        }
    }

    #[inline]
    pub fn push(
        &mut self,
        items: impl IntoIterator<Item = u32>,
        class: u32,
        covered: u32,
        correct: u32,
    ) {
        self.items.extend(items);
        self.starts.push(self.items.len() as i64);
        self.classes.push(class);
        self.covered.push(covered);
        self.correct.push(correct);
    }

    pub fn bodies(&self) -> Bodies<'_> {
        Bodies { starts: &self.starts, items: &self.items }
    }
}
