//! Nearest neighbours with stepwise variable selection (Buttrey and Karo 2002, "Using
//! k-nearest-neighbor classification in the leaves of a tree").
//!
//! Every row as near as the k-th votes, allowing a relative 1e-9 on the squared distance. A tied
//! vote goes to the class with the nearest voter, then to the first class. Distances come from
//! 64-bit differences; 32-bit ones only filter, with a margin that covers their rounding.

mod cloud;
mod near;
mod neighbours;
mod predict;
mod remote;
mod scan;
mod score;
mod screen;
mod search;
mod tree;
mod variable;
mod vote;

pub use predict::{Index, Votes};
pub use remote::{Request, deal};
pub use score::{Scored, Scorer};
pub use search::{Outcome, Plan, Remote, Step, search};
pub use variable::{Variable, spreads};

/// Squared distances within this factor of each other are equal.
const TIE: f64 = 1.0 + 1e-9;
