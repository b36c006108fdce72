//! The rehearsal against the real `kubectl drain`, scheduler and disruption controller, on generated clusters.

mod judge;
mod layout;
mod repair;
mod site;

use std::{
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
    repair::{Repair, repair},
    site::Site,
};
use crate::support::seed;

/// A drain mostly waits, since kubectl asks again only every five seconds.
const SIDE_BY_SIDE: u64 = 14;

/// What planwatch said of one cluster's nodes, and what became of them.
#[derive(Debug)]
struct Trial {
    check: Forecast,
    can_drain: Forecast,
    /// In the Plan's order.
    stalled: Vec<String>,
    repair: Option<Repair>,
}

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
fn a_proven_stall_always_happens_nearly_every_stall_was_reported_and_the_first_fix_works() -> Result<()> {
    let (seed, clusters) = (seed()?, env::var("DRAINS").map_or(Ok(8), |count| count.parse::<u64>())?);
    // No kubelet would mount the token, and no controller would take the finalizers off the volumes.
    let plugins = "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection";
    let flags = vec![plugins.into(), "--enable-priority-and-fairness=false".into()];
    let cluster = Cluster::start_with(Options { api_server_flags: flags, ..Options::default() })?;
    install_crd(&cluster, ConditionList::Map)?;

    let (next, judge) = (AtomicU64::new(0), Judge::new(&cluster));
    let work = || -> Result<Vec<Trial>> {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let trial = |index: u64| {
            let layout = Layout::draw(&mut Rng::with_seed(seed << 32 | index), format!("s{seed}c{index}"));
            try_out(&cluster, &layout, &judge).inspect_err(|error| println!("{}: {error:#}", layout.name))
        };
        indexes.take_while(|index| *index < clusters).map(trial).collect()
    };
    let trials = thread::scope(|scope| {
        let workers: Vec<_> = (0..SIDE_BY_SIDE).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().ok().context("a trial panicked")?).collect::<Result<Vec<_>>>()
    })?;

    let trials: Vec<Trial> = trials.into_iter().flatten().collect();
    let (scores, repairs) = (Score::of_both(&trials), || trials.iter().filter_map(|trial| trial.repair.as_ref()));
    let faults: Vec<&String> = repairs().flat_map(|repair| &repair.faults).collect();
    println!("{clusters} clusters\ncheck: {:?}\ncan-drain: {:?}", scores[0], scores[1]);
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
    Ok(())
}

fn try_out(cluster: &Cluster, layout: &Layout, judge: &Judge) -> Result<Trial> {
    let mut site = Site::build(cluster, layout)?;
    site.settle()?;
    let mut before = site.objects()?;
    let (plan, findings) = judge.with_plan(&layout.plan, None, || judge.blockers(&["check"]))?;
    let mut nodes = cluster.api.select(NODE, &format!("{OWNER}={},upgrade=true", layout.name))?;
    nodes.sort_by_cached_key(|node| rank(&plan, node));
    let (check, can_drain) = (Forecast::of(&findings), Forecast::of(&judge.can_drain(&nodes)?));
    before.push(plan);

    let (mut stalled, mut waits, mut repaired) = (Vec::new(), Vec::new(), None);
    for (turn, node) in nodes.iter().enumerate() {
        let held = site.drain(node, &[])?;
        waits.push(format!("{} waits for {held:?}", node.name()));
        stalled.extend((!held.is_empty()).then(|| node.name().to_owned()));
        // Past the first stall, only proofs are left to be tried. The last of the stalls is then repaired.
        let is_proven = |later: &Value| check.proven.contains(later.name()) || can_drain.proven.contains(later.name());
        if !held.is_empty() && !nodes[turn + 1..].iter().any(is_proven) {
            repaired = Some(repair(&mut site, judge, layout, nodes[turn..].to_vec(), held)?);
            break;
        }
        site.finish(node, &held)?;
    }
    site.remove()?;

    let trial = Trial { check, can_drain, stalled, repair: repaired };
    println!("{}: {trial:?}", layout.name);
    let is_wrong = |score: &Score| score.false_proofs + score.false_warnings > 0 || score.reported < score.stalls;
    if Score::of_both(std::slice::from_ref(&trial)).iter().any(is_wrong) {
        println!("{}: {}", save(&layout.name, &before)?, waits.join(", "));
    }
    Ok(trial)
}

/// Writes objects for `check --offline -f`, and gives the file's path.
fn save(name: &str, objects: &[Value]) -> Result<String> {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.json"));
    fs::write(&file, objects.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"))?;
    Ok(file.display().to_string())
}
