//! Clusters written as merge patches over healthy objects.

use std::path::Path;
use std::sync::LazyLock;

use jiff::Timestamp;
use planwatch_engine::{Answer, Answers, Basis, Interner, Mode, Need, Object, Platform, Probe, Probed, evaluate_with};
use planwatch_engine::{Coverage, Finding, Kind, Objects, Options, PlanVerdict, Reason, Report, Severity};
use serde_json::{Value, json};

/// With `live: true` the objects are all that a cluster has. SUC runs outside it.
const LIVE: &str = "live";

static TEMPLATES: LazyLock<Value> = LazyLock::new(|| yaml(&read("templates")));

fn read(name: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{name}.yaml"));
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

pub fn now() -> Timestamp {
    "2026-01-01T12:00:00Z".parse().unwrap()
}

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Probes are asked for if one has been answered.
pub fn basis<'a>(objects: &'a Objects, answers: &'a Answers) -> Basis<'a> {
    let probing = answers.by_need.keys().any(|need| matches!(need, Need::Probe(_)));
    Basis { objects, answers, mode: Mode { probing, drafts: false }, now: now() }
}

/// Patches in the order in which they apply. They are kept apart so that a `null` reaches the template.
#[derive(Clone, Debug)]
pub struct Cluster(Vec<Value>);

impl Cluster {
    pub fn healthy() -> Self {
        Self(vec![json!({ "Plan/agents": {}, "Node/worker-1": {} })])
    }

    pub fn fixture(reason: Reason) -> Self {
        Self::healthy().with(&read(reason.name()))
    }

    pub fn twin(reason: Reason) -> Self {
        Self::fixture(reason).with(&read(&format!("{reason}.twin")))
    }

    pub fn with(self, patches: &str) -> Self {
        self.patch(yaml(patches))
    }

    pub fn patch(mut self, patches: Value) -> Self {
        self.0.push(patches);
        self
    }

    /// Merges a patch into the Plan of this name, whichever template it came from.
    pub fn patch_plan(self, name: &str, patch: &Value) -> Self {
        let server = format!("ServerPlan/{name}");
        let id = if self.0.iter().any(|layer| layer.get(&server).is_some()) { server } else { format!("Plan/{name}") };
        self.patch(json!({ id: patch }))
    }

    pub fn objects(&self) -> Value {
        let mut objects = json!({});
        for (id, patch) in self.0.iter().flat_map(|layer| layer.as_object().unwrap()).filter(|(id, _)| id.contains('/'))
        {
            if objects[id].is_null() {
                objects[id] = template(id);
            }
            json_patch::merge(&mut objects[id], patch);
        }
        objects
    }

    /// The cluster's answers to needs, and what registries say: each image's platforms, or `missing`.
    pub fn answers(&self) -> Answers {
        let mut answers = Answers::default();
        for object in self.objects().as_object().unwrap().values().filter(|object| object.get("need").is_some()) {
            let (need, answer) = serde_json::from_value(json!([object["need"], object["answer"]])).unwrap();
            answers.by_need.insert(need, answer);
        }
        for (image, found) in self.0.iter().filter_map(|layer| layer["Probes"].as_object()).flatten() {
            let ((host, rest), mut platforms) = (image.split_once('/').unwrap(), Vec::new());
            for (os, architecture) in
                found.as_array().into_iter().flatten().filter_map(|own| own.as_str()?.split_once('/'))
            {
                platforms.push(Platform { os: os.into(), architecture: architecture.into() });
            }
            let (repository, tag) = rest.split_once(':').unwrap();
            let probe = Probe::Image { host: host.into(), repository: repository.into(), reference: tag.into() };
            let found = if found == "missing" { Probed::NoImage } else { Probed::Image(platforms) };
            answers.by_need.insert(Need::Probe(probe), Answer::Probed(found));
        }
        answers
    }

    /// The report with these answers in place of its own.
    pub fn report_given(&self, answers: &Answers) -> Report {
        evaluate_with(basis(&self.snapshot(), answers), &Options::default())
    }

    /// The first Plan's verdict, from a caller that remembers the Jobs of an earlier one.
    pub fn after(&self, earlier: PlanVerdict) -> PlanVerdict {
        let remembered = [(earlier.key(), planwatch_engine::Remembered { jobs: earlier.jobs, rollout: None })].into();
        self.report_given(&Answers { remembered, ..self.answers() }).plans.remove(0)
    }

    pub fn report(&self) -> Report {
        self.report_with(&Options::default())
    }

    /// Every report is also held against the one that comes of the pods as a live cluster's are kept.
    pub fn report_with(&self, options: &Options) -> Report {
        let (mut snapshot, answers) = (self.snapshot(), self.answers());
        let (whole, mut interner) =
            (evaluate_with(basis(&snapshot, &answers), options), Interner::default().keeping_images(true));
        let others = snapshot.pods.extract_if(.., |_, pod| !Object::Pod(pod.clone()).bears_on_upgrades());
        let packed = others.map(|(_, pod)| interner.info(*pod)).collect();
        snapshot.other_pods.update(packed, |_, _| true);
        assert_eq!(json!(evaluate_with(basis(&snapshot, &answers), options)), json!(whole), "with the pods packed");
        whole
    }

    /// The first Plan's findings, as the controller gets them.
    pub fn watched(&self) -> Vec<Finding> {
        self.report_with(&Options { watching: true, ..Options::default() }).plans.remove(0).findings
    }

    pub fn snapshot(&self) -> Objects {
        let mut snapshot = Objects::default();
        if self.0.iter().rev().find_map(|layer| layer.get(LIVE)).is_some_and(|live| *live == true) {
            snapshot.coverage = Kind::ALL
                .iter()
                .filter(|kind| **kind != Kind::Deployment)
                .map(|kind| (*kind, Coverage::Complete))
                .collect();
        }
        for object in self.objects().as_object().unwrap().values().filter(|object| object.get("kind").is_some()) {
            let kind: Kind = serde_json::from_value(object["kind"].clone()).unwrap();
            snapshot.insert(Object::decode(kind, object).unwrap());
        }
        snapshot
    }

    /// The reasons of every warning and error.
    pub fn alarms(&self) -> Vec<Reason> {
        let report = self.report();
        report.all_findings().filter(|found| found.severity > Severity::Info).map(|found| found.reason).collect()
    }

    pub fn plan(&self, name: &str) -> PlanVerdict {
        self.report().plans.into_iter().find(|plan| plan.name == name).unwrap()
    }

    pub fn finding(&self, reason: Reason) -> Finding {
        let report = self.report();
        let found = report.all_findings().find(|found| found.reason == reason);
        found.unwrap_or_else(|| panic!("no {reason} in {report:#?}")).clone()
    }
}

fn template(id: &str) -> Value {
    let (template, name) = id.split_once('/').unwrap();
    if template == "Answer" {
        return json!({});
    }
    let own = TEMPLATES.get(template).map_or_else(|| "{}".into(), |own| own.to_string().replace("NAME", name));
    let own: Value = serde_json::from_str(&own).unwrap();
    let kind: Kind = serde_json::from_value(own.get("kind").cloned().unwrap_or_else(|| template.into())).unwrap();
    let namespace = if kind.is_namespaced() { "system-upgrade" } else { "" };
    let mut object = json!({ "kind": kind, "metadata": { "name": name, "namespace": namespace } });
    json_patch::merge(&mut object, &own);
    object
}
