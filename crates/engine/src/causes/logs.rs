//! Recognises known lines of a log. A meaning holds nothing from the line, so unlike the line it may go anywhere.

use serde::Serialize;

macro_rules! meanings {
    ($($meaning:ident),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
        pub enum Meaning { $($meaning),* }

        impl Meaning {
            pub const ALL: &[Self] = &[$(Self::$meaning),*];
        }
    };
}

meanings! {
    WrongArchitecture, DiskFull, ServiceNotRunning, SeveralProcesses, BinaryNotFound, NoNewBinary, BinaryUnreadable,
    OlderBuild, OlderVersion, ReadOnlyBinary, BinaryBusy, NoPlanNamed, PlanNotFound, ServersOnOtherVersion,
    ServersBusy, StepForbidden, PodWithoutController, DaemonSetPod, EmptyDir, SeveralBudgets, BudgetRefuses,
    WebhookRefuses, DrainTimedOut, UnknownFlag, InvalidFlag, SucForbidden, LeaseLost, SettingMissing,
    SettingInvalid, NoCredentials, WatchesFail, ApiServerUnreachable, CertificateRefused, TokenRefused
}

/// The phrases that a line must all hold, and what it then means.
type Meanings = &'static [(&'static [&'static str], Meaning)];

/// Any program.
const COMMON: Meanings =
    &[(&["exec format error"], Meaning::WrongArchitecture), (&["no space left on device"], Meaning::DiskFull)];

/// `scripts/upgrade.sh` of the k3s and RKE2 images.
const SCRIPTS: Meanings = &[
    (&["no k3s pids found"], Meaning::ServiceNotRunning),
    (&["k3s is not running on this server"], Meaning::ServiceNotRunning),
    (&["rke2 is not running on this server"], Meaning::ServiceNotRunning),
    (&["found multiple k3s pids"], Meaning::SeveralProcesses),
    (&["failed to fetch the", "binary path"], Meaning::BinaryNotFound),
    (&["the new binary", "doesn't exist"], Meaning::NoNewBinary),
    (&["failed to calculate binary checksums"], Meaning::BinaryUnreadable),
    (&["error: current build date", "is more recent than"], Meaning::OlderBuild),
    (&["error: current", "is higher than"], Meaning::OlderVersion),
    (&["cp: ", "read-only file system"], Meaning::ReadOnlyBinary),
    (&["cp: ", "text file busy"], Meaning::BinaryBusy),
    (&["plan name", "not passed to the prepare step"], Meaning::NoPlanNamed),
    (&["waiting for control-plane plan", "to be created"], Meaning::PlanNotFound),
    (&["waiting for master plan", "to be created"], Meaning::PlanNotFound),
    (&["master plan", "doesn't exist"], Meaning::PlanNotFound),
    (&["waiting for all", "nodes to be upgraded to version"], Meaning::ServersOnOtherVersion),
    (&["waiting for all", "nodes to be upgraded"], Meaning::ServersBusy),
];

/// `kubectl cordon` and `kubectl drain`. One line can give several reasons, so those that last come first.
const KUBECTL: Meanings = &[
    (&["forbidden", "cannot", "system:serviceaccount:"], Meaning::StepForbidden),
    (&["declare no controller"], Meaning::PodWithoutController),
    (&["not managed by replicationcontroller"], Meaning::PodWithoutController),
    (&["cannot delete", "daemonset-managed"], Meaning::DaemonSetPod),
    (&["cannot delete", "with local storage"], Meaning::EmptyDir),
    (&["more than one poddisruptionbudget"], Meaning::SeveralBudgets),
    (&["violate the pod's disruption budget"], Meaning::BudgetRefuses),
    (&["admission webhook", "denied the request"], Meaning::WebhookRefuses),
    (&["global timeout reached"], Meaning::DrainTimedOut),
    (&["drain did not complete within"], Meaning::DrainTimedOut),
    (&["error when", "context deadline"], Meaning::DrainTimedOut),
    (&["unknown flag"], Meaning::UnknownFlag),
    (&["invalid argument", "flag"], Meaning::InvalidFlag),
];

/// The fatal lines of SUC itself.
const CONTROLLER: Meanings = &[
    (&["forbidden", "cannot", "system:serviceaccount:"], Meaning::SucForbidden),
    (&["leaderelection lost"], Meaning::LeaseLost),
    (&["required flag"], Meaning::SettingMissing),
    (&["could not parse", "for flag"], Meaning::SettingInvalid),
    (&["no configuration has been provided"], Meaning::NoCredentials),
    (&["failed to start controllers"], Meaning::WatchesFail),
];

/// Any client of the API server.
const CLIENT: Meanings = &[
    (&["the connection to the server", "was refused"], Meaning::ApiServerUnreachable),
    (&["dial tcp", "connection refused"], Meaning::ApiServerUnreachable),
    (&["dial tcp", "i/o timeout"], Meaning::ApiServerUnreachable),
    (&["dial tcp", "no route to host"], Meaning::ApiServerUnreachable),
    (&["dial tcp", "network is unreachable"], Meaning::ApiServerUnreachable),
    (&["x509: certificate"], Meaning::CertificateRefused),
    (&["unauthorized"], Meaning::TokenRefused),
];

/// The meaning of a step's log. `is_known` says that the step runs the k3s or RKE2 image.
pub(crate) fn of_step(container: &str, is_known: bool, log: &[String]) -> Option<Meaning> {
    match container {
        "cordon" | "drain" => last_known(log, &[KUBECTL, CLIENT, COMMON]),
        _ if is_known => last_known(log, &[SCRIPTS, CLIENT, COMMON]),
        _ => last_known(log, &[COMMON]),
    }
}

/// The meaning of the log of SUC's own pod. It logs errors that it outlives, so only its very last line counts.
pub(crate) fn of_controller(log: &[String]) -> Option<Meaning> {
    last_known(&log[log.len().saturating_sub(1)..], &[CONTROLLER, CLIENT, COMMON])
}

fn last_known(log: &[String], tables: &[Meanings]) -> Option<Meaning> {
    // kubectl goes on after a cordon that fails, so that line never says why a step ended.
    let mut lines = log.iter().rev().map(|line| line.to_lowercase()).filter(|line| !line.contains("unable to cordon"));
    let meaning = |line: String| {
        tables.iter().copied().flatten().find(|(phrases, _)| phrases.iter().all(|phrase| line.contains(phrase)))
    };
    lines.find_map(meaning).map(|(_, meaning)| *meaning)
}
