//! The file that `planwatch snapshot` writes.

use std::collections::BTreeMap;

use jiff::Timestamp;
use planwatch_engine::{
    Answer, Answers, ClusterName, Coverage, Interner, Key, Kind, Need, Object, Objects, PodInfo, PodTimes, redact,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::document::Fault;
use super::objects::{self, Collected, Found, Head};
use super::raw::Raw;
use crate::decode::decode;

const API_VERSION: &str = "planwatch.dev/v1alpha1";
/// Raise it only when an older planwatch would misread the file, and go on reading every earlier one.
const FORMAT_VERSION: u64 = 2;

/// All of a saved snapshot but its objects.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Header {
    format_version: u64,
    pub taken_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cluster: Option<ClusterName>,
    #[serde(default)]
    namespace: Option<String>,
    #[serde(default)]
    coverage: BTreeMap<String, Value>,
    #[serde(default)]
    undecodable: Vec<(String, String, String, String)>,
    /// Each is a [`Kept`], unless a later planwatch wrote it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    answers: Vec<Value>,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    need: Need,
    answer: Answer,
}

/// Whether a snapshot holds the answer. It is passed around, so never one that may hold a secret, as a log may.
fn is_kept(need: &Need) -> bool {
    matches!(need, Need::Access(_) | Need::Settings { .. })
}

/// Kinds are stored by name, since a later planwatch may have read some that this one does not know.
fn known(name: &str) -> Option<Kind> {
    Kind::ALL.iter().copied().find(|kind| kind.name() == name)
}

pub(super) fn is_snapshot(document: &Head) -> bool {
    document.api_version.starts_with("planwatch.dev/") && document.kind == "Snapshot"
}

impl Header {
    fn read(document: Raw) -> Result<Self, String> {
        match document.field("formatVersion").0.parse::<u64>() {
            Ok(newer) if newer > FORMAT_VERSION => {
                Err(format!("it is a snapshot in format {newer}, which needs a newer planwatch"))
            }
            _ => serde_json::from_str(document.0)
                .map_err(|error| format!("the snapshot's header is damaged: {}", without_position(&error))),
        }
    }

    pub fn restore(self, snapshot: &mut Objects, answers: &mut Answers) {
        (snapshot.cluster, snapshot.namespace) = (self.cluster, self.namespace);
        for (kind, coverage) in self.coverage {
            let coverage = Coverage::deserialize(coverage)
                .unwrap_or_else(|_| Coverage::Unreadable("it takes a newer planwatch to tell what was listed".into()));
            snapshot.coverage.extend(known(&kind).map(|kind| (kind, coverage)));
        }
        let kept = self.answers.into_iter().filter_map(|kept| Kept::deserialize(kept).ok());
        answers.by_need.extend(kept.filter(|kept| is_kept(&kept.need)).map(|kept| (kept.need, kept.answer)));
        for (kind, namespace, name, why) in self.undecodable {
            if let Some(kind) = known(&kind) {
                snapshot.insert_undecodable(kind, Key { namespace, name }, &why);
            }
        }
    }
}

/// A snapshot as it was read from its file.
#[derive(Clone)]
pub(super) struct Saved {
    pub header: Header,
    pub objects: Vec<Found>,
    pub pods: Vec<PodInfo>,
    pub settings: Vec<(Key, Answer)>,
}

/// The name, the node and the time of creation of each pod that is otherwise like an item.
type Alike = Vec<(String, String, Option<Timestamp>)>;
/// When each of those got its node and became ready. A snapshot may lack these.
type AlikeTimes = Vec<(Option<Timestamp>, Option<Timestamp>)>;

impl Saved {
    pub fn read(document: Raw, items: Raw) -> Result<Self, Fault> {
        let header = Header::read(document).map_err(Fault::Unusable)?;
        let mut collected = Collected { is_snapshot: true, ..Collected::default() };
        let (mut pods, mut interner) = (Vec::new(), Interner::default());
        items.each(|_, item| {
            let head = Head::of(item, ("", ""));
            if matches!(head.alike.0, "" | "null") {
                return objects::collect(&head, (0, ""), &mut collected);
            }
            let damaged = |why: &str| {
                Fault::Unusable(format!("the snapshot's pod {} is damaged: {why}", head.metadata.field("name").0))
            };
            let unreadable = |error| damaged(&without_position(&error));
            let alike: Alike = serde_json::from_str(head.alike.0).map_err(unreadable)?;
            let times: AlikeTimes = match head.alike_times.0 {
                "" | "null" => Vec::new(),
                times => serde_json::from_str(times).map_err(unreadable)?,
            };
            if let Object::Pod(first) = decode(Kind::Pod, item.0).map_err(|(_, why)| damaged(&why))? {
                let first = interner.info(*first);
                for (at, (name, node, created)) in alike.iter().enumerate() {
                    let (scheduled, ready) = times.get(at).copied().unwrap_or_default();
                    pods.push(interner.alike(&first, name, node, PodTimes::new(*created, scheduled, ready)));
                }
                pods.push(first);
            }
            Ok(())
        })?;
        Ok(Self { header, objects: collected.found, pods, settings: collected.settings })
    }
}

