//! What the known lines of a log mean. These words are fixed, so unlike the lines they may go anywhere.

/// Begins every sentence that rests on a log.
pub(crate) const LEAD: &str = "Its log says that ";

/// The phrases that a line must all hold, and what it then means.
type Meanings = &'static [(&'static [&'static str], &'static str)];

const UNREACHABLE: &str = "it cannot reach the API server. Check the way from its node to the kubernetes Service";
const NO_PROCESS: &str = "the service that it should upgrade does not run on the node. Start it, or leave the node out";
const NO_PLAN: &str = "the Plan that it waits for does not exist, or its ServiceAccount may not get it";
const NO_NAME: &str = "it was given no Plan to wait for. Set spec.prepare.args to [prepare, NAME]";
const SERVERS_BUSY: &str = "it waits for the servers' Plan to finish";

/// Any program.
const COMMON: Meanings = &[
    (&["exec format error"], "the image was built for another architecture than the node's"),
    (&["no space left on device"], "a disk of the node is full"),
];

/// `scripts/upgrade.sh` of the k3s and RKE2 images.
const SCRIPTS: Meanings = &[
    (&["no k3s pids found"], NO_PROCESS),
    (&["k3s is not running on this server"], NO_PROCESS),
    (&["rke2 is not running on this server"], NO_PROCESS),
    (&["found multiple k3s pids"], "several k3s processes run on the node. Stop all but the service's own"),
    (&["failed to fetch the", "binary path"], "it cannot find the file that the running k3s or RKE2 was started from"),
    (&["the new binary", "doesn't exist"], "the image lacks the new binary. Check spec.upgrade.image"),
    (&["failed to calculate binary checksums"], "it cannot read the old or the new binary"),
    (
        &["error: current build date", "is more recent than"],
        "the node runs a k3s build from a later month than the Plan's. Choose a release of that month or later",
    ),
    (
        &["error: current", "is higher than"],
        "the node runs a newer version than the Plan's, and k3s does not downgrade",
    ),
    (&["cp: ", "read-only file system"], "the binary is on a read-only file system. Upgrade the node by its own means"),
    (&["cp: ", "text file busy"], "the running binary cannot be overwritten"),
    (&["plan name", "not passed to the prepare step"], NO_NAME),
    (&["waiting for control-plane plan", "to be created"], NO_PLAN),
    (&["waiting for master plan", "to be created"], NO_PLAN),
    (&["master plan", "doesn't exist"], NO_PLAN),
    (&["waiting for all", "nodes to be upgraded to version"], "it waits for every server to run this Plan's version"),
    (&["waiting for all", "nodes to be upgraded"], SERVERS_BUSY),
];

/// `kubectl cordon` and `kubectl drain`. One line can give several reasons, so those that last come first.
const KUBECTL: Meanings = &[
    (&["forbidden", "cannot", "system:serviceaccount:"], "its ServiceAccount lacks a right that it needs"),
    (&["declare no controller"], "a pod has no controller. Remove the pod, or set spec.drain.force"),
    (&["not managed by replicationcontroller"], "a pod has no controller. Remove the pod, or set spec.drain.force"),
    (&["cannot delete", "daemonset-managed"], "a DaemonSet has a pod there. Set spec.drain.ignoreDaemonSets"),
    (&["cannot delete", "with local storage"], "a pod has an emptyDir, which spec.drain does not let it discard"),
    (&["more than one poddisruptionbudget"], "a pod is under several disruption budgets"),
    (&["violate the pod's disruption budget"], "a disruption budget refuses an eviction"),
    (&["admission webhook", "denied the request"], "an admission webhook refuses it"),
    (&["global timeout reached"], "spec.drain.timeout passed before the pods were gone"),
    (&["drain did not complete within"], "spec.drain.timeout passed before the pods were gone"),
    (&["error when", "context deadline"], "spec.drain.timeout passed before the pods were gone"),
    (&["unknown flag"], "its kubectl does not know an option of spec.drain. Give SUC a newer kubectl image"),
    (&["invalid argument", "flag"], "kubectl refuses a value in spec.drain"),
];

/// The fatal lines of SUC itself.
const CONTROLLER: Meanings = &[
    (&["forbidden", "cannot", "system:serviceaccount:"], "its ServiceAccount lacks a right. Apply SUC's roles again"),
    (&["leaderelection lost"], "it lost its lease, as it does when the API server is slow or away"),
    (&["required flag"], "a setting that it needs is missing. Check the Deployment's env and ConfigMap"),
    (&["could not parse", "for flag"], "one of its settings has a value that it cannot read. Check its ConfigMap"),
    (&["no configuration has been provided"], "it has no credentials. Let its pod mount the ServiceAccount's token"),
    (&["failed to start controllers"], "it cannot start its watches"),
];

/// Any client of the API server.
const CLIENT: Meanings = &[
    (&["the connection to the server", "was refused"], UNREACHABLE),
    (&["dial tcp", "connection refused"], UNREACHABLE),
    (&["dial tcp", "i/o timeout"], UNREACHABLE),
    (&["dial tcp", "no route to host"], UNREACHABLE),
    (&["dial tcp", "network is unreachable"], UNREACHABLE),
    (&["x509: certificate"], "it does not accept the API server's certificate. Check the node's clock too"),
    (&["unauthorized"], "the API server does not accept its token"),
];

/// The sentence for a step's log. `is_known` says that the step runs the k3s or RKE2 image.
pub(crate) fn of_step(container: &str, is_known: bool, log: &[String]) -> Option<String> {
    match container {
        "cordon" | "drain" => last_known(log, &[KUBECTL, CLIENT, COMMON]),
        _ if is_known => last_known(log, &[SCRIPTS, CLIENT, COMMON]),
        _ => last_known(log, &[COMMON]),
    }
}

/// The sentence for the log of SUC's own pod. It logs errors that it outlives, so only its very last line counts.
pub(crate) fn of_controller(log: &[String]) -> Option<String> {
    last_known(&log[log.len().saturating_sub(1)..], &[CONTROLLER, CLIENT, COMMON])
}

fn last_known(log: &[String], tables: &[Meanings]) -> Option<String> {
    // kubectl goes on after a cordon that fails, so that line never says why a step ended.
    let mut lines = log.iter().rev().map(|line| line.to_lowercase()).filter(|line| !line.contains("unable to cordon"));
    let meaning = |line: String| {
        tables.iter().copied().flatten().find(|(phrases, _)| phrases.iter().all(|phrase| line.contains(phrase)))
    };
    lines.find_map(meaning).map(|(_, meaning)| format!("{LEAD}{meaning}."))
}
