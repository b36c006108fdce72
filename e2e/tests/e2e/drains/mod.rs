//! The rehearsal against the real `kubectl drain`, scheduler and disruption controller, on generated clusters.

mod judge;
mod layout;
mod outages;
mod repair;
mod site;

use std::{
    collections::BTreeSet,
    env, fs,
    path::Path,
    sync::atomic::{AtomicU64, Ordering},
    thread,
};

use anyhow::{Context, Result};
use fastrand::Rng;
use planwatch_e2e::{
    Cluster, Options,
    api::NODE,
    json::Json,
    suc::{ConditionList, install_crd, rank},
};
use serde_json::Value;

use self::{
    judge::{Forecast, Judge},
    layout::{Layout, OWNER},
    outages::Outages,
    repair::{Repair, repair},
    site::Site,
};
use crate::support::seed;

/// A drain mostly waits, since kubectl asks again only every five seconds.
const SIDE_BY_SIDE: u64 = 14;
/// The share of `mayBeDown`, in percent, that may fail to happen.
const MOST_IN_VAIN: usize = 70;

/// What planwatch said of one cluster's nodes, and what became of them.
#[derive(Debug)]
struct Trial {
    check: Forecast,
    can_drain: Forecast,
    /// In the Plan's order.
    stalled: Vec<String>,
    repair: Option<Repair>,
}

/// A cluster that is drawn for its outages has no trial of its stalls.
type Outcome = (Outages, Option<Trial>);

/// How the forecasts of one command fared.
#[derive(Debug, Default)]
struct Score {
    stalls: usize,
    /// A finding named the node on which the rollout stopped.
    reported: usize,
    reported_as_error: usize,
    proofs: usize,
    false_proofs: usize,
    /// Clusters that were warned of, and in which nothing stalled.
    false_warnings: usize,
}

impl Score {
    fn of(trials: &[Trial], command: fn(&Trial) -> &Forecast) -> Self {
        let mut score = Self::default();
        for trial in trials {
            let (Forecast { proven, warned }, first) = (command(trial), trial.stalled.first());
            score.stalls += usize::from(first.is_some());
            score.reported += usize::from(first.is_some_and(|node| proven.contains(node) || warned.contains(node)));
            score.reported_as_error += usize::from(first.is_some_and(|node| proven.contains(node)));
            score.proofs += proven.len();
            score.false_proofs += proven.iter().filter(|node| !trial.stalled.contains(node)).count();
            score.false_warnings += usize::from(first.is_none() && !warned.is_empty());
        }
        score
    }

    fn of_both(trials: &[Trial]) -> [Self; 2] {
        [Self::of(trials, |trial| &trial.check), Self::of(trials, |trial| &trial.can_drain)]
    }
}

#[test]
fn stalls_and_outages_happen_as_foreseen_and_the_first_fix_works() -> Result<()> {
    let (seed, clusters) = (seed()?, env::var("DRAINS").map_or(Ok(12), |count| count.parse::<u64>())?);
    // No kubelet would mount the token, and no controller would take the finalizers off the volumes.
    let plugins = "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection";
    let flags = vec![plugins.into(), "--enable-priority-and-fairness=false".into()];
    let cluster = Cluster::start_with(Options { api_server_flags: flags, ..Options::default() })?;
    install_crd(&cluster, ConditionList::Map)?;

    let (next, judge) = (AtomicU64::new(0), Judge::new(&cluster));
    let work = || -> Result<Vec<Outcome>> {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let trial = |index: u64| {
            // Half of the clusters are drawn for their stalls. The other half are drawn for their outages.
            let slots = (index % 12 >= 6).then_some([1, 2, 3][usize::try_from(index % 3)?]);
            let mut layout =
                Layout::draw(&mut Rng::with_seed(seed << 32 | index), format!("s{seed}c{index}"), slots.is_some());
            layout.plan["spec"]["concurrency"] = slots.unwrap_or(1).into();
            try_out(&cluster, &layout, &judge, slots).inspect_err(|error| println!("{}: {error:#}", layout.name))
        };
        indexes.take_while(|index| *index < clusters).map(trial).collect()
    };
    let trials = thread::scope(|scope| {
        let workers: Vec<_> = (0..SIDE_BY_SIDE).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().ok().context("a trial panicked")?).collect::<Result<Vec<_>>>()
    })?;

    let outages: Outages = trials.iter().flatten().map(|(outages, _)| *outages).sum();
    let trials: Vec<Trial> = trials.into_iter().flatten().filter_map(|(_, trial)| trial).collect();
    let (scores, repairs) = (Score::of_both(&trials), || trials.iter().filter_map(|trial| trial.repair.as_ref()));
    let faults: Vec<&String> = repairs().flat_map(|repair| &repair.faults).collect();
    println!("{clusters} clusters\n{outages:?}\ncheck: {:?}\ncan-drain: {:?}", scores[0], scores[1]);
    println!(
        "{} clusters took {} fixes, with {} stated outages and {} faults",
        repairs().count(),
        repairs().map(|repair| repair.commands.len()).sum::<usize>(),
        repairs().map(|repair| repair.stated_outages).sum::<usize>(),
        faults.len(),
    );
    // Rounded up in a small run, where the scheduler's luck can cost one cluster.
    let percent = |share: usize, of: usize| if clusters < 100 { (share * of).div_ceil(100) } else { share * of / 100 };
    for score in scores {
        assert!(score.proofs > 0 && score.stalls < trials.len(), "seed {seed} tries only one outcome");
        assert_eq!(score.false_proofs, 0);
        assert!(score.stalls - score.reported <= percent(5, score.stalls), "{score:?}");
        assert!(score.false_warnings <= percent(3, trials.len()), "{score:?}");
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(outages.happened > 0, "seed {seed} has no outage");
    assert_eq!(outages.down_in_vain, 0);
    assert!(outages.happened - outages.foreseen <= percent(5, outages.happened), "{outages:?}");
    // A handful of workloads says nothing about a share.
    assert!(outages.may_be_down_in_vain <= percent(MOST_IN_VAIN, outages.may_be_down).max(10), "{outages:?}");
    Ok(())
}

