//! The rehearsal against the real `kubectl drain`, scheduler and disruption controller, on generated clusters.

mod layout;
mod site;

use std::{
    collections::BTreeSet,
    env, fs,
    path::Path,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    thread,
};

use anyhow::{Context, Result};
use fastrand::Rng;
use planwatch_e2e::{
    Cluster, Options,
    api::{NODE, PLAN},
    json::Json,
    suc::{ConditionList, install_crd, rank},
};
use serde_json::{Value, json};

use self::{
    layout::{Layout, OWNER},
    site::Site,
};
use crate::support::{report, seed};

/// A drain mostly waits, since kubectl asks again only every five seconds.
const SIDE_BY_SIDE: u64 = 14;

/// What planwatch said of one cluster's nodes, and what became of them.
#[derive(Debug, Default)]
struct Trial {
    proven: BTreeSet<String>,
    warned: BTreeSet<String>,
    /// In the Plan's order.
    stalled: Vec<String>,
}

impl Trial {
    fn false_proofs(&self) -> usize {
        self.proven.iter().filter(|node| !self.stalled.contains(node)).count()
    }

    /// Whether a finding named the node on which the rollout stopped, if it did.
    fn is_reported(&self) -> Option<bool> {
        self.stalled.first().map(|node| self.proven.contains(node) || self.warned.contains(node))
    }
}

#[test]
fn a_proven_stall_always_happens_and_nearly_every_stall_was_reported() -> Result<()> {
    let (seed, clusters) = (seed()?, env::var("DRAINS").map_or(Ok(8), |count| count.parse::<u64>())?);
    // No kubelet would mount the token, and no controller would take the finalizers off the volumes.
    let plugins = "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection";
    let flags = vec![plugins.into(), "--enable-priority-and-fairness=false".into()];
    let cluster = Cluster::start_with(Options { api_server_flags: flags, ..Options::default() })?;
    install_crd(&cluster, ConditionList::Map)?;

    let (next, one_plan) = (AtomicU64::new(0), Mutex::new(()));
    let work = || -> Result<Vec<Trial>> {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let trial = |index: u64| {
            let layout = Layout::draw(&mut Rng::with_seed(seed << 32 | index), format!("s{seed}c{index}"));
            try_out(&cluster, &layout, &one_plan).inspect_err(|error| println!("{}: {error:#}", layout.name))
        };
        indexes.take_while(|index| *index < clusters).map(trial).collect()
    };
    let trials = thread::scope(|scope| {
        let workers: Vec<_> = (0..SIDE_BY_SIDE).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().ok().context("a trial panicked")?).collect::<Result<Vec<_>>>()
    })?;

    let sum = |each: fn(&Trial) -> usize| trials.iter().flatten().map(each).sum::<usize>();
    let stalls = sum(|trial| trial.is_reported().is_some().into());
    let reported = sum(|trial| (trial.is_reported() == Some(true)).into());
    let (proven, false_proofs) = (sum(|trial| trial.proven.len()), sum(Trial::false_proofs));
    println!(
        "{clusters} clusters, {stalls} stalled, {reported} of those reported, {} as an error; {proven} drains proven to \
         stall, {false_proofs} of those did not; {} clusters warned of where nothing stalled",
        sum(|trial| trial.stalled.first().is_some_and(|node| trial.proven.contains(node)).into()),
        sum(|trial| (trial.stalled.is_empty() && !trial.warned.is_empty()).into()),
    );
    assert!(proven > 0 && stalls < sum(|_| 1), "seed {seed} tries only one outcome");
    assert_eq!(false_proofs, 0);
    // Rounded up, since the scheduler's luck can cost a small run one stall.
    assert!(stalls - reported <= if clusters < 100 { stalls.div_ceil(20) } else { stalls / 20 });
    Ok(())
}

fn try_out(cluster: &Cluster, layout: &Layout, one_plan: &Mutex<()>) -> Result<Trial> {
    let mut site = Site::build(cluster, layout)?;
    site.settle()?;
    let mut before = site.objects()?;
    let (plan, findings) = {
        // Another Plan that drains could move pods meanwhile, so beside one planwatch would prove less.
        let _alone = one_plan.lock().unwrap_or_else(PoisonError::into_inner);
        judge(cluster, layout)?
    };
    let named = |severity: &str| {
        let findings = findings.iter().filter(|finding| finding["severity"] == severity);
        findings.flat_map(|finding| finding["nodes"].items()).map(|node| node.text().to_owned()).collect()
    };
    let mut trial = Trial { proven: named("error"), warned: named("warning"), stalled: Vec::new() };

    let mut nodes = cluster.api.select(NODE, &format!("{OWNER}={},upgrade=true", layout.name))?;
    nodes.sort_by_cached_key(|node| rank(&plan, node));
    let mut waits = Vec::new();
    for (turn, node) in nodes.iter().enumerate() {
        let held = site.drain(node)?;
        waits.push(format!("{} waits for {held:?}", node.name()));
        trial.stalled.extend((!held.is_empty()).then(|| node.name().to_owned()));
        // Past the first stall, only proofs are left to be tried.
        if !nodes[turn + 1..].iter().any(|later| trial.stalled.is_empty() || trial.proven.contains(later.name())) {
            break;
        }
        site.release(node, &held)?;
    }
    site.remove()?;

    println!("{}: {trial:?}", layout.name);
    if trial.false_proofs() > 0 || trial.is_reported() == Some(false) {
        before.push(plan);
        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}.json", layout.name));
        fs::write(&file, before.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"))?;
        println!("{}: {}", file.display(), waits.join(", "));
    }
    Ok(trial)
}

/// The Plan, as SUC would have resolved it, and what `check` says of its drains.
fn judge(cluster: &Cluster, layout: &Layout) -> Result<(Value, Vec<Value>)> {
    cluster.api.create(PLAN, &layout.plan)?;
    let status = json!({"latestHash": "new", "latestVersion": layout.plan["spec"]["version"].text().replace('+', "-")});
    let plan = cluster.api.patch(PLAN, &format!("{}/status", layout.name), &json!({"status": status}))?;
    let mut findings = report(cluster, &["check"])?.1["plans"][0]["findings"].items().to_vec();
    findings.retain(|finding| finding["reason"] == "DrainBlocked");
    cluster.api.delete(PLAN, &layout.name)?;
    Ok((plan, findings))
}
