//! The Plans that a command is given by name.

use std::fmt;
use std::str::FromStr;

use planwatch_engine::{Key, text};

use crate::Error;

/// `NAME`, `NAMESPACE/NAME`, or `plan/NAME` as kubectl prints it.
#[derive(Clone)]
pub struct PlanName {
    namespace: Option<String>,
    name: String,
}

impl FromStr for PlanName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (prefix, name) = text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
        if name.is_empty() || name.contains('/') || prefix == Some("") {
            return Err("expected a Plan's NAME or NAMESPACE/NAME; a file goes after -f".into());
        }
        let is_kind = |prefix: &str| matches!(prefix.trim_end_matches(".upgrade.cattle.io"), "plan" | "plans");
        Ok(Self { namespace: prefix.filter(|prefix| !is_kind(prefix)).map(String::from), name: name.into() })
    }
}

impl fmt::Display for PlanName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.namespace.iter().try_for_each(|namespace| write!(f, "{namespace}/"))?;
        f.write_str(&self.name)
    }
}

impl PlanName {
    fn is(&self, plan: &Key) -> bool {
        self.name == plan.name && self.namespace.as_ref().is_none_or(|namespace| *namespace == plan.namespace)
    }
}

/// The Plans that `-n` and the names leave.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub namespace: Option<&'a str>,
    pub names: &'a [PlanName],
}

impl Wanted<'_> {
    pub fn has(&self, plan: &Key) -> bool {
        self.namespace.is_none_or(|namespace| plan.namespace == namespace)
            && (self.names.is_empty() || self.names.iter().any(|name| name.is(plan)))
    }

    /// Refuses a name that is none of these Plans, since silence about it would read as "fine".
    pub fn find_in(&self, plans: &[Key]) -> Result<(), Error> {
        let Some(missing) = self.names.iter().find(|name| !plans.iter().any(|plan| name.is(plan) && self.has(plan)))
        else {
            return Ok(());
        };
        let place = self.namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
        let known: Vec<String> = plans.iter().map(Key::to_string).collect();
        let hint = if std::path::Path::new(&missing.to_string()).exists() {
            "; a file goes after -f".into()
        } else if known.is_empty() {
            String::new()
        } else {
            format!("; the Plans are {}", text::some(&known, 10))
        };
        Err(Error::Input(format!("there is no Plan {missing}{place}{hint}")))
    }
}
