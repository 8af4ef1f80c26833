//! The one form of a condition, which every learner gives and the evaluator takes.

/// A set of up to this many levels has size one.
const NAMES_IN_ONE: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// The numbers, or the codes of ordered levels, with `above < x <= at_most`. An infinite
    /// bound lets that infinity pass too.
    Interval { above: f64, at_most: f64 },
    /// Sorted codes.
    Levels(Vec<u32>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub column: usize,
    pub values: Values,
    /// Whether the values that pass are all the others.
    pub negated: bool,
    /// Whether a missing value passes.
    pub missing: bool,
}

/// Conditions that must all pass.
pub type Body = Vec<Condition>;

impl Values {
    pub const NONE: Self = Self::Levels(Vec::new());

    pub fn at_most(at_most: f64) -> Self {
        Self::Interval { above: f64::NEG_INFINITY, at_most }
    }

    pub fn above(above: f64) -> Self {
        Self::Interval { above, at_most: f64::INFINITY }
    }

    pub fn equal_to(value: f64) -> Self {
        Self::Interval { above: value.next_down(), at_most: value }
    }

    /// The one number that passes, if only one does.
    pub fn point(&self) -> Option<f64> {
        match *self {
            Self::Interval { above, at_most } if at_most.next_down() == above => Some(at_most),
            _ => None,
        }
    }

    pub fn contains(&self, value: f64) -> bool {
        match self {
            Self::Interval { above, at_most } => {
                (*above < value || *above == f64::NEG_INFINITY) && value <= *at_most
            }
            Self::Levels(codes) => codes.binary_search(&(value as u32)).is_ok(),
        }
    }
}

/// One for up to five names, and one more for each doubling.
pub fn size_of_set(names: usize) -> usize {
    1 + names.div_ceil(NAMES_IN_ONE).next_power_of_two().trailing_zeros() as usize
}

impl Condition {
    pub fn new(column: usize, values: Values, missing: bool) -> Self {
        Self { column, values, negated: false, missing }
    }

    /// What a reader must take in: one for each bound, or the size of the set.
    pub fn size(&self) -> usize {
        match &self.values {
            Values::Levels(codes) => size_of_set(codes.len()),
            values if values.point().is_some() => 1,
            Values::Interval { above, at_most } => {
                1 + (above.is_finite() && at_most.is_finite()) as usize
            }
        }
    }

    /// Equal for equal conditions, and fit for hashing.
    pub fn key(&self) -> Vec<u64> {
        let mut key = vec![self.column as u64, self.negated as u64, self.missing as u64];
        match &self.values {
            Values::Interval { above, at_most } => {
                key.extend([u64::MAX, above.to_bits(), at_most.to_bits()])
            }
            Values::Levels(codes) => key.extend(codes.iter().map(|&code| code as u64)),
        }
        key
    }

    /// Whether a value that is not missing passes.
    pub fn passes(&self, value: f64) -> bool {
        self.values.contains(value) != self.negated
    }

    /// The one condition that passes what both do, if there is such a one.
    pub fn and(&self, other: &Self) -> Option<Self> {
        use Values::{Interval, Levels};
        if self.column != other.column {
            return None;
        }
        let kept = |codes: &[u32], test: &Self| {
            Levels(codes.iter().copied().filter(|&code| test.passes(code as f64)).collect())
        };
        let (values, negated) = match (&self.values, self.negated, &other.values, other.negated) {
            (Levels(codes), false, ..) => (kept(codes, other), false),
            (.., Levels(codes), false) => (kept(codes, self), false),
            (Levels(none), true, values, negated) | (values, negated, Levels(none), true)
                if none.is_empty() =>
            {
                (values.clone(), negated)
            }
            (Levels(first), true, Levels(second), true) => {
                let mut codes = [&first[..], second].concat();
                codes.sort_unstable();
                codes.dedup();
                (Levels(codes), true)
            }
            (Interval { above, at_most }, false, Interval { above: low, at_most: high }, false) => {
                let (above, at_most) = (above.max(*low), at_most.min(*high));
                let is_empty = above >= at_most && above != f64::NEG_INFINITY;
                (if is_empty { Values::NONE } else { Interval { above, at_most } }, false)
            }
            _ => return None,
        };
        Some(Self { column: self.column, values, negated, missing: self.missing && other.missing })
    }

    /// Whether every row that passes this condition passes the other.
    pub fn implies(&self, other: &Self) -> bool {
        self.and(other).as_ref() == Some(self)
    }
}

/// Adds a condition to a body, in place of any that it makes redundant.
pub fn narrow(body: &mut Body, condition: Condition) {
    body.retain(|old| !condition.implies(old));
    body.push(condition);
}

/// The same body with the conditions on one column joined, in the order of first use.
pub fn merged<'a>(conditions: impl IntoIterator<Item = &'a Condition>) -> Body {
    let mut body: Body = Vec::new();
    for condition in conditions {
        match body.iter_mut().find_map(|old| Some((old.and(condition)?, old))) {
            Some((joined, old)) => *old = joined,
            None => body.push(condition.clone()),
        }
    }
    body
}

pub fn size(body: &[Condition]) -> usize {
    body.iter().map(Condition::size).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_grow_by_one_for_each_doubling() {
        assert_eq!([0, 1, 5, 6, 10, 11, 20, 21].map(size_of_set), [1, 1, 1, 2, 2, 3, 3, 4]);
    }

    #[test]
    fn a_joined_condition_passes_what_both_do() {
        let values = [
            Values::NONE,
            Values::Levels(vec![0, 2]),
            Values::Levels(vec![2, 3]),
            Values::at_most(2.0),
            Values::above(0.5),
            Values::above(2.0),
            Values::equal_to(1.0),
        ];
        let both_ways = |values: &Values| {
            [false, true]
                .map(|negated| Condition { negated, ..Condition::new(0, values.clone(), negated) })
        };
        let conditions: Vec<Condition> = values.iter().flat_map(both_ways).collect();
        for (first, second) in
            conditions.iter().flat_map(|a| conditions.iter().map(move |b| (a, b)))
        {
            let body = merged([first, second]);
            for value in [0.0, 1.0, 2.0, 3.0, 4.0] {
                let expected = first.passes(value) && second.passes(value);
                assert_eq!(body.iter().all(|joined| joined.passes(value)), expected);
            }
            assert_eq!(body.iter().all(|joined| joined.missing), first.missing && second.missing);
        }
    }
}
