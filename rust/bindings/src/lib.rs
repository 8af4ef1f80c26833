//! `plainfit._core`: views of NumPy and Arrow data, threads, interrupts and errors. No algorithm.

mod arguments;
mod binning;
mod conditions;
mod counting;
mod covering;
mod knn;
mod lasso;
mod mining;
mod numbers;
mod oner;
mod rules;
mod runtime;
mod search;
mod text;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use crate::{
        binning::{find_cuts, find_cuts_by_passes, max_values, merge_findings, run_probes},
        conditions::{condition_sizes, single_precision_twin},
        counting::{count_classes, merge_summaries, recode, skip_incomplete, summarise},
        covering::{grow_tree, leaf_rules, prism, pruned_leaf_rules},
        knn::{KnnIndex, knn_answer, knn_search, knn_spreads},
        lasso::{cross_validate, fit_path},
        mining::{mine, mine_by_passes},
        numbers::Numbers,
        oner::{chi_squared, fit_splits, group_slots, heaviest},
        rules::{
            Patterns, best_class, class_probabilities, count_covered, count_patterns,
            describe_rules, fired_patterns, first_fired, pack_conditions,
        },
        runtime::{LimitError, force_vector_level, vector_level, vector_levels},
        search::{
            best_single_conditions, draw_rows, learn_list, learn_scores, learn_tree, shrunk_shares,
        },
        text::{encode_arrow, encode_fixed_width},
    };
}
