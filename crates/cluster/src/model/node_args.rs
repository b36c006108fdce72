//! The arguments with which k3s or RKE2 last started on a node.
//!
//! They can hold secrets. Only the names of the components' flags, the feature gates and a few values that rules read
//! survive decoding, and only those are written back.

use std::fmt;

use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

/// Each program, and the flags that pass it an argument or turn it off.
const PROGRAMS: [(&str, &[&str], &str); 6] = [
    ("kubelet", &["kubelet-arg"], "disable-agent"),
    ("kube-proxy", &["kube-proxy-arg"], "disable-kube-proxy"),
    ("kube-apiserver", &["kube-apiserver-arg"], "disable-apiserver"),
    ("kube-controller-manager", &["kube-controller-manager-arg", "kube-controller-arg"], "disable-controller-manager"),
    ("kube-scheduler", &["kube-scheduler-arg"], "disable-scheduler"),
    ("etcd", &["etcd-arg"], "disable-etcd"),
];
const AGENT_PROGRAMS: [&str; 2] = ["kubelet", "kube-proxy"];
const RKE2: &str = "rke2";
const INGRESS: &str = "--ingress-controller";
const INGRESS_CONTROLLERS: [&str; 3] = ["none", "traefik", "ingress-nginx"];
/// The components' flags whose value, true or false, is kept.
const SWITCHES: [&str; 1] = ["fail-cgroupv1"];

/// What is kept of an object's annotations.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeArgs(Option<Box<Annotation>>);

#[derive(Clone, Debug, PartialEq)]
struct Annotation {
    is_of_rke2: bool,
    /// `None` if it is not a JSON array of strings.
    arguments: Option<Vec<Argument>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Argument {
    /// A Kubernetes component, `etcd` or `rke2`.
    pub program: &'static str,
    /// A feature gate, or a flag with its dashes.
    pub name: String,
    /// Empty unless a rule reads it.
    pub value: String,
}

impl NodeArgs {
    pub fn is_absent(&self) -> bool {
        self.0.is_none()
    }

    /// `None` if the annotation is absent or malformed.
    pub fn arguments(&self) -> Option<&[Argument]> {
        self.0.as_ref()?.arguments.as_deref()
    }
}

impl Argument {
    pub fn is_gate(name: &str) -> bool {
        !name.starts_with('-')
    }

    /// The flag and the value that decode to it.
    fn words(&self) -> [String; 2] {
        let Self { program, name, value } = self;
        match *program {
            RKE2 => [name.clone(), value.clone()],
            _ if Self::is_gate(name) => [format!("--{program}-arg"), format!("feature-gates={name}={value}")],
            _ => [format!("--{program}-arg"), format!("{name}={value}")],
        }
    }
}

/// As Go reads it.
fn boolean(text: &str) -> Option<bool> {
    match text.trim() {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

fn is_name(text: &str) -> bool {
    (1..=100).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

/// The flags without their dashes, each with its value.
fn flags(words: &[String]) -> Vec<(&str, String)> {
    let (mut words, mut flags) = (words.iter().peekable(), Vec::new());
    let is_value = |word: &&String| !word.starts_with('-');
    while let Some(word) = words.next() {
        let Some(flag) = word.strip_prefix('-').map(|flag| flag.trim_start_matches('-')) else { continue };
        flags.push(match flag.split_once('=') {
            Some((flag, value)) => (flag, value.into()),
            None if flag.ends_with("-arg") => {
                let value = words.next().cloned().unwrap_or_default();
                // k3s splits every word that starts with dashes at its first `=`, even if the word is a value.
                let rest = words.next_if(|next| value.starts_with("--") && !value.contains('=') && is_value(next));
                (flag, rest.map_or_else(|| value.clone(), |rest| format!("{value}={rest}")))
            }
            None => (flag, words.next_if(is_value).cloned().unwrap_or_else(|| "true".into())),
        });
    }
    flags
}

/// What one `--PROGRAM-arg` sets.
fn passed(program: &'static str, text: &str) -> Vec<Argument> {
    let (name, value) = text.split_once('=').unwrap_or((text, "true"));
    // `name+=value` and `name-=value` add to the distribution's own value.
    let name = name.trim().trim_matches(['-', '+']).replace('_', "-");
    if name == "feature-gates" {
        let gate = |setting: &str| {
            let (name, value) = setting.split_once('=')?;
            let (name, value) = (name.trim().trim_start_matches("kube:"), boolean(value)?.to_string());
            (is_name(name) && Argument::is_gate(name)).then(|| Argument { program, name: name.into(), value })
        };
        return value.trim_matches(['"', '\'']).split(',').filter_map(gate).collect();
    }
    let value = boolean(value).filter(|_| SWITCHES.contains(&&*name)).map(|on| on.to_string()).unwrap_or_default();
    Vec::from_iter(is_name(&name).then(|| Argument { program, name: format!("--{name}"), value }))
}

fn arguments(words: &[String], is_of_rke2: bool) -> Vec<Argument> {
    let (flags, is_agent) = (flags(words), words.first().is_some_and(|command| command == "agent"));
    let values = |names: &[&str]| -> Vec<&str> {
        flags.iter().filter(|(flag, _)| names.contains(flag)).map(|(_, value)| &**value).collect()
    };
    let mut arguments: Vec<Argument> = Vec::new();
    for (program, passing, disabling) in PROGRAMS {
        let is_off = values(&[disabling]).last().is_some_and(|value| boolean(value) == Some(true));
        if is_off || (is_agent && !AGENT_PROGRAMS.contains(&program)) {
            continue;
        }
        for argument in values(passing).into_iter().flat_map(|text| passed(program, text)) {
            arguments.retain(|earlier| (earlier.program, &earlier.name) != (program, &argument.name));
            arguments.push(argument);
        }
    }
    let controllers = values(&[INGRESS.trim_start_matches('-')]).into_iter().flat_map(|list| list.split(','));
    let known = |name: &str| INGRESS_CONTROLLERS.into_iter().find(|known| *known == name.trim()).unwrap_or("other");
    let controllers: Vec<&str> = controllers.map(known).collect();
    if is_of_rke2 && !is_agent && !controllers.is_empty() {
        arguments.push(Argument { program: RKE2, name: INGRESS.into(), value: controllers.join(",") });
    }
    arguments
}

#[derive(Deserialize, Serialize, PartialEq)]
enum Key {
    #[serde(rename = "k3s.io/node-args")]
    K3s,
    #[serde(rename = "rke2.io/node-args")]
    Rke2,
    #[serde(other)]
    Other,
}

impl Serialize for NodeArgs {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|annotation| {
            let words: Option<Vec<_>> =
                annotation.arguments.as_ref().map(|all| all.iter().flat_map(Argument::words).collect());
            (if annotation.is_of_rke2 { Key::Rke2 } else { Key::K3s }, json!(words).to_string())
        }))
    }
}

impl<'de> Deserialize<'de> for NodeArgs {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Annotations)
    }
}

