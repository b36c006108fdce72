//! Queues Events, within a rate limit.
//!
//! An Event is named and put in the outbox before it is sent, and the outbox is stored in the PlanReport. A process
//! that dies in between sends it again under the same name, which the API server refuses: so none is lost or doubled.

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::Kind;
use planwatch_engine::model::Plan;
use planwatch_engine::stored::{Outbox, Subject};

use super::event::pending_event;

/// An object gets a burst of this many Events, and then one for each `REFILL`.
const BURST: i32 = 25;
const REFILL: SignedDuration = SignedDuration::from_mins(5);
const MOST_QUEUED: usize = 60;

/// An Event for a Plan.
#[derive(Clone, Copy)]
pub(super) struct PlanEvent<'a> {
    pub warning: bool,
    pub reason: &'a str,
    /// Distinguishes Events with the same reason, if two processes use the same serial number.
    pub identity: &'a str,
    pub note: &'a str,
}

impl<'a> PlanEvent<'a> {
    pub fn warning(reason: &'a str, note: &'a str) -> Self {
        Self { warning: true, reason, identity: "", note }
    }
}

pub(super) fn is_full(outbox: &Outbox) -> bool {
    outbox.queue.len() >= MOST_QUEUED
}

/// Queues an Event on the Plan. Returns false if the rate limit or a full queue prevents that.
pub(super) fn enqueue(outbox: &mut Outbox, plan: &Plan, event: PlanEvent, now: Timestamp) -> bool {
    // Only a wrong clock puts the refill this far ahead. Ignore it, or the Plan would get no Events until then.
    let refilled = outbox.refilled.filter(|refilled| refilled.duration_since(now) <= REFILL * BURST);
    let refilled = refilled.map_or(now, |refilled| refilled.max(now)) + REFILL;
    if refilled.duration_since(now) > REFILL * BURST || is_full(outbox) {
        return false;
    }
    outbox.refilled = Some(refilled);
    outbox.serial = outbox.serial.wrapping_add(1);
    let subject = Subject { kind: Kind::Plan, name: plan.name().into(), uid: plan.metadata.uid.clone() };
    let identity = format!("{} {} {}", outbox.serial, event.reason, event.identity);
    outbox.queue.push(pending_event(subject, &identity, event.warning, event.reason, event.note, now));
    true
}
