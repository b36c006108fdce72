//! Gets a stalled rollout to its end by pasting the first fix for each stall, as an operator would.

use std::collections::BTreeSet;

use anyhow::Result;
use planwatch_e2e::{json::Json, suc::rank};
use serde_json::Value;

use super::{judge::Judge, layout::Layout, save, site::Site};

#[derive(Debug, Default)]
pub struct Repair {
    pub commands: Vec<String>,
    pub stated_outages: usize,
    /// Fixes that were missing or did not work, and outages that nothing had stated.
    pub faults: Vec<String>,
}

/// The drain of the first of `nodes` waits for `held`. The others are still to be drained.
pub fn repair(
    site: &mut Site,
    judge: &Judge,
    layout: &Layout,
    mut nodes: Vec<Value>,
    mut held: Vec<String>,
) -> Result<Repair> {
    let (mut repair, mut plan, mut stated) = (Repair::default(), layout.plan.clone(), BTreeSet::new());
    site.take_outages();
    while !held.is_empty() {
        let (mut objects, node) = (site.objects()?, nodes[0].name().to_owned());
        let (patched, command) =
            judge.with_plan(&plan, Some(&node), || paste_first_fix(judge, layout, &node, &mut stated))?;
        let mut faults = Vec::new();
        nodes[1..].sort_by_cached_key(|node| rank(&patched, node));
        let mut judged = patched.clone();
        judged["spec"] = std::mem::replace(&mut plan["spec"], patched["spec"].clone());
        objects.push(judged);

        if let Some(command) = command {
            site.settle()?;
            let before = std::mem::replace(&mut held, drain_until_stall(site, &plan, &mut nodes)?);
            if nodes.first().is_some_and(|next| next.name() == node) && before.iter().all(|pod| held.contains(pod)) {
                faults.push(format!("{node} still waits for {held:?} after {command}"));
            }
            let (known, unknown): (Vec<_>, Vec<_>) =
                site.take_outages().into_iter().partition(|down| stated.contains(down));
            repair.stated_outages += known.len();
            faults.extend(unknown.iter().map(|workload| format!("{workload} went down unannounced after {command}")));
            repair.commands.push(command);
        } else {
            faults.push(format!("{node} waits for {held:?}, and no fix has a command"));
        }
        if !faults.is_empty() {
            let file = save(&format!("{}-fix", layout.name), &objects)?;
            repair.faults.extend(faults.iter().map(|fault| format!("{file}: {fault}")));
            break;
        }
    }
    Ok(repair)
}

/// Gives the command. Adds to `stated` the workloads that its caution names, or that the preview shows as down or perhaps down.
fn paste_first_fix(
    judge: &Judge,
    layout: &Layout,
    node: &str,
    stated: &mut BTreeSet<String>,
) -> Result<Option<String>> {
    let steps = judge.steps()?;
    let down = steps.iter().flat_map(|step| step["down"].items().iter().chain(step["mayBeDown"].items()));
    stated.extend(down.map(|outage| outage["workload"].text().to_owned()));

    let findings = judge.blockers(&["check"])?;
    let own = findings.iter().filter(|finding| finding["nodes"].items().iter().any(|named| named == node));
    let Some(fix) = own.flat_map(|finding| finding["fixes"].items()).find(|fix| fix["command"].is_string()) else {
        return Ok(None);
    };
    let words = fix["caution"].text().split([' ', ',', '.']);
    stated.extend(words.filter(|word| word.starts_with(&layout.name)).map(String::from));
    judge.cluster.shell(fix["command"].text())?;
    Ok(Some(fix["command"].text().into()))
}

/// Takes each node that is drained off `nodes`, and gives the pods for which the next one waits.
fn drain_until_stall(site: &mut Site, plan: &Value, nodes: &mut Vec<Value>) -> Result<Vec<String>> {
    let bypass = format!("--disable-eviction={}", plan["spec"]["drain"]["disableEviction"] == true);
    while let Some(node) = nodes.first() {
        let held = site.drain(node, &[&bypass])?;
        if !held.is_empty() {
            return Ok(held);
        }
        site.finish(&nodes.remove(0), &[])?;
    }
    Ok(Vec::new())
}
