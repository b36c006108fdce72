//! `make bench`: planwatch beside baselines from the same run, on a real API server.
//!
//! The arguments name the parts to run: `scale`, `growth` and `soak`. Without any, all three run.

mod fleet;
mod growth;
mod heartbeats;
mod latency;
mod measure;
mod scale;
mod soak;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let mut parts: Vec<String> = std::env::args().skip(1).collect();
    if parts.is_empty() {
        parts = ["scale", "growth", "soak"].map(String::from).into();
    }
    let mut goals = measure::Goals::default();
    for part in &parts {
        match part.as_str() {
            "scale" => scale::run(&mut goals)?,
            "growth" => growth::run(&mut goals)?,
            "soak" => soak::run(&mut goals)?,
            other => bail!("{other} is not scale, growth or soak"),
        }
    }
    println!("\n{} goals met, {} missed", goals.met, goals.missed);
    Ok(())
}
