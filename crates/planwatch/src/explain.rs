//! `planwatch explain`.

use std::collections::BTreeSet;
use std::process::ExitCode;

use planwatch_engine::{Answer, Basis, Coverage, Finding, Key, Kind, Need, PodInfo, Scope, explain_with, text};
use planwatch_source::Cluster;
use planwatch_source::files::Assembled;
use planwatch_source::list::Extent;

use crate::args::{ClusterArgs, ExplainArgs, ExplainFormat};
use crate::input::Inputs;
use crate::{Error, console, render};

/// The kinds that can be explained, with kubectl's short names.
const KINDS: [(Kind, &str); 7] = [
    (Kind::Plan, "plan"),
    (Kind::Job, "job"),
    (Kind::Pod, "po"),
    (Kind::DaemonSet, "ds"),
    (Kind::Deployment, "deploy"),
    (Kind::StatefulSet, "sts"),
    (Kind::Node, "no"),
];

fn target(args: &ExplainArgs) -> Result<(Kind, &str), Error> {
    let parts = args.name.as_deref().map(|name| (args.target.as_str(), name)).or_else(|| args.target.split_once('/'));
    let (word, name) =
        parts.ok_or_else(|| Error::Input("name the object as KIND/NAME, such as plan/agent-plan".into()))?;
    let bare = word.split('.').next().unwrap_or(word);
    let is_it = |(kind, short): &&(Kind, &str)| {
        [kind.name(), kind.plural(), short].iter().any(|own| own.eq_ignore_ascii_case(bare))
    };
    let known = text::list(KINDS.map(|(kind, _)| kind.name().to_lowercase()));
    Ok((
        KINDS
            .iter()
            .find(is_it)
            .ok_or_else(|| Error::Input(format!("cannot explain a {word}; the kinds are {known}")))?
            .0,
        name,
    ))
}

/// Without `-n`, the object in the context's namespace, else the only one with that name.
fn find(inputs: &Inputs, kind: Kind, name: &str, asked: Option<&str>, usual: &str) -> Result<Key, Error> {
    let layers = [&inputs.assembled.snapshot, &inputs.gathered().listed];
    let pods =
        layers.iter().flat_map(|layer| layer.other_pods.pods()).filter(|pod| kind == Kind::Pod && *pod.name == *name);
    let found = layers.iter().flat_map(|layer| layer.keys(kind)).chain(pods.map(PodInfo::key));
    let found: BTreeSet<Key> =
        found.filter(|key| key.name == name && asked.is_none_or(|own| key.namespace == own)).collect();
    let what = format!("{} {}", kind.name(), Key::new(asked.unwrap_or_default(), name));
    let refusal = match (layers[0].coverage.get(&kind), inputs.gathered().by_need.get(&list_of(kind, asked))) {
        (_, Some(Answer::Unavailable(why))) | (Some(Coverage::Unreadable(why)), _) => Some(why),
        _ => None,
    };
    match (found.iter().find(|key| key.namespace == usual || found.len() == 1), found.is_empty(), refusal) {
        (Some(key), ..) => Ok(key.clone()),
        (None, true, Some(why)) => Err(Error::Input(format!("cannot read {what}: {why}"))),
        (None, true, None) => Err(Error::Input(format!("{what} was not found"))),
        (None, false, _) => Err(Error::Input(format!("{what} could be {}; choose with -n", text::list(&found)))),
    }
}

fn list_of(kind: Kind, namespace: Option<&str>) -> Need {
    Need::List(kind, namespace.map_or(Scope::Cluster, |namespace| Scope::Namespace(namespace.into())))
}

pub async fn explain(cluster: &ClusterArgs, args: &ExplainArgs) -> Result<ExitCode, Error> {
    let (kind, name) = target(args)?;
    let (namespace, files) = (cluster.namespace.as_deref(), planwatch_source::files::read(&args.input.files)?);
    let live = if args.input.offline { None } else { Some(cluster.connection().open().await?) };
    let extent = if kind == Kind::Plan { Extent::Upgrades } else { Extent::Workloads };
    let mut inputs = Inputs::read(files, live.as_ref(), namespace, extent).await?;
    let (asked, usual) =
        (namespace.filter(|_| kind.is_namespaced()), live.as_ref().map_or("default", Cluster::default_namespace));
    if !matches!(kind, Kind::Plan | Kind::Node) {
        // Where the cluster's pods may not be listed, the namespace's own can still be explained.
        inputs.meet([list_of(kind, asked), list_of(Kind::Pod, asked)]).await?;
    }
    let key = find(&inputs, kind, name, asked, usual)?;
    let judge = |_: &Assembled, basis: Basis| {
        let explanation = explain_with(basis, kind, &key);
        (explanation.as_ref().map(|own| own.needs.clone()).unwrap_or_default(), explanation)
    };
    let Some(mut explanation) = inputs.judge(judge).await? else {
        let layers = [&inputs.assembled.snapshot, &inputs.gathered().listed];
        let why = layers.iter().find_map(|layer| layer.undecodable.get(&(kind, key.clone()))).map_or("", |why| why);
        return Err(Error::Input(format!("{} {key} does not decode: {why}", kind.name())));
    };
    explanation.not_checked.extend(inputs.assembled.origins.skipped);
    if !args.logs.are_shown() {
        explanation.findings.iter_mut().for_each(Finding::hide_log);
    }
    match args.output {
        ExplainFormat::Json => console::print(&render::json(&explanation)?, false)?,
        ExplainFormat::Yaml => console::print(&render::yaml(&explanation)?, false)?,
        format => {
            let title = format!("{} {key}", kind.name().to_lowercase());
            console::print(&render::explanation::page(&title, &explanation, format == ExplainFormat::Wide), true)?;
        }
    }
    let failing =
        explanation.stuck || explanation.findings.iter().any(|finding| args.fail_on.is_met_by(finding.severity));
    Ok(ExitCode::from(u8::from(failing && args.fail_on.is_met_by(planwatch_engine::Severity::Error))))
}
