//! `make bench`: planwatch beside baselines from the same run, on a real API server.
//!
//! The arguments name the parts to run: `small`, `scale`, `growth`, `pods` and `soak`. Without any, all run.

mod apps;
mod fleet;
mod footprint;
mod growth;
mod heartbeats;
mod latency;
mod measure;
mod pods;
mod scale;
mod small;
mod soak;
mod stamp;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let mut parts: Vec<String> = std::env::args().skip(1).collect();
    if parts.is_empty() {
        parts = ["small", "scale", "growth", "pods", "soak"].map(String::from).into();
    }
    let mut goals = measure::Goals::default();
    for part in &parts {
        match part.as_str() {
            "small" => small::run(&mut goals)?,
            "pods" => pods::run(&mut goals)?,
            "scale" => scale::run(&mut goals)?,
            "growth" => growth::run(&mut goals)?,
            "soak" => soak::run(&mut goals)?,
            other => bail!("{other} is not small, scale, growth, pods or soak"),
        }
    }
    println!("\n{} goals met, {} missed", goals.met, goals.missed);
    Ok(())
}
