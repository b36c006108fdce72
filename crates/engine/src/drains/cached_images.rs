//! Pods whose image is left only in some nodes' caches, so that their replacements cannot start on the others.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use planwatch_cluster::{Facts, ImageReference, Key, NodeView, PodId, Probe, Probed, ShapeId, Unknown, Unknowns, text};
use planwatch_drain::{Effect, Impact, Progress, Round};
use planwatch_scheduler::{Candidate, Placement};

use crate::report::catalogue::Reason;

/// How many images the registries are asked about, for one Plan.
const MOST_IMAGES: usize = 300;
/// The labels of a node whose k3s or RKE2 runs the embedded registry mirror.
const EMBEDDED_MIRROR: [&str; 2] = ["p2p.k3s.cattle.io/enabled", "p2p.rke2.cattle.io/enabled"];

/// An evicted pod, and an image of it that its registry no longer has.
pub(crate) struct MissingImage {
    pub pod: PodId,
    pub node: usize,
    pub image: String,
    /// Its host, as the image's name has it.
    pub registry: String,
    /// No node that can take the replacement can start it. Otherwise that depends on the scheduler's choice.
    pub is_certain: bool,
}

/// The running pods that have one image.
#[derive(Default)]
struct Users {
    nodes: HashSet<usize>,
    /// Those that the drains evict: each with its node, and whether it pulls the image even where a node holds it.
    evicted: Vec<(PodId, usize, bool)>,
}

/// By the reason: the images about which nothing can be said.
type Gaps = BTreeMap<String, Vec<String>>;

pub(crate) fn missing_images(placement: &Placement, round: &Round, unknowns: &Unknowns) -> Vec<MissingImage> {
    let facts = placement.facts;
    if facts.probing().is_err() || facts.is_draft() {
        return Vec::new();
    }
    let note = |why: String| unknowns.add(Unknown::new(Reason::PodLost.name(), why));
    if shares_images(facts) {
        note("the nodes share their images, so no registry is asked about those of evicted pods".into());
        return Vec::new();
    }
    let (mut missing, mut gaps, mut asked) = (Vec::new(), Gaps::new(), 0);
    for (reference, users) in users(facts, round, &mut gaps, note) {
        let probe = Probe::presence(&reference);
        let image = probe.to_string();
        let holds = |node: &NodeView| users.nodes.contains(&node.index) || node.status.images.contains(&image);
        if !users.evicted.iter().any(|(.., is_always)| *is_always) && facts.nodes.iter().all(holds) {
            continue;
        }
        asked += 1;
        let answer = if asked > MOST_IMAGES {
            Err(format!("registries are asked about at most {MOST_IMAGES} images"))
        } else {
            facts.probe(probe).map_err(|unknown| unknown.why)
        };
        match answer {
            Ok(Probed::NoImage) => {}
            Ok(_) => continue,
            Err(why) => {
                gaps.entry(why).or_default().push(image);
                continue;
            }
        }
        let held: Vec<bool> = facts.nodes.iter().map(holds).collect();
        for (pod, node, is_always) in users.evicted {
            match if is_always { Start::Fails } else { start_elsewhere(placement, pod, node, &held) } {
                Start::Succeeds => {}
                Start::Unknown => {
                    let why = "it is not in its registry, and the other nodes list only their largest images";
                    gaps.entry(why.into()).or_default().push(image.clone());
                }
                start => {
                    let (image, registry) = (image.clone(), reference.host.clone());
                    missing.push(MissingImage { pod, node, image, registry, is_certain: start == Start::Fails });
                }
            }
        }
    }
    for (why, mut images) in gaps {
        images.sort();
        images.dedup();
        note(format!("{}: {why}", text::some(&images, 3)));
    }
    missing
}

/// Whether a node can pull an image from another node.
fn shares_images(facts: &Facts) -> bool {
    facts.nodes.iter().any(|node| EMBEDDED_MIRROR.iter().any(|key| node.has_label(key)))
        || facts.pods.samples().any(|pod| pod.label("app.kubernetes.io/name") == Some("spegel"))
}

