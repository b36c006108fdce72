//! A timeline before it has a format.

/// The most lanes of workloads or of incidents. The tables beside the timeline have them all.
const MOST_LANES: usize = 15;
const MOST_TICKS: i64 = 7;

/// Its axis runs from 0 to `length`, in seconds or in parts of a step.
pub struct Chart {
    pub length: i64,
    /// The distance between two ticks, and their labels from 0 on.
    pub tick: i64,
    pub ticks: Vec<String>,
    pub groups: Vec<(&'static str, Vec<Lane>)>,
}

#[derive(Default)]
pub struct Lane {
    pub name: String,
    pub bars: Vec<Bar>,
    pub label: String,
    /// Nothing but its upgrade happens to the node. Among many, such a lane is drawn as a thin line.
    pub is_quiet: bool,
}

#[derive(Clone, Copy)]
pub struct Bar {
    pub tone: Tone,
    pub start: i64,
    pub end: i64,
}

/// In lower case, each is a class of the style sheet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Waiting,
    Drain,
    Upgrade,
    Cordoned,
    Degraded,
    MayBeDown,
    Down,
    Lost,
    Warning,
    Error,
    Stalled,
}

impl Tone {
    pub fn bar(self, start: i64, end: i64) -> Bar {
        Bar { tone: self, start, end: end.max(start) }
    }

    /// Its words in the legend.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Drain => "drain",
            Self::Upgrade => "upgrade",
            Self::Cordoned => "cordoned",
            Self::Degraded => "fewer replicas",
            Self::MayBeDown => "may be down",
            Self::Down => "down",
            Self::Lost => "lost",
            Self::Warning => "warning",
            Self::Error => "error",
            Self::Stalled => "stalled",
        }
    }
}

impl Chart {
    /// `label` names a place on the axis.
    pub fn new(length: i64, tick: i64, label: impl Fn(i64) -> String) -> Self {
        let ticks = (0..MOST_TICKS).map(|at| at.saturating_mul(tick)).take_while(|at| *at < length).map(label);
        Self { length, tick, ticks: ticks.collect(), groups: Vec::new() }
    }

    pub fn nodes(mut self, lanes: Vec<Lane>) -> Self {
        self.groups.extend((!lanes.is_empty()).then_some(("Nodes", lanes)));
        self
    }

    /// The most important lane comes first.
    pub fn with(mut self, title: &'static str, mut lanes: Vec<Lane>) -> Self {
        if lanes.len() > MOST_LANES {
            let name = format!("and {} more", lanes.len() - MOST_LANES);
            lanes.truncate(MOST_LANES);
            lanes.push(Lane { name, ..Lane::default() });
        }
        self.groups.extend((!lanes.is_empty()).then_some((title, lanes)));
        self
    }
}

/// A round distance between the ticks of an axis of this many seconds.
pub fn tick_of_seconds(length: i64) -> i64 {
    const DAY: i64 = 86_400;
    let round = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200];
    round.into_iter().find(|tick| length / tick < MOST_TICKS - 1).unwrap_or(tick_of_count(length / DAY) * DAY)
}

/// The same for a number of steps or days.
pub fn tick_of_count(count: i64) -> i64 {
    let mut round = (0..15).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power)));
    round.find(|tick| count / tick < MOST_TICKS - 1).unwrap_or(count)
}
