//! The algorithms of plainfit. This crate knows neither Python nor Arrow.
//!
//! Data flows one way: columns -> cuts -> counts or bitsets -> learner -> rules.

#![forbid(unsafe_code)]

#[macro_use]
pub mod simd;

pub mod binning;
pub mod bits;
mod cholesky;
pub mod column;
pub mod count;
pub mod covering;
mod elementary;
pub mod encode;
pub mod engine;
pub mod knn;
pub mod lasso;
pub mod locate;
mod masks;
pub mod mining;
pub mod oner;
mod random;
pub mod rules;
pub mod sampling;
pub mod search;
mod statistics;
pub mod summary;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("interrupted")]
    Interrupted,
    /// The input or an argument cannot be used; the text says what to change.
    #[error("{0}")]
    Invalid(String),
    /// The job would pass a stated limit; the text says what to change.
    #[error("{0}")]
    OverBudget(String),
    #[error("{task} needs {} MB more memory than can be had", bytes >> 20)]
    OutOfMemory { task: &'static str, bytes: usize },
}

pub type Result<T> = std::result::Result<T, Error>;
