//! The identity of a cause. It does not depend on the wording or on the nodes.

use std::fmt;
use std::fmt::Write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Identifies a cause, whatever its wording and its nodes.
// The form is `core` or `core.refinement`, both hex digests. A refinement is a detail that can be learnt later, such as
// what a log line means.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Fingerprint(String);

impl Fingerprint {
    /// Hashes the JSON form of both parts. PlanReports store the result, so that form must stay the same across releases.
    pub fn new(core: &impl Serialize, refinement: Option<&impl Serialize>) -> Self {
        let core = digest(core);
        Self(match refinement {
            Some(refinement) => format!("{core}.{}", digest(refinement)),
            None => core,
        })
    }

    /// Whether the two differ at most in their refinements.
    pub fn same_cause(&self, other: &Self) -> bool {
        self.core() == other.core()
    }

    /// Whether this is the same cause as `other`, with a refinement that `other` lacks.
    pub fn refines(&self, other: &Self) -> bool {
        self != other && self.core() == other.0
    }

    fn core(&self) -> &str {
        self.0.split_once('.').map_or(&self.0, |(core, _)| core)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn digest(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).unwrap_or_default();
    Sha256::digest(json).iter().take(8).fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refinement_keeps_the_cause_and_refines_only_the_bare_core() {
        let [bare, full, denied, other] =
            [("a", None), ("a", Some("full")), ("a", Some("denied")), ("b", Some("full"))]
                .map(|(core, refinement)| Fingerprint::new(&core, refinement.as_ref()));
        assert!(full.same_cause(&bare) && full.same_cause(&denied) && !full.same_cause(&other));
        assert!(full.refines(&bare));
        assert!(!bare.refines(&full) && !bare.refines(&bare) && !full.refines(&denied) && !other.refines(&bare));
    }
}
