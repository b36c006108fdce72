//! `make bench`: planwatch beside baselines from the same run. It fails if a goal is missed.
//!
//! The arguments name the parts to run. Without any, all run.

mod apps;
mod fleet;
mod growth;
mod heartbeats;
mod large;
mod latency;
mod measure;
mod mock;
mod scale;
mod shapes;
mod small;
mod soak;
mod stamp;
mod varied;

use anyhow::{Context, Result, ensure};
use measure::{Goals, seconds};

type Part = fn(&mut Goals) -> Result<()>;

const PARTS: [(&str, Part); 6] = [
    ("growth", growth::run),
    ("large", large::run),
    ("varied", varied::run),
    ("scale", scale::run),
    ("small", small::run),
    ("soak", soak::run),
];

fn main() -> Result<()> {
    let (all, asked) = (PARTS.map(|(name, _)| name), std::env::args().skip(1).collect::<Vec<_>>());
    let names = if asked.is_empty() { all.into() } else { asked.iter().map(String::as_str).collect::<Vec<_>>() };
    let mut goals = Goals::default();
    for name in names {
        let part = PARTS.iter().find(|(own, _)| *own == name);
        let (_, run) = part.with_context(|| format!("{name} is not one of {}", all.join(", ")))?;
        match seconds(|| run(&mut goals)) {
            Ok(taken) => println!("The part {name} took {taken:.0} s.\n"),
            Err(error) => goals.judge(false, &format!("the part {name}"), &format!("{error:#}"), "it runs to its end"),
        }
    }
    println!("{} goals met, {} missed", goals.met, goals.missed);
    ensure!(goals.missed == 0, "a goal was missed");
    Ok(())
}
