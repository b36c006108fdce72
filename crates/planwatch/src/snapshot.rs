//! `planwatch snapshot`.

use std::process::ExitCode;

use jiff::Timestamp;
use planwatch_engine::Coverage;
use planwatch_source::files;
use planwatch_source::list::{self, Extent};

use crate::args::{ClusterArgs, DataFormat, SnapshotArgs};
use crate::{Error, console, input, render};

pub async fn snapshot(cluster: &ClusterArgs, args: &SnapshotArgs) -> Result<ExitCode, Error> {
    let live = cluster.connection().open().await?;
    let snapshot =
        input::with_progress(&live, list::snapshot(&live, cluster.namespace.as_deref(), Extent::Workloads)).await?;
    for coverage in snapshot.coverage.values() {
        if let Coverage::Unreadable(why) = coverage {
            console::say(&format!("warning: the snapshot is not whole: {why}"));
        }
    }
    let saved = files::save(&snapshot, Timestamp::now());
    console::print(
        &if args.output == DataFormat::Json { render::json(&saved)? } else { render::yaml(&saved)? },
        false,
    )?;
    Ok(ExitCode::SUCCESS)
}
