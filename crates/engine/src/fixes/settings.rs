//! Advice to change one of SUC's own settings.

use planwatch_suc::{DEADLINE_MAX, PlanState, kubectl_image_variable};

use crate::model::Step;
use crate::report::fix::Fix;

/// For a step that runs SUC's kubectl image, which no field of the Plan chooses.
pub(crate) fn kubectl_image(state: &PlanState, step: Step, windows: bool) -> Option<Fix> {
    let value = if windows { "a kubectl image for Windows" } else { "a kubectl image that the node can pull" };
    matches!(&*step.container(), "cordon" | "drain").then(|| set(state, kubectl_image_variable(windows), value))
}

/// For a Plan that needs a longer deadline than SUC allows.
pub(crate) fn deadline_max(state: &PlanState, seconds: i64) -> Option<Fix> {
    let most = state.settings()?.deadline_max()?;
    (most < seconds).then(|| set(state, DEADLINE_MAX, &format!("at least {seconds}")))
}

fn set(state: &PlanState, variable: &str, value: &str) -> Fix {
    let place = state.settings().map_or("SUC's ConfigMap or Deployment".into(), |settings| {
        let deployment = settings.deployment.metadata.key();
        match settings.config_map_for(variable) {
            Some(name) => format!("ConfigMap {}/{name}", deployment.namespace),
            None => format!("the env of Deployment {deployment}"),
        }
    });
    let mut fix = Fix::advice(format!("Set {variable} to {value} in {place}, and restart SUC"));
    fix.warn(Some(
        "This applies to every Plan. If Helm or Rancher installed SUC, set it in the chart's values.".into(),
    ));
    fix
}
