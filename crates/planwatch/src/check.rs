//! `planwatch check`.

use std::process::ExitCode;

use jiff::Timestamp;
use planwatch_engine::{Options, evaluate};
use planwatch_source::{files, list};

use crate::args::{CheckArgs, ClusterArgs, Format};
use crate::{Error, console, render};

pub async fn check(cluster: &ClusterArgs, args: &CheckArgs) -> Result<ExitCode, Error> {
    let snapshot = if args.input.offline {
        files::read(&args.input.files)?
    } else if args.input.files.is_empty() {
        list::snapshot(&cluster.connection().open().await?, cluster.namespace.as_deref()).await?
    } else {
        return Err(Error::Input("-f needs --offline".into()));
    };
    let report = evaluate(&snapshot, &Options { ignore: args.ignore.clone(), watching: false }, Timestamp::now());
    match args.output {
        Format::Json => console::print(&render::json(&report)?, false)?,
        format => console::print(&render::table::report(&report, format == Format::Wide), true)?,
    }
    Ok(ExitCode::from(u8::from(report.all_findings().any(|finding| args.fail_on.is_met_by(finding.severity)))))
}
