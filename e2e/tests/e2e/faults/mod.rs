//! Faults, one after another, under the shipped ServiceAccount. After each, `World::check` compares what planwatch
//! shows with what it showed of the same cluster before any fault.

mod objects;
mod outages;
mod relist;
mod world;
mod writes;
