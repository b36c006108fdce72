//! Shows progress: redrawn in place on a terminal, and otherwise as a line for each change.
//!
//! The terminal's modes and its cursor's look are never changed, so there is nothing to put back, however the process
//! ends.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};

use jiff::Timestamp;
use terminal_size::{Height, Width, terminal_size_of};

use super::progress::Line;
use crate::{console, render};

pub enum Screen {
    /// The text that is drawn above the cursor.
    Terminal(String),
    /// What was last shown, by Plan, node and state. Nothing, before the first time.
    Log(Option<BTreeMap<(String, String, String), Line>>),
}

impl Screen {
    pub fn new() -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        if io::stdout().is_terminal() && !is_dumb { Self::Terminal(String::new()) } else { Self::Log(None) }
    }

    pub fn show(&mut self, lines: &[Line]) -> io::Result<()> {
        match self {
            Self::Terminal(drawn) => {
                let (Width(columns), Height(rows)) = terminal_size_of(io::stdout()).unwrap_or((Width(80), Height(24)));
                let frame = render::wait::frame(lines, columns.into(), rows.into());
                if frame != *drawn {
                    erase(drawn)?;
                    console::print(&frame, true)?;
                    *drawn = frame;
                }
                Ok(())
            }
            Self::Log(shown) => {
                let key = |line: &Line| (line.plan.clone(), line.node.clone(), line.state.clone());
                let (is_first, before) = (shown.is_none(), shown.take().unwrap_or_default());
                let present = shown.insert(lines.iter().map(|line| (key(line), line.clone())).collect());
                let ended = before.iter().filter(|(key, _)| !present.contains_key(key)).filter_map(|(_, line)| {
                    Some(Line { state: line.over.clone()?, aside: String::new(), ..line.clone() })
                });
                let has_changed = |line: &&Line| !(before.contains_key(&key(line)) || (is_first && line.is_past));
                let mut changed: Vec<Line> = ended.chain(lines.iter().filter(has_changed).cloned()).collect();
                // A node's end comes before the count that it raises.
                changed.sort_by_key(|line| !(line.plan.is_empty() || line.is_past));
                console::print(&render::wait::log(&changed, Timestamp::now()), false)
            }
        }
    }

    /// Clears the progress before the final result is printed.
    pub fn erase(&mut self) -> io::Result<()> {
        match self {
            Self::Terminal(drawn) => erase(drawn),
            Self::Log(_) => console::print("\n", false),
        }
    }
}

fn erase(drawn: &mut String) -> io::Result<()> {
    match std::mem::take(drawn).lines().count() {
        0 => Ok(()),
        rows => console::print(&format!("\r\x1b[{rows}A\x1b[J"), false),
    }
}
