//! What `kubectl drain` refuses, or cannot work with, among the arguments that SUC gives it.

use jiff::SignedDuration;
use planwatch_suc::drain_timeout;

use crate::causes::cause::Receiver;
use crate::causes::problem::{Form, Problem};
use crate::model::{Drain, Scalar};
use crate::rollout::base::Rollout;
use crate::validation::fault::Fault;
use crate::validation::meant;
use crate::validation::subject::Subject;

const FIELD: &str = "spec.drain.timeout";

/// With less, kubectl gives up before it asks for the first eviction, so the Job's next try gets no further.
const FIRST_EVICTION: SignedDuration = SignedDuration::from_millis(1);

pub(super) fn faults(subject: &Subject, rollout: &Rollout) -> Vec<Fault> {
    subject.plan.spec.drain.as_ref().and_then(|drain| timeout(drain, rollout)).into_iter().collect()
}

fn timeout(drain: &Drain, rollout: &Rollout) -> Option<Fault> {
    let written = drain.timeout.as_ref()?;
    let Some(timeout) = drain_timeout(drain) else {
        let Scalar::Text(text) = written else { return None };
        return Some(Fault::malformed(Receiver::Drain, FIELD, text, Form::Duration).meaning(meant::duration(text)));
    };
    // Without eviction the pods are deleted before the time is looked at, so a later try finds them gone.
    if timeout.is_zero() || timeout >= FIRST_EVICTION || drain.disable_eviction {
        return None;
    }
    let (problem, meant) = match written {
        Scalar::Number(number) => (Problem::TimeoutInNanoseconds(*number), meant::duration(&number.to_string())),
        Scalar::Text(text) => (Problem::TimeoutTooShort(text.clone()), None),
    };
    let fault = Fault::new(Receiver::Drain, FIELD, problem);
    // A node with nothing to evict is drained in no time.
    let (facts, options) = (rollout.facts, rollout.plan.drain_options()?);
    let occupied = rollout.remaining().filter(|node| facts.pods_on(node).any(|pod| options.removes(pod)));
    let nodes = facts.occupancy().is_ok().then(|| occupied.map(|node| node.name().to_owned()).collect());
    Some(Fault { nodes, ..fault.meaning(meant) })
}