/// It takes a text or a list in place of the map, since the error would quote it.
struct Annotations;

impl<'de> Visitor<'de> for Annotations {
    type Value = NodeArgs;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<NodeArgs, A::Error> {
        let mut found = None;
        while let Some(key) = map.next_key::<Key>()? {
            if key == Key::Other {
                map.next_value::<IgnoredAny>()?;
                continue;
            }
            let (value, is_of_rke2) = (map.next_value::<Value>()?, key == Key::Rke2);
            let words = value.as_str().and_then(|text| serde_json::from_str::<Vec<String>>(text).ok());
            let arguments = words.map(|words| arguments(&words, is_of_rke2));
            found = Some(Box::new(Annotation { is_of_rke2, arguments }));
        }
        Ok(NodeArgs(found))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<NodeArgs, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| NodeArgs::default())
    }

    fn visit_str<E>(self, _: &str) -> Result<NodeArgs, E> {
        Ok(NodeArgs::default())
    }

    fn visit_unit<E>(self) -> Result<NodeArgs, E> {
        Ok(NodeArgs::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(words: &str) -> NodeArgs {
        let words: Vec<&str> = words.split(' ').collect();
        serde_json::from_value(json!({ "other": "hush", "rke2.io/node-args": json!(words).to_string() })).unwrap()
    }

    #[test]
    fn every_spelling_of_an_argument_is_read() {
        let gate = Argument { program: "kube-controller-manager", name: "A".into(), value: "true".into() };
        for words in [
            "--kube-controller-manager-arg feature-gates=A=true",
            "--kube-controller-manager-arg=--feature-gates=A=1",
            "--kube-controller-arg --feature-gates=A=false,A=True",
            "--kube-controller-arg --feature-gates A=true",
            "--debug -kube-controller-arg feature_gates+=kube:A=true",
        ] {
            assert_eq!(decode(words).arguments().unwrap(), std::slice::from_ref(&gate), "{words}");
        }
    }

    #[test]
    fn a_program_that_does_not_run_has_no_arguments() {
        for words in ["server --disable-kube-proxy --kube-proxy-arg v=2", "agent --etcd-arg a=b"] {
            assert_eq!(decode(words).arguments().unwrap(), [], "{words}");
        }
    }

    #[test]
    fn what_is_written_holds_no_secret_and_decodes_to_the_same() {
        let args = decode(
            "server --datastore-endpoint hush --kube-apiserver-arg key=hush,hush=1 --etcd-arg --key hush \
             --kubelet-arg feature-gates=A=true,B=hush --kubelet-arg fail-cgroupv1=0 --ingress-controller traefik,hush",
        );
        assert_eq!(args.arguments().unwrap().len(), 5);
        let malformed: NodeArgs = serde_json::from_value(json!({ "k3s.io/node-args": "[hush" })).unwrap();
        assert!(!malformed.is_absent() && malformed.arguments().is_none());
        for args in [args, malformed] {
            let written = json!(args).to_string();
            assert!(!written.contains("hush"), "{written}");
            assert_eq!(serde_json::from_str::<NodeArgs>(&written).unwrap(), args);
        }
    }
}
