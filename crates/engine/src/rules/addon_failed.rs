use planwatch_cluster::text;

use crate::aftermath::found::Install;
use crate::causes::cause::Cause;
use crate::fixes::pause::pause;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;
use crate::wording::evidence;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let finding = |Install { chart, pod, since }: &Install| {
        let cause = Cause::AddonFailed { chart: (*chart).into() };
        // A pod that keeps failing is ready for as long as each try lasts.
        let is_failing = !pod.is_ready() || rollout.survey().memory.charts_down.iter().any(|own| own == chart);
        rollout.ask(rollout.cause_has_lasted(&cause, *since)).filter(|has_lasted| *has_lasted && is_failing)?;
        let log =
            format!("kubectl -n {} logs {}", text::shell(&pod.namespace), text::shell(&format!("pod/{}", pod.name)));
        let finding = Finding { timed_on: vec![(*chart).into()], stalls: false, ..Finding::new(cause) };
        let finding = finding.quoting(&evidence::unready(Some(pod)));
        Some(finding.fix([Fix::command(Purpose::SeeHelmError, log)]).fix(pause(rollout)))
    };
    rollout.survey().installs.iter().filter_map(finding).collect()
}
