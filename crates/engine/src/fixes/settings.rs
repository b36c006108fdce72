//! Advice to change one of SUC's own settings.

use planwatch_cluster::Key;
use planwatch_suc::{DEADLINE_MAX, PlanState, kubectl_image_variable};

use crate::model::Step;
use crate::report::caution::Caution;
use crate::report::fix::Fix;
use crate::report::purpose::{Purpose, SettingPlace};

/// For a step that runs SUC's kubectl image, which no field of the Plan chooses.
pub(crate) fn kubectl_image(state: &PlanState, step: Step, windows: bool) -> Option<Fix> {
    let purpose = || Purpose::SetKubectlImage { windows, place: place(state, kubectl_image_variable(windows)) };
    matches!(&*step.container(), "cordon" | "drain").then(|| for_every_plan(purpose()))
}

/// For a Plan that needs a longer deadline than SUC allows.
pub(crate) fn deadline_max(state: &PlanState, seconds: i64) -> Option<Fix> {
    let most = state.settings()?.deadline_max()?;
    (most < seconds).then(|| for_every_plan(Purpose::RaiseDeadlineMax { seconds, place: place(state, DEADLINE_MAX) }))
}

fn place(state: &PlanState, variable: &str) -> Option<SettingPlace> {
    let settings = state.settings()?;
    let deployment = settings.deployment.metadata.key();
    Some(match settings.config_map_for(variable) {
        Some(name) => SettingPlace::ConfigMap(Key::new(&deployment.namespace, name)),
        None => SettingPlace::Deployment(deployment),
    })
}

fn for_every_plan(purpose: Purpose) -> Fix {
    Fix::advice(purpose).with_cautions([Caution::AppliesToEveryPlan])
}
