//! `planwatch can-drain`.

use std::process::ExitCode;

use planwatch_engine::{Basis, Maintenance, Options};
use planwatch_source::files::Assembled;
use planwatch_source::list::Extent;

use crate::args::{CanDrainArgs, ClusterArgs};
use crate::error::Error;
use crate::input::Inputs;
use crate::render::{self, View};

pub async fn can_drain(cluster: &ClusterArgs, args: &CanDrainArgs) -> Result<ExitCode, Error> {
    let files = planwatch_source::files::read(&args.input.files)?;
    let live = if args.input.offline { None } else { Some(cluster.connection().open().await?) };
    let mut inputs = Inputs::read(files, live.as_ref(), cluster.namespace.as_deref(), Extent::Workloads).await?;
    let maintenance = Maintenance {
        nodes: args.nodes.iter().map(|name| name.strip_prefix("node/").unwrap_or(name).into()).collect(),
        selector: args.selector.clone().unwrap_or_default(),
        concurrency: args.concurrency.get(),
        keep_cordoned: args.keep_cordoned,
        flags: args.drain.options(),
    };
    let options = Options { ignore: args.ignore.clone(), ..Options::default() };
    let rehearse = |_: &Assembled, basis: Basis| {
        let report = planwatch_engine::can_drain(basis, &maintenance, &options);
        (report.as_ref().map(|report| report.needs.clone()).unwrap_or_default(), report)
    };
    let mut report = inputs.judge(rehearse).await?.map_err(|error| Error::Input(error.to_string()))?;
    inputs.finish(&mut report);
    render::print(&report, View::Steps, args.output)?;
    Ok(u8::from(report.findings.iter().any(|found| args.fail_on.is_met_by(found.severity))).into())
}
