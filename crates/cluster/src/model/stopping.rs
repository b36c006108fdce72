//! How long a pod is certain to take to stop.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

/// What Kubernetes gives a pod that sets no `terminationGracePeriodSeconds`.
pub(super) const DEFAULT_GRACE_SECONDS: i64 = 30;

/// A container's `lifecycle`. Only the length of a preStop sleep is kept, and no command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Value", into = "Value")]
pub struct Lifecycle {
    pub pre_stop_seconds: i64,
}

impl Lifecycle {
    pub fn is_empty(&self) -> bool {
        self.pre_stop_seconds == 0
    }
}

impl From<Value> for Lifecycle {
    fn from(lifecycle: Value) -> Self {
        let hook = &lifecycle["preStop"];
        let seconds = hook["sleep"]["seconds"].as_i64().or_else(|| sleep_of(&hook["exec"]["command"]));
        Self { pre_stop_seconds: seconds.unwrap_or(0).max(0) }
    }
}

impl From<Lifecycle> for Value {
    fn from(lifecycle: Lifecycle) -> Self {
        json!({"preStop": {"sleep": {"seconds": lifecycle.pre_stop_seconds}}})
    }
}

/// The seconds of a command that begins with `sleep`. A sleep later in a script may never run.
fn sleep_of(command: &Value) -> Option<i64> {
    let words: Vec<&str> = command.as_array()?.iter().filter_map(Value::as_str).collect();
    let words = match words[..] {
        [_, "-c", script] => script.split([';', '\n']).next()?.split("&&").next()?.split_whitespace().collect(),
        _ => words,
    };
    let [program, time] = words[..] else { return None };
    let units = [('s', 1), ('m', 60), ('h', 3600)];
    let (number, unit) =
        units.iter().find_map(|(end, unit)| Some((time.strip_suffix(*end)?, *unit))).unwrap_or((time, 1));
    number.parse::<i64>().ok()?.checked_mul(unit).filter(|_| program.rsplit('/').next() == Some("sleep"))
}

/// Reads the default as absent, so that a file and the stored object agree.
pub(super) fn unless_default<'de, D: Deserializer<'de>>(from: D) -> Result<Option<i64>, D::Error> {
    Ok(Option::<i64>::deserialize(from)?.filter(|seconds| *seconds != DEFAULT_GRACE_SECONDS))
}
