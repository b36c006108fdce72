//! What to know before applying a fix, as data. `wording/` makes the sentence.

use planwatch_suc::Risk;

#[derive(Clone, Debug)]
pub enum Caution {
    Owned {
        owner: String,
    },
    /// Its labels show that one of Rancher's tools applies it, and not which.
    OwnedByRancherTool,
    AppliesToEveryPlan,
    AdmitsOtherPods,
    QuorumAtRisk(Risk),
    /// `plan` goes on waiting for the server that the fix leaves out.
    StrandsPlan {
        server: String,
        plan: String,
    },
    RestartsJobs,
    InterruptsUpgrade {
        nodes: Vec<String>,
    },
    /// With the concurrency that resumes the rollout.
    OnlyPauses {
        concurrency: i64,
    },
    /// With the nodes that hold a slot, and whose Job has failed or is gone.
    WriteRetries {
        nodes: Vec<String>,
    },
    RestartRetries,
    RetryIgnoresWindow,
    WaitsForWindow,
    IgnoresWindowWhileSlotIsHeld,
}
