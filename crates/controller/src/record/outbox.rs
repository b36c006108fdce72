//! The Events that are decided on and not yet sent, and what has been said before.
//!
//! An Event is named and put in the outbox before it is sent, and the outbox is stored in the PlanReport. A process
//! that dies in between sends it again under the same name, which the API server refuses: so none is lost or doubled.

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::model::Plan;
use planwatch_engine::{Kind, Reason};
use serde::{Deserialize, Serialize};

use super::event::{PendingEvent, Subject};

/// An object gets a burst of this many Events, and then one for each `REFILL`.
const BURST: i32 = 25;
const REFILL: SignedDuration = SignedDuration::from_mins(5);
const MOST_QUEUED: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Outbox {
    pub(super) told: Vec<Told>,
    /// Digests of what has been said of the Jobs that still exist.
    pub(super) told_of_jobs: Vec<String>,
    pub(super) told_held: bool,
    /// When the Plan last got the Event `ConditionsStale`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) told_stale: Option<Timestamp>,
    /// A change of verdict that is still to be told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift: Option<String>,
    /// When the Plan's allowance of Events will be whole again.
    #[serde(skip_serializing_if = "Option::is_none")]
    refilled: Option<Timestamp>,
    /// How many Events have been named, which makes the next name new.
    serial: u64,
    #[serde(rename = "outbox")]
    pub queue: Vec<PendingEvent>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Told {
    pub(super) reason: Reason,
    pub(super) digest: String,
    pub(super) at: Timestamp,
}

impl Outbox {
    pub(super) fn is_full(&self) -> bool {
        self.queue.len() >= MOST_QUEUED
    }

    /// Queues an Event on the Plan, unless its allowance is used up.
    pub(super) fn tell(&mut self, plan: &Plan, warning: bool, reason: &str, note: &str, now: Timestamp) -> bool {
        // No use of the allowance puts its refill further off than this. A wrong clock did, and must not mute the Plan.
        let refilled = self.refilled.filter(|refilled| refilled.duration_since(now) <= REFILL * BURST);
        let refilled = refilled.map_or(now, |refilled| refilled.max(now)) + REFILL;
        if refilled.duration_since(now) > REFILL * BURST || self.is_full() {
            return false;
        }
        self.refilled = Some(refilled);
        self.serial = self.serial.wrapping_add(1);
        let subject = Subject { kind: Kind::Plan, name: plan.name().into(), uid: plan.metadata.uid.clone() };
        self.queue.push(PendingEvent::new(
            subject,
            &format!("{} {reason} {note}", self.serial),
            warning,
            reason,
            note,
            now,
        ));
        true
    }
}
