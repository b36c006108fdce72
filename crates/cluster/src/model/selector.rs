//! Label selectors, with the validation that Kubernetes applies to them.

use std::fmt;

use crate::api_structs;
use crate::model::meta::Labels;

pub const MOST_LABEL_BYTES: usize = 63;

api_structs! {
    pub struct Selector {
        #[serde(skip_serializing_if = "Labels::is_empty")]
        pub match_labels: Labels,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub match_expressions: Vec<Requirement>,
    }

    pub struct Requirement {
        pub key: String,
        pub operator: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub values: Vec<String>,
    }
}

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.accepts(|key| labels.get(key).map(String::as_str))
    }

    /// The same, where `label` gives a label's value.
    pub fn accepts<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.match_labels.iter().all(|(key, value)| label(key) == Some(value))
            && self.match_expressions.iter().all(|term| term.accepts(label(&term.key)))
    }

    /// The labels that it demands with one value, by which it can be looked up.
    pub fn demands(&self) -> impl Iterator<Item = (&str, &str)> {
        let single = self.match_expressions.iter().filter(|term| term.operator == "In" && term.values.len() == 1);
        let pairs = self.match_labels.iter().chain(single.map(|term| (&term.key, &term.values[0])));
        pairs.map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Every term, with `matchLabels` written as `In`.
    pub fn terms(&self) -> Vec<Requirement> {
        let labels = self.match_labels.iter().map(|(key, value)| Requirement::new(key, "In", [value.as_str()]));
        labels.chain(self.match_expressions.iter().cloned()).collect()
    }

    /// Why Kubernetes refuses this selector, if it does.
    pub fn fault(&self) -> Option<String> {
        self.terms().iter().find_map(|term| Some(format!("`{term}` {}", term.fault()?)))
    }
}

impl Requirement {
    pub fn new<'a>(key: &str, operator: &str, values: impl IntoIterator<Item = &'a str>) -> Self {
        Self { key: key.into(), operator: operator.into(), values: values.into_iter().map(Into::into).collect() }
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.accepts(labels.get(&self.key).map(String::as_str))
    }

    /// Whether the term holds when its label has this value, or is absent.
    pub fn accepts(&self, value: Option<&str>) -> bool {
        let listed = || value.is_some_and(|value| self.values.iter().any(|listed| listed == value));
        let numbers = || Some((value?.parse::<i64>().ok()?, self.values.first()?.parse::<i64>().ok()?));
        match self.operator.as_str() {
            "In" => listed(),
            "NotIn" => !listed(),
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => numbers().is_some_and(|(label, bound)| label > bound),
            "Lt" => numbers().is_some_and(|(label, bound)| label < bound),
            _ => false,
        }
    }

    /// Whether only a node that has the label can match.
    pub fn requires_label(&self) -> bool {
        !self.accepts(None)
    }

    fn fault(&self) -> Option<&'static str> {
        match self.operator.as_str() {
            "In" | "NotIn" if self.values.is_empty() => Some("needs at least one value"),
            "Exists" | "DoesNotExist" if !self.values.is_empty() => Some("must have no values"),
            "In" | "NotIn" | "Exists" | "DoesNotExist" if !is_key(&self.key) => Some("has a malformed key"),
            "In" | "NotIn" | "Exists" | "DoesNotExist" => {
                self.values.iter().any(|value| !is_value(value)).then_some("has a malformed value")
            }
            _ => Some("needs the operator In, NotIn, Exists or DoesNotExist"),
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.key, self.operator)?;
        if self.values.is_empty() { Ok(()) } else { write!(f, " [{}]", self.values.join(", ")) }
    }
}

fn is_word(text: &str, edge: fn(char) -> bool, inner: &str) -> bool {
    text.starts_with(edge) && text.ends_with(edge) && text.chars().all(|c| edge(c) || inner.contains(c))
}

/// Whether Kubernetes takes this as the value of a label or taint.
pub fn is_value(value: &str) -> bool {
    value.is_empty() || (value.len() <= MOST_LABEL_BYTES && is_word(value, |c| c.is_ascii_alphanumeric(), "-_."))
}

/// Whether Kubernetes takes this as the key of a label or taint.
pub fn is_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').unwrap_or(("a", key));
    is_subdomain(prefix) && !name.is_empty() && is_value(name)
}

/// Whether Kubernetes takes this as the name of most objects.
pub fn is_subdomain(name: &str) -> bool {
    let is_dns = |part: &str| is_word(part, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-");
    name.len() <= 253 && name.split('.').all(is_dns)
}

/// The syntax of kubectl's `-l`: `a=b`, `a!=b`, `a in (b,c)`, `a notin (b,c)`, `a` and `!a`, with commas between.
impl std::str::FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut is_in_list = false;
        let ends_a_term = |c: char| {
            is_in_list = c == '(' || (is_in_list && c != ')');
            c == ',' && !is_in_list
        };
        let term = |text: &str| {
            let set = text.strip_suffix(')').and_then(|open| open.split_once('('));
            let set = set
                .and_then(|(head, values)| Some((head.trim_end().split_once(' ')?, values.split(',').map(str::trim))));
            let compared = [("!=", "NotIn"), ("==", "In"), ("=", "In")]
                .into_iter()
                .find_map(|(sign, operator)| Some((text.split_once(sign)?, operator)));
            match (set, compared, text.strip_prefix('!')) {
                (Some(((key, word), values)), ..) if word.trim() == "in" => Requirement::new(key, "In", values),
                (Some(((key, word), values)), ..) if word.trim() == "notin" => Requirement::new(key, "NotIn", values),
                (_, Some(((key, value), operator)), _) => Requirement::new(key.trim(), operator, [value.trim()]),
                (.., Some(key)) => Requirement::new(key.trim(), "DoesNotExist", []),
                _ => Requirement::new(text, "Exists", []),
            }
        };
        let selector =
            Self { match_expressions: text.split(ends_a_term).map(str::trim).map(term).collect(), ..Self::default() };
        selector.fault().map_or(Ok(selector), Err)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_kubectls_label_selector_is_read() {
        let selector: Selector = "a=1, b==2,c != 3,d in (4, 5),e notin (6),example.com/f,!g,h=".parse().unwrap();
        assert_eq!(
            selector.match_expressions.iter().map(ToString::to_string).collect::<Vec<_>>(),
            [
                "a In [1]",
                "b In [2]",
                "c NotIn [3]",
                "d In [4, 5]",
                "e NotIn [6]",
                "example.com/f Exists",
                "g DoesNotExist",
                "h In []"
            ]
        );
    }

    #[test]
    fn a_malformed_label_selector_is_refused() {
        for text in ["", "=1", "a=1,", "a b", "a in (1", "a within (1)", "a=1=2", "!a=1"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
