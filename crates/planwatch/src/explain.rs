//! `planwatch explain`.

use std::process::ExitCode;

use jiff::Timestamp;
use planwatch_engine::{Coverage, Key, Kind, Snapshot, text};
use planwatch_source::list::Extent;

use crate::args::{ClusterArgs, ExplainArgs, ExplainFormat};
use crate::{Error, console, input, render};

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
fn find(snapshot: &Snapshot, kind: Kind, name: &str, asked: Option<&str>, usual: &str) -> Result<Key, Error> {
    let asked = asked.filter(|_| kind.is_namespaced());
    let mut found = snapshot.keys(kind);
    found.retain(|key| key.name == name && asked.is_none_or(|namespace| key.namespace == namespace));
    let what = format!("{} {}", kind.name(), Key::new(asked.unwrap_or_default(), name));
    match (found.iter().find(|key| key.namespace == usual), found.as_slice(), snapshot.coverage.get(&kind)) {
        (Some(key), ..) | (None, [key], _) => Ok(key.clone()),
        (None, [], Some(Coverage::Unreadable(why))) => Err(Error::Input(format!("cannot read {what}: {why}"))),
        (None, [], _) => Err(Error::Input(format!("{what} was not found"))),
        (None, several, _) => Err(Error::Input(format!("{what} could be {}; choose with -n", text::list(several)))),
    }
}

pub async fn explain(cluster: &ClusterArgs, args: &ExplainArgs) -> Result<ExitCode, Error> {
    let (kind, name) = target(args)?;
    let (namespace, files) = (cluster.namespace.as_deref(), planwatch_source::files::read(&args.input.files)?);
    let live = if args.input.offline { None } else { Some(cluster.connection().open().await?) };
    let extent = if kind == Kind::Plan { Extent::Upgrades } else { Extent::Workloads };
    let assembled = input::assemble(files, live.as_ref(), namespace, extent).await?;
    let snapshot = &assembled.snapshot;
    let key = find(snapshot, kind, name, namespace, live.as_ref().map_or("default", |live| live.default_namespace()))?;
    let Some(mut explanation) =
        planwatch_engine::explain(snapshot, kind, &key, assembled.taken_at.unwrap_or_else(Timestamp::now))
    else {
        let why = snapshot.undecodable.get(&(kind, key.clone())).map_or("", |why| why);
        return Err(Error::Input(format!("{} {key} does not decode: {why}", kind.name())));
    };
    explanation.not_checked.extend(assembled.origins.skipped);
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
