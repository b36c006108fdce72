//! `planwatch check` and `planwatch preview`, which are two views of one report.

use std::process::ExitCode;

use planwatch_engine::{Basis, Key, Kind, NotChecked, Options, PlanVerdict, Report, changes, evaluate_with};
use planwatch_source::Cluster;
use planwatch_source::files::{Assembled, Input};
use planwatch_source::list::Extent;

use crate::args::{CheckArgs, ClusterArgs, Format};
use crate::input::Inputs;
use crate::names::Wanted;
use crate::render::View;
use crate::{Error, clusters, console, render};

pub async fn check(
    cluster: &ClusterArgs,
    args: &CheckArgs,
    view: View,
    affecting: Option<&str>,
) -> Result<ExitCode, Error> {
    if view == View::Findings && args.output == Format::Html {
        return Err(Error::Input("check has no HTML form: use `planwatch preview -o html`".into()));
    }
    let (namespace, files) = (cluster.namespace.as_deref(), planwatch_source::files::read(&args.input.files)?);
    if !args.input.files.is_empty() && !files.has_plan() {
        return Err(Error::Input(
            "the input holds no Plan (apiVersion upgrade.cattle.io/v1), so nothing was checked".into(),
        ));
    }
    let preview = view == View::Steps;
    let options = Options { ignore: args.ignore.clone(), preview, next_version: preview, ..Options::default() };
    let code = |report: &Report| u8::from(report.all_findings().any(|found| args.fail_on.is_met_by(found.severity)));
    let warn_of_idle_ignores = |plans: &[Key]| {
        let faults = args.ignore.iter().filter_map(|ignore| ignore.fault(plans));
        faults.for_each(|fault| console::say(&format!("warning: {fault}")));
    };

    let Some(contexts) = clusters::several(cluster, args)? else {
        let live = if args.input.offline { None } else { Some(cluster.connection().open().await?) };
        let (report, plans) = judge(files, live.as_ref(), namespace, affecting, args, &options).await?;
        warn_of_idle_ignores(&plans);
        render::print(&report, view, args.output)?;
        return Ok(code(&report).into());
    };
    let ask = async |live: Cluster| judge(files.clone(), Some(&live), namespace, affecting, args, &options).await;
    let (mut answers, mut plans) = (Vec::new(), Vec::new());
    for (context, outcome) in clusters::ask_each(&cluster.connection(), contexts, ask).await {
        let (report, error) = match outcome {
            Ok((report, own)) => {
                plans.extend(own);
                (report, None)
            }
            Err(Error::Cluster(error)) if matches!(args.output, Format::Markdown | Format::Html | Format::Github) => {
                (Report::default(), Some(error.without_address()))
            }
            Err(error) => (Report::default(), Some(error.to_string())),
        };
        answers.push(render::clusters::Answer { context, error, report });
    }
    // A cluster that did not answer may have the Plan.
    if answers.iter().all(|answer| answer.error.is_none()) {
        warn_of_idle_ignores(&plans);
    }
    render::clusters::print(&answers, view, args.output)?;
    let codes = answers.iter().map(|answer| if answer.error.is_some() { 2 } else { code(&answer.report) });
    Ok(codes.max().unwrap_or_default().into())
}

/// One cluster's report, and all its Plans, those that the report leaves out included.
async fn judge(
    files: Input,
    live: Option<&Cluster>,
    namespace: Option<&str>,
    affecting: Option<&str>,
    args: &CheckArgs,
    options: &Options,
) -> Result<(Report, Vec<Key>), Error> {
    let mut inputs = Inputs::read(files, live, namespace, Extent::Upgrades).await?;
    inputs.probe(&args.probe);
    if let Some(namespace) = namespace {
        pass_over_others(&mut inputs.assembled, namespace, !args.input.files.is_empty())?;
    }
    let evaluate = |Assembled { snapshot, before, .. }: &Assembled, basis: Basis| {
        let mut report = evaluate_with(basis, options);
        if let Some(before) = before.as_ref().map(|objects| evaluate_with(Basis { objects, ..basis }, options)) {
            report.changes = Some(changes(&before, &report, snapshot));
            report.needs.extend(before.needs);
        }
        (report.needs.clone(), report)
    };
    let mut report = inputs.judge(evaluate).await?;
    let (wanted, plans): (_, Vec<Key>) =
        (Wanted { namespace, names: &args.plans }, report.plans.iter().map(PlanVerdict::key).collect());
    wanted.find_in(&plans)?;
    report.narrow(|plan| wanted.has(plan));
    if let Some(affected) = affecting {
        let snapshot = &inputs.assembled.snapshot;
        if snapshot.is_complete(Kind::Namespace) && !snapshot.namespaces.contains_key(&Key::new("", affected)) {
            console::say(&format!("warning: --affecting names namespace {affected}, which was not found"));
        }
        report.keep_affecting(affected);
    }
    if !args.logs.are_shown() {
        report.hide_logs();
    }
    inputs.finish(&mut report);
    Ok((report, plans))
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
    let entry = |plan: Key| NotChecked::in_files(why.clone(), Some(&plan));
    origins.skipped.extend(hidden.into_iter().map(entry));
    Ok(())
}
