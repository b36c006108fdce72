//! `planwatch check` and `planwatch preview`, which are two views of one report.

use std::process::ExitCode;

use planwatch_engine::{Key, Kind, NotChecked, Options, PlanVerdict, Snapshot, changes, evaluate_with};
use planwatch_source::files::Assembled;
use planwatch_source::list::Extent;

use crate::args::{CheckArgs, ClusterArgs, Format};
use crate::input::Inputs;
use crate::names::Wanted;
use crate::{Error, console, render};

#[derive(Clone, Copy, PartialEq)]
pub enum View {
    Findings,
    Steps,
}

pub async fn check(cluster: &ClusterArgs, args: &CheckArgs, view: View) -> Result<ExitCode, Error> {
    let (namespace, files) = (cluster.namespace.as_deref(), planwatch_source::files::read(&args.input.files)?);
    if !args.input.files.is_empty() && !files.has_plan() {
        return Err(Error::Input(
            "the input holds no Plan (apiVersion upgrade.cattle.io/v1), so nothing was checked".into(),
        ));
    }
    let live = if args.input.offline { None } else { Some(cluster.connection().open().await?) };
    let mut inputs = Inputs::read(files, live.as_ref(), namespace, Extent::Upgrades).await?;
    inputs.probe(&args.probe);
    if let Some(namespace) = namespace {
        pass_over_others(&mut inputs.assembled, namespace, !args.input.files.is_empty())?;
    }

    let options = Options { ignore: args.ignore.clone(), preview: view == View::Steps, ..Options::default() };
    let judge = |Assembled { snapshot, before, .. }: &Assembled, gathered: &Snapshot, now| {
        let mut report = evaluate_with(snapshot, gathered, &options, now);
        if let Some(before) = before.as_ref().map(|before| evaluate_with(before, gathered, &options, now)) {
            report.changes = Some(changes(&before, &report, snapshot));
            report.needs.extend(before.needs);
        }
        (report.needs.clone(), report)
    };
    let mut report = inputs.judge(judge).await?;
    let wanted = Wanted { namespace, names: &args.plans };
    wanted.find_in(&report.plans.iter().map(PlanVerdict::key).collect::<Vec<_>>())?;
    report.narrow(|plan| wanted.has(plan));
    let Assembled { taken_at, origins, .. } = &mut inputs.assembled;
    origins.locate(&mut report);
    report.not_checked.append(&mut origins.skipped);
    report.not_checked.sort();
    if let Some(taken_at) = taken_at {
        console::say(&format!("Judging the cluster as it was at {taken_at:.0}."));
    }
    match args.output {
        Format::Json => console::print(&render::json(&report)?, false)?,
        Format::Yaml => console::print(&render::yaml(&report)?, false)?,
        Format::Github => console::print(&render::github::annotations(&report), false)?,
        format if view == View::Steps => {
            console::print(&render::preview::report(&report, format == Format::Wide), true)?;
        }
        format => console::print(&render::table::report(&report, format == Format::Wide), true)?,
    }
    Ok(ExitCode::from(u8::from(report.all_findings().any(|finding| args.fail_on.is_met_by(finding.severity)))))
}

/// Says which of the files' Plans `-n` hides, and refuses a namespace that hides them all or does not exist.
fn pass_over_others(
    Assembled { snapshot, origins, .. }: &mut Assembled,
    namespace: &str,
    has_files: bool,
) -> Result<(), Error> {
    if !has_files
        && snapshot.is_complete(Kind::Namespace)
        && !snapshot.namespaces.contains_key(&Key::new("", namespace))
    {
        return Err(Error::Input(format!("the cluster has no namespace {namespace}")));
    }
    let written = snapshot.keys(Kind::Plan).into_iter().filter(|plan| origins.has(plan));
    let (shown, hidden): (Vec<Key>, Vec<Key>) = written.partition(|plan| plan.namespace == namespace);
    if shown.is_empty() && !hidden.is_empty() {
        return Err(Error::Input(format!("the input holds no Plan in namespace {namespace}, so nothing was checked")));
    }
    let why = format!("the Plan is not in namespace {namespace}");
    let entry = |plan: Key| NotChecked { check: "Files".into(), why: why.clone(), plan: Some(plan.to_string()) };
    origins.skipped.extend(hidden.into_iter().map(entry));
    Ok(())
}
