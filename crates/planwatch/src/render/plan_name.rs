//! How a Plan is named in output.

use planwatch_engine::{PlanVerdict, Report};

/// Includes the namespace only if the report has several. The Plans are sorted by namespace.
pub fn name(report: &Report, plan: &PlanVerdict) -> String {
    let is_one = report.plans.first().map(|plan| &plan.namespace) == report.plans.last().map(|plan| &plan.namespace);
    if is_one { plan.name.clone() } else { plan.key().to_string() }
}
