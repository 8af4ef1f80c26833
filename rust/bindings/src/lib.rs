//! `plainfit._core`: views of NumPy and Arrow data, threads, interrupts and errors. No algorithm.

mod arguments;
mod binning;
mod counting;
mod covering;
mod knn;
mod lasso;
mod mining;
mod numbers;
mod rules;
mod runtime;
mod text;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use crate::{
        binning::{find_cuts, find_cuts_by_passes, merge_findings, run_probes},
        counting::{
            count_classes, fit_splits, merge_summaries, recode, skip_incomplete, summarise,
        },
        covering::{grow_tree, leaf_rules, learn_list, prism},
        knn::{KnnIndex, knn_score_step, knn_search, knn_spreads},
        lasso::{cross_validate, default_penalties, fit_path},
        mining::{mine, mine_by_passes, mine_productive},
        numbers::Numbers,
        rules::{
            best_class, class_probabilities, count_covered, describe_rules, fired_patterns,
            first_fired, pack_conditions,
        },
        runtime::{force_vector_level, vector_level, vector_levels},
        text::{encode_arrow, encode_fixed_width},
    };
}
