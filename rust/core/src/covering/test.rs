//! A test on the codes of one column.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Values {
    /// From the first code to the second, both included; empty if the first is greater.
    Range(u32, u32),
    /// Sorted codes.
    Set(Vec<u32>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    pub column: usize,
    pub values: Values,
    /// Whether a missing value passes.
    pub missing: bool,
}

impl Values {
    pub const NONE: Self = Self::Range(1, 0);

    pub fn contains(&self, code: u32) -> bool {
        match self {
            Self::Range(low, high) => (low..=high).contains(&&code),
            Self::Set(codes) => codes.binary_search(&code).is_ok(),
        }
    }

    fn common(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Range(a, b), Self::Range(c, d)) if a.max(c) <= b.min(d) => {
                Self::Range(*a.max(c), *b.min(d))
            }
            (Self::Range(..), Self::Range(..)) => Self::NONE,
            (Self::Set(codes), other) | (other, Self::Set(codes)) => {
                Self::of(codes.iter().copied().filter(|&code| other.contains(code)).collect())
            }
        }
    }

    /// The simplest form of some sorted codes.
    pub fn of(codes: Vec<u32>) -> Self {
        match codes[..] {
            [] => Self::NONE,
            [only] => Self::Range(only, only),
            _ => Self::Set(codes),
        }
    }
}

impl Test {
    fn and(&self, other: &Self) -> Self {
        Self {
            column: self.column,
            values: self.values.common(&other.values),
            missing: self.missing && other.missing,
        }
    }

    /// Whether every row that passes this test passes the other.
    pub(super) fn implies(&self, other: &Self) -> bool {
        self.column == other.column && self.and(other) == *self
    }
}

/// Adds a test to a rule, in place of any that it makes redundant.
pub(super) fn add(tests: &mut Vec<Test>, test: Test) {
    tests.retain(|old| !test.implies(old));
    tests.push(test);
}

/// One test for each column, in the order of first use.
pub(super) fn merge(tests: &[Test]) -> Vec<Test> {
    let mut merged: Vec<Test> = Vec::new();
    for test in tests {
        match merged.iter_mut().find(|old| old.column == test.column) {
            Some(old) => *old = old.and(test),
            None => merged.push(test.clone()),
        }
    }
    merged
}