/// With `slots`, that many nodes are drained at once.
fn try_out(cluster: &Cluster, layout: &Layout, judge: &Judge, slots: Option<usize>) -> Result<Outcome> {
    let mut site = Site::build(cluster, layout)?;
    site.settle()?;
    site.take_outages();
    let (mut before, serving) = (site.objects()?, site.serving());
    let ask = || Ok((judge.steps()?, slots.is_none().then(|| judge.blockers(&["check"])).transpose()?));
    let (plan, (steps, findings)) = judge.with_plan(&layout.plan, None, ask)?;
    let mut nodes = cluster.api.select(NODE, &format!("{OWNER}={},upgrade=true", layout.name))?;
    nodes.sort_by_cached_key(|node| rank(&plan, node));
    before.push(plan);

    let (trial, drained, happened) = match findings {
        Some(findings) => in_turn(&mut site, layout, judge, &nodes, Forecast::of(&findings))?,
        None => (None, site.drain_side_by_side(&nodes, slots.unwrap_or(1))?, site.take_outages()),
    };
    site.remove()?;

    let outages = Outages::of(&steps, &drained, &(&happened & &serving));
    println!("{}: slots {slots:?}, drained {drained:?}, down {happened:?}, {outages:?}, {trial:?}", layout.name);
    let is_wrong = |score: &Score| score.false_proofs + score.false_warnings > 0 || score.reported < score.stalls;
    if outages.is_wrong() || Score::of_both(trial.as_slice()).iter().any(is_wrong) {
        println!("planwatch was wrong about {}", save(&layout.name, &before)?);
    }
    Ok((outages, trial))
}

/// Drains the nodes one at a time. Also gives those that were drained, and the workloads that went down, until the first
/// stall.
fn in_turn(
    site: &mut Site,
    layout: &Layout,
    judge: &Judge,
    nodes: &[Value],
    check: Forecast,
) -> Result<(Option<Trial>, Vec<String>, BTreeSet<String>)> {
    let can_drain = Forecast::of(&judge.can_drain(nodes)?);
    let (mut stalled, mut repaired, mut drained, mut happened) = (Vec::new(), None, Vec::new(), BTreeSet::new());
    for (turn, node) in nodes.iter().enumerate() {
        let held = site.drain(node, &[])?;
        if stalled.is_empty() {
            happened.append(&mut site.take_outages());
            drained.extend(held.is_empty().then(|| node.name().to_owned()));
        }
        stalled.extend((!held.is_empty()).then(|| node.name().to_owned()));
        // Past the first stall, only proofs are left to be tried. The last of the stalls is then repaired.
        let is_proven = |later: &Value| check.proven.contains(later.name()) || can_drain.proven.contains(later.name());
        if !held.is_empty() && !nodes[turn + 1..].iter().any(is_proven) {
            repaired = Some(repair(site, judge, layout, nodes[turn..].to_vec(), held)?);
            break;
        }
        site.finish(node, &held)?;
    }
    Ok((Some(Trial { check, can_drain, stalled, repair: repaired }), drained, happened))
}

/// Writes objects for `check --offline -f`, and gives the file's path.
fn save(name: &str, objects: &[Value]) -> Result<String> {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.json"));
    fs::write(&file, objects.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"))?;
    Ok(file.display().to_string())
}