/// The images of the pods that the drains evict and that a controller replaces.
fn users(facts: &Facts, round: &Round, gaps: &mut Gaps, note: impl Fn(String)) -> BTreeMap<ImageReference, Users> {
    let turns = round.turns.iter().filter(|turn| turn.progress != Progress::Drained);
    let drained: HashSet<usize> = turns.map(|turn| turn.node).collect();
    let placed =
        |shape: ShapeId| facts.pods.replicas(shape).iter().filter_map(|id| Some((*id, facts.pods[*id].node()?)));
    let mut all: BTreeMap<ImageReference, Users> = BTreeMap::new();
    for pod in facts.pods.samples().filter(|pod| pod.is_live() && pod.status.phase == "Running") {
        // A pod that runs to completion may be gone by the time of the drain.
        let is_replaced = pod.owner.is_some() && pod.runs_for_ever() && round.options.removes(pod);
        let evicted: Vec<_> =
            placed(pod.shape_id()).filter(|(_, node)| is_replaced && drained.contains(node)).collect();
        let Some(images) = &pod.images else {
            if !evicted.is_empty() {
                note("a snapshot does not hold the images of pods".into());
            }
            continue;
        };
        for pull in &images.pulls {
            let Ok(mut reference) = ImageReference::parse(&pull.image) else { continue };
            // The kubelet pulls by the digest if there is one.
            reference.tag = reference.digest.is_none().then(|| reference.tag.take().unwrap_or_else(|| "latest".into()));
            if images.has_pull_secrets && !evicted.is_empty() {
                let why = "the pod has imagePullSecrets, and planwatch sends no credentials";
                gaps.entry(why.into()).or_default().push(Probe::presence(&reference).to_string());
            }
            let users = all.entry(reference).or_default();
            users.nodes.extend(placed(pod.shape_id()).map(|(_, node)| node));
            if !images.has_pull_secrets {
                users.evicted.extend(evicted.iter().map(|(id, node)| (*id, *node, pull.is_always)));
            }
        }
    }
    all.retain(|_, users| !users.evicted.is_empty());
    all
}

#[derive(PartialEq)]
enum Start {
    Succeeds,
    Unknown,
    MayFail,
    Fails,
}

/// What becomes of a replacement that needs a node's cached copy. With no other node, it returns to its own.
fn start_elsewhere(placement: &Placement, pod: PodId, own: usize, held: &[bool]) -> Start {
    let (facts, candidate) = (placement.facts, Candidate::of(placement, pod));
    let nodes = candidate.nodes();
    let others = || nodes.iter().filter(|node| **node != own).map(|node| &facts.nodes[*node]);
    let may_hold = |node: &&NodeView| held[node.index] || node.status.images.may_have_more();
    if !others().filter(|node| !may_hold(node)).any(|node| candidate.verdict(node).fits() == Some(true)) {
        let is_in_doubt = others().any(|node| !held[node.index] && candidate.verdict(node).fits() == Some(true));
        return if is_in_doubt { Start::Unknown } else { Start::Succeeds };
    }
    let may_start = others().filter(may_hold).any(|node| candidate.verdict(node).fits() != Some(false));
    if may_start { Start::MayFail } else { Start::Fails }
}

/// Adds the pods that are lost, and the outage of each workload that can lose them all. A budget ends the drains before that.
pub(crate) fn add_effects(facts: &Facts, round: &Round, missing: &[MissingImage], effects: &mut Vec<Effect>) {
    let name = |id: PodId| (facts.pods[id].workload_key(), facts.pods[id].workload().0);
    let mut by_workload: BTreeMap<(Key, &str), BTreeMap<PodId, &MissingImage>> = BTreeMap::new();
    for own in missing {
        let known = by_workload.entry(name(own.pod)).or_default().entry(own.pod).or_insert(own);
        if own.is_certain {
            *known = own;
        }
    }
    if by_workload.is_empty() {
        return;
    }
    let affected: BTreeSet<PodId> = missing.iter().map(|own| own.pod).collect();
    let mut ready: BTreeMap<(Key, &str), (usize, usize)> = BTreeMap::new();
    for sample in facts.pods.samples().filter(|pod| pod.is_live() && pod.is_ready() && pod.owner.is_some()) {
        let replicas = facts.pods.replicas(sample.shape_id());
        let (all, at_risk) = ready.entry(name(replicas[0])).or_default();
        *all += replicas.len();
        *at_risk += replicas.iter().filter(|id| affected.contains(id)).count();
    }
    let turns: HashMap<usize, usize> = round.turns.iter().enumerate().map(|(at, turn)| (turn.node, at)).collect();
    for (workload, pods) in by_workload {
        let lost = pods.values().filter(|own| own.is_certain);
        effects.extend(lost.map(|own| Effect {
            node: own.node,
            pod: own.pod,
            replicas: 1,
            impact: Impact::ImageGone,
            seconds_to_start: None,
        }));
        let Some(last) = pods.values().max_by_key(|own| turns.get(&own.node)) else { continue };
        let (replicas, at_risk) = ready.get(&workload).copied().unwrap_or_default();
        let is_guarded = !round.options.disable_eviction && !facts.budgets_over(&facts.pods[last.pod]).is_empty();
        if replicas == 0 || at_risk < replicas || is_guarded {
            continue;
        }
        let impact = if pods.values().all(|own| own.is_certain) { Impact::Down } else { Impact::MayBeDown };
        let outage = Effect { node: last.node, pod: last.pod, replicas, impact, seconds_to_start: None };
        match effects.iter_mut().find(|effect| !effect.impact.is_loss() && name(effect.pod) == workload) {
            Some(effect) if effect.impact < impact => *effect = outage,
            Some(_) => {}
            None => effects.push(outage),
        }
    }
}
