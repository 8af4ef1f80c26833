//! The default learners, which search a sample of the table for conditions that pay.
//!
//! They share one stock of candidates. The sample is coded into bins ([`table`]); any values of
//! its rows add up into a [`histogram`]; a [`scan`] of that finds the conditions of most [`merit`];
//! and [`sharpen`] moves their thresholds to the exact best gap. A condition pays if the
//! log-likelihood that it adds passes its [`charge`], which grows with the choices that it had.
//!
//! Sums are of whole numbers, and rows are put in an order of their own, so no result depends on
//! threads, vector width or the order of the rows.

mod charge;
mod coding;
mod filled;
mod groups;
mod grow;
mod histogram;
mod list;
mod merit;
mod part;
mod scan;
mod scores;
mod shares;
mod sharpen;
mod singles;
mod table;
mod tree;

pub use coding::Kind;
pub use groups::{GroupOptions, Grouping, Slots, group_slots};
pub use list::{ListOptions, learn_list};
pub use scores::{Folds, ScoreOptions, Searched, learn_scores};
pub use shares::shrunk_shares;
pub use singles::best_single_conditions;
pub use table::{Sample, SampleColumn};
pub use tree::{RankedNode, TreeOptions, learn_tree};
