//! `planwatch cleanup`.

use std::process::ExitCode;

use planwatch_engine::text;

use crate::args::ClusterArgs;
use crate::{Error, console};

pub async fn cleanup(cluster: &ClusterArgs) -> Result<ExitCode, Error> {
    let cleaned =
        planwatch_controller::cleanup(&cluster.connection().open().await?, cluster.namespace.as_deref()).await?;
    let mut lines: Vec<String> =
        cleaned.plans.iter().map(|plan| format!("Removed the conditions from Plan {plan}.")).collect();
    lines.extend(cleaned.columns.then(|| "Removed the columns from the Plan CRD.".into()));
    lines.extend(
        cleaned
            .held
            .iter()
            .map(|(plan, why)| format!("Left Plan {plan} alone: {why}. Run this again once its rollout has moved on.")),
    );
    lines.extend(lines.is_empty().then(|| "Nothing to remove.".into()));
    for line in lines {
        console::print(&(text::plain(&line) + "\n"), false)?;
    }
    Ok(ExitCode::from(u8::from(!cleaned.held.is_empty())))
}
