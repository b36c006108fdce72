//! A request together with its rehearsal.

use planwatch_cluster::Unknowns;
use planwatch_drain::{Rehearsal, Request, rehearse};
use planwatch_scheduler::Placement;

/// Some drains, and how they went in the rehearsal.
pub(crate) struct Drains {
    pub request: Request,
    pub rehearsal: Rehearsal,
}

impl Drains {
    pub fn new(placement: &Placement, request: Request, unknowns: &Unknowns) -> Self {
        Self { rehearsal: rehearse(placement, &request, unknowns), request }
    }
}
