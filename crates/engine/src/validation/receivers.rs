//! Passes a Plan to each receiver in turn.

use crate::report::finding::Finding;
use crate::rollout::base::Rollout;
use crate::validation::subject::Subject;
use crate::validation::{api_server, decoder, drain, job_api, kubelet, node_api, suc};

/// Everything in the Plan that will be refused, by the first who refuses it.
pub(crate) fn findings(rollout: &Rollout) -> Vec<Finding> {
    let subject = Subject::new(rollout.facts, rollout.plan);
    let mut faults = api_server::faults(&subject);
    faults.extend(decoder::faults(&subject));
    let malformed = faults.len();
    let later = [suc::faults, job_api::faults, kubelet::faults, drain::faults, node_api::faults];
    for fault in later.iter().flat_map(|receiver| receiver(&subject, rollout)) {
        if !faults[..malformed].iter().any(|earlier| earlier.overlaps(&fault)) {
            faults.push(fault);
        }
    }
    faults.into_iter().map(|fault| fault.finding(rollout)).collect()
}
