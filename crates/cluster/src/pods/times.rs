//! When a pod was created, got its node and became ready. Replicas differ in these, so each pod has its own.

use std::num::NonZeroU32;

use jiff::Timestamp;

use crate::model::{Condition, Pod, condition};

/// A pod that turned ready this long after it got its node has more likely lost its readiness and regained it.
const LONGEST_START_SECONDS: u32 = 30 * 60;

/// In seconds since 1970, which is as exact as the API has them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PodTimes {
    created: Option<NonZeroU32>,
    scheduled: Option<NonZeroU32>,
    ready: Option<NonZeroU32>,
}

fn packed(time: Option<Timestamp>) -> Option<NonZeroU32> {
    NonZeroU32::new(time?.as_second().try_into().ok()?)
}

fn unpacked(seconds: Option<NonZeroU32>) -> Option<Timestamp> {
    Timestamp::from_second(seconds?.get().into()).ok()
}

impl PodTimes {
    pub fn new(created: Option<Timestamp>, scheduled: Option<Timestamp>, ready: Option<Timestamp>) -> Self {
        Self { created: packed(created), scheduled: packed(scheduled), ready: packed(ready) }
    }

    pub(crate) fn of(pod: &Pod) -> Self {
        let since = |kind| condition(&pod.status.conditions, kind).filter(|own| own.is_true())?.last_transition_time;
        Self::new(pod.metadata.creation_timestamp, since("PodScheduled"), since("Ready"))
    }

    /// Puts the times back into a pod that was stripped of them.
    pub(crate) fn restore(self, pod: &mut Pod) {
        pod.metadata.creation_timestamp = self.created();
        for (kind, since) in [("PodScheduled", self.scheduled()), ("Ready", self.ready())] {
            if since.is_some() {
                let (kind, status) = (kind.to_owned(), "True".into());
                pod.status.conditions.retain(|own| own.kind != kind);
                pod.status.conditions.push(Condition {
                    kind,
                    status,
                    last_transition_time: since,
                    ..Condition::default()
                });
            }
        }
    }

    pub fn created(self) -> Option<Timestamp> {
        unpacked(self.created)
    }

    pub fn scheduled(self) -> Option<Timestamp> {
        unpacked(self.scheduled)
    }

    /// Since when it has been ready, if it is.
    pub fn ready(self) -> Option<Timestamp> {
        unpacked(self.ready)
    }

    /// How long it took to become ready once it had a node.
    pub fn seconds_to_start(self) -> Option<u32> {
        let seconds = self.ready?.get().checked_sub(self.scheduled.or(self.created)?.get())?;
        (seconds <= LONGEST_START_SECONDS).then_some(seconds)
    }
}
