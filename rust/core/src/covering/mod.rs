//! The textbook learners, on a [`Grid`] of level and bin codes: PRISM, the 1R tree by a chosen
//! criterion and binning, and the pruning of rules.

mod grid;
mod grow;
mod prism;
mod prune;
mod tree;

pub use grid::{Grid, GridColumn, Tally};
pub use grow::{Options, TraceStep};
pub use prism::prism;
pub use prune::{Pruning, prune_rules};
pub use tree::{TreeOptions, grow_tree};
