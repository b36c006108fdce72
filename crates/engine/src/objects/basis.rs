//! Everything that an evaluation is based on.

use std::collections::BTreeMap;

use jiff::Timestamp;
use planwatch_cluster::{Answer, Coverage, Key, Mode, Need};

use crate::objects::table::Objects;
use crate::report::job::JobReport;
use crate::report::past::RecordedRollout;

#[derive(Clone, Copy)]
pub struct Basis<'a> {
    /// What is always read, with any files applied over it.
    pub objects: &'a Objects,
    pub answers: &'a Answers,
    pub mode: Mode,
    pub now: Timestamp,
}

/// What has been fetched for the needs of earlier evaluations.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    pub by_need: BTreeMap<Need, Answer>,
    /// The objects of the lists that were fetched.
    pub listed: Objects,
    /// What an earlier evaluation said of each Plan. This is how a cause outlives its evidence.
    pub remembered: BTreeMap<Key, Remembered>,
}

#[derive(Clone, Debug, Default)]
pub struct Remembered {
    pub jobs: Vec<JobReport>,
    /// The Plan's last rollout.
    pub rollout: Option<RecordedRollout>,
}

impl Objects {
    /// Takes in the lists that were fetched, as a snapshot does. Returns the other answers.
    pub fn absorb(&mut self, Answers { mut by_need, listed, .. }: Answers) -> Answers {
        by_need.retain(|need, answer| {
            let Need::List(kind, _) = need else { return true };
            let coverage = self.coverage.entry(*kind).or_insert(Coverage::Complete);
            if let Answer::Unavailable(why) = answer {
                *coverage = Coverage::Unreadable(why.clone());
            }
            false
        });
        self.upgrades_only = false;
        self.merge(listed);
        Answers { by_need, ..Answers::default() }
    }
}
