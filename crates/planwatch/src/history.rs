//! `planwatch history`.

use std::collections::BTreeSet;
use std::process::ExitCode;

use jiff::Timestamp;
use planwatch_controller::records;
use planwatch_engine::{Key, Kind, text};
use planwatch_source::{Cluster, Query, list};

use crate::args::{ClusterArgs, HistoryArgs};
use crate::input::with_progress;
use crate::names::Wanted;
use crate::timeline::{History, PlanHistory};
use crate::{Error, render};

const NO_CRD: &str = "the cluster has no PlanReport CRD (planreports.planwatch.dev), so nothing was recorded: \
                      the history is kept by planwatch's controller, from the time that it is installed";

pub async fn history(cluster: &ClusterArgs, args: &HistoryArgs) -> Result<ExitCode, Error> {
    let wanted = Wanted { namespace: cluster.namespace.as_deref(), names: &args.plans };
    let live = cluster.connection().open().await?;
    let mut history = with_progress(&live, read(&live, wanted)).await?;
    if !args.logs.are_shown() {
        history.hide_logs();
    }
    render::print_history(&history, args.output)?;
    Ok(ExitCode::SUCCESS)
}

async fn read(cluster: &Cluster, wanted: Wanted<'_>) -> Result<History, Error> {
    let mut records = match records(cluster, wanted.namespace).await {
        Err(error) if error.code() == Some(404) => return Err(Error::Input(NO_CRD.into())),
        records => records?,
    };
    let plans = match list::list(cluster, &Query::all(Kind::Plan, wanted.namespace)).await {
        Err(error) if error.code() == Some(404) && records.is_empty() => {
            return Err(planwatch_source::Error::NoPlanCrd.into());
        }
        Err(error) if error.code() == Some(404) => Vec::new(),
        plans => plans?,
    };
    let existing: BTreeSet<Key> =
        plans.into_iter().map(|plan| plan.map_or_else(|(key, _)| key, |plan| plan.metadata().key())).collect();
    let known = Vec::from_iter(existing.iter().chain(records.keys()).cloned().collect::<BTreeSet<Key>>());
    wanted.find_in(&known)?;

    records.retain(|plan, _| wanted.has(plan));
    let missing = known.iter().filter(|plan| wanted.has(plan) && !records.contains_key(plan));
    let not_recorded: Vec<String> = missing.map(Key::to_string).collect();
    if records.is_empty() {
        let place = wanted.namespace.map(|name| format!(" in namespace {name}")).unwrap_or_default();
        return Err(Error::Input(match &not_recorded[..] {
            [] => format!("there is no Plan{place}, and no PlanReport of a deleted one"),
            plans => {
                format!("there is no PlanReport for {}: is planwatch's controller running?", text::some(plans, 10))
            }
        }));
    }
    let now = Timestamp::now();
    let plans = records.into_iter().map(|(plan, record)| {
        let deleted = !existing.contains(&plan);
        PlanHistory::new(plan, record, deleted, now)
    });
    Ok(History { plans: plans.collect(), not_recorded })
}
