//! A request together with its rehearsal.

use planwatch_cluster::Unknowns;
use planwatch_drain::{Rehearsal, Request, rehearse};
use planwatch_scheduler::Placement;

use crate::drains::cached_images::{MissingImage, add_effects, missing_images};

/// Some drains, and how they went in the rehearsal.
pub(crate) struct Drains {
    pub request: Request,
    pub rehearsal: Rehearsal,
    pub missing_images: Vec<MissingImage>,
}

impl Drains {
    pub fn new(placement: &Placement, request: Request, unknowns: &Unknowns) -> Self {
        Self { rehearsal: rehearse(placement, &request, unknowns), request, missing_images: Vec::new() }
    }

    /// With `--probe`, adds the pods whose replacements cannot pull their images.
    pub fn probed(mut self, placement: &Placement, unknowns: &Unknowns) -> Self {
        self.missing_images = missing_images(placement, &self.request.round, unknowns);
        add_effects(placement.facts, &self.request.round, &self.missing_images, &mut self.rehearsal.effects);
        self
    }
}
