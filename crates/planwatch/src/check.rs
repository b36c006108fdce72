//! `planwatch check`.

use std::process::ExitCode;

use jiff::Timestamp;
use planwatch_engine::{Kind, NotChecked, Options, Snapshot, changes, evaluate};
use planwatch_source::files::Assembled;
use planwatch_source::list::Extent;

use crate::args::{CheckArgs, ClusterArgs, Format};
use crate::{Error, console, input, render};

pub async fn check(cluster: &ClusterArgs, args: &CheckArgs) -> Result<ExitCode, Error> {
    let (namespace, files) = (cluster.namespace.as_deref(), planwatch_source::files::read(&args.input.files)?);
    if !args.input.files.is_empty() && !files.has_plan() {
        return Err(Error::Input(
            "the input holds no Plan (apiVersion upgrade.cattle.io/v1), so nothing was checked".into(),
        ));
    }
    let live = if args.input.offline { None } else { Some(cluster.connection().open().await?) };
    let Assembled { mut snapshot, mut before, taken_at, mut origins } =
        input::assemble(files, live.as_ref(), namespace, Extent::Upgrades).await?;
    if let Some(namespace) = namespace {
        if args.input.files.is_empty() && snapshot.is_complete(Kind::Namespace) && snapshot.namespaces.is_empty() {
            return Err(Error::Input(format!("the cluster has no namespace {namespace}")));
        }
        let others = confine(&mut snapshot, namespace).into_iter().filter(|plan| origins.has(plan));
        let why = format!("the Plan is not in namespace {namespace}");
        let others: Vec<_> = others
            .map(|plan| NotChecked { check: "Files".into(), why: why.clone(), plan: Some(plan.to_string()) })
            .collect();
        if !others.is_empty() && !snapshot.keys(Kind::Plan).iter().any(|plan| origins.has(plan)) {
            return Err(Error::Input(format!(
                "the input holds no Plan in namespace {namespace}, so nothing was checked"
            )));
        }
        origins.skipped.extend(others);
        if let Some(before) = &mut before {
            confine(before, namespace);
        }
    }

    let (options, now) =
        (Options { ignore: args.ignore.clone(), watching: false }, taken_at.unwrap_or_else(Timestamp::now));
    let mut report = evaluate(&snapshot, &options, now);
    report.changes = before.map(|before| changes(&evaluate(&before, &options, now), &report, &snapshot));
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
        format => console::print(&render::table::report(&report, format == Format::Wide), true)?,
    }
    Ok(ExitCode::from(u8::from(report.all_findings().any(|finding| args.fail_on.is_met_by(finding.severity)))))
}

/// Removes the Plans of other namespaces, and says which they were.
fn confine(snapshot: &mut Snapshot, namespace: &str) -> Vec<planwatch_engine::Key> {
    snapshot.namespace.get_or_insert_with(|| namespace.into());
    let others = snapshot.keys(Kind::Plan).into_iter().filter(|plan| plan.namespace != namespace);
    others.filter(|plan| snapshot.remove(Kind::Plan, plan)).collect()
}