/// The line and column are those in the JSON of one value, and not in the file.
fn without_position(error: &serde_json::Error) -> String {
    error.to_string().replace(&format!(" at line {} column {}", error.line(), error.column()), "")
}

/// The snapshot's document without its `items`. It holds only what the engine's model holds.
pub fn header(snapshot: &Objects, answers: &Answers, taken_at: Timestamp) -> Value {
    let broken = snapshot
        .undecodable
        .iter()
        .map(|((kind, key), why)| (kind.name().into(), key.namespace.clone(), key.name.clone(), why.clone()));
    let namespace = snapshot.namespace.clone();
    let coverage = snapshot.coverage.iter().map(|(kind, coverage)| (kind.name().into(), json!(coverage))).collect();
    let answers = answers.by_need.iter().filter(|(need, _)| is_kept(need));
    let answers = answers.map(|(need, answer)| json!(Kept { need: need.clone(), answer: answer.clone() })).collect();
    let header = Header {
        format_version: FORMAT_VERSION,
        taken_at,
        cluster: snapshot.cluster.clone(),
        namespace,
        coverage,
        undecodable: broken.collect(),
        answers,
    };
    typed(API_VERSION, "Snapshot", json!(header))
}

/// Its `items`, made one at a time. Replicas share one.
pub fn items(snapshot: &Objects) -> impl Iterator<Item = Value> {
    let item = |kind: Kind, mut object: Value| {
        // The model keeps planwatch's own conditions as they are stored, and an older release did not redact them.
        if kind == Kind::Plan {
            redact::json(&mut object["status"]["conditions"]);
        }
        drop_defaults(&mut object);
        typed(kind.api_version(), kind.name(), object)
    };
    let keys = Kind::ALL.iter().flat_map(|kind| snapshot.keys(*kind).into_iter().map(move |key| (*kind, key)));
    let pods = snapshot.other_pods.replicas().into_iter().filter_map(move |replicas| {
        let (first, rest) = replicas.split_first()?;
        let mut pod = item(Kind::Pod, json!(first.to_pod()));
        pod["alike"] = rest.iter().map(|pod| json!([&*pod.name, &*pod.node_name, pod.created()])).collect();
        if rest.iter().any(|pod| pod.times.scheduled().or(pod.times.ready()).is_some()) {
            pod["alikeTimes"] = rest.iter().map(|pod| json!([pod.times.scheduled(), pod.times.ready()])).collect();
        }
        Some(pod)
    });
    keys.filter_map(move |(kind, key)| Some(item(kind, snapshot.to_json(kind, &key)?))).chain(pods)
}

fn typed(api_version: &str, kind: &str, rest: Value) -> Value {
    let mut object = json!({ "apiVersion": api_version, "kind": kind });
    if let (Some(object), Value::Object(rest)) = (object.as_object_mut(), rest) {
        object.extend(rest);
    }
    object
}

/// Leaves out what reads back the same when absent. An empty label value, `{}` and `false` can each mean something.
fn drop_defaults(value: &mut Value) {
    const REFUSED_IF_EMPTY: [&str; 7] = [
        "gmsaCredentialSpec",
        "gmsaCredentialSpecName",
        "localhostProfile",
        "postCompleteDelay",
        "procMount",
        "runAsUserName",
        "timeout",
    ];
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_defaults),
        Value::Object(map) => map.retain(|key, value| {
            let is_labels = matches!(key.as_str(), "labels" | "matchLabels" | "postCompleteLabels")
                || (key == "nodeSelector" && value.get("matchExpressions").is_none());
            if !is_labels {
                drop_defaults(value);
            }
            !(value.is_null()
                || (value == "" && !REFUSED_IF_EMPTY.contains(&key.as_str()))
                || value.as_array().is_some_and(Vec::is_empty))
        }),
        _ => {}
    }
}
