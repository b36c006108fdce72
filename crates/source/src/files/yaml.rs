//! Text to documents, within limits that admit a dump of 5,000 nodes.

use serde::de::DeserializeOwned;
use serde_saphyr::{Budget, Options};

pub const MOST_BYTES: usize = 256 << 20;
pub const MOST_DEPTH: usize = 64;
/// How many values the aliases of a file may stand for in all.
pub const MOST_ALIASED: usize = 250_000;
/// How much longer than the file its text may be once aliases are expanded.
pub const MOST_ALIASED_BYTES: usize = 32 << 20;

/// Parses a stream of YAML documents. JSON is YAML too.
pub(super) fn parse<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, serde_saphyr::Error> {
    // The size of the file bounds all of these.
    let mut budget = Budget::default();
    (budget.max_events, budget.max_nodes, budget.max_documents) = (usize::MAX, usize::MAX, usize::MAX);
    (budget.max_total_scalar_bytes, budget.max_total_comment_bytes) = (text.len() + MOST_ALIASED_BYTES, MOST_BYTES);
    (budget.max_aliases, budget.max_anchors, budget.max_merge_keys) = (MOST_ALIASED, MOST_ALIASED, MOST_ALIASED);
    budget.max_depth = MOST_DEPTH;
    budget.enforce_alias_anchor_ratio = false;
    let mut options = Options::default();
    options.budget = Some(budget);
    options.alias_limits.max_total_replayed_events = MOST_ALIASED;
    options.strict_booleans = true;
    options.with_snippet = false;
    serde_saphyr::from_str_multiple_with_options(text, options)
}
