//! Every reason has a fixture that raises it and a near twin that does not.

use planwatch_engine::{Reason, Severity};

use crate::cluster::Cluster;

#[test]
fn a_healthy_cluster_has_no_finding() {
    assert_eq!(Cluster::healthy().report().all_findings().next(), None);
}

#[test]
fn every_reason_is_raised_by_its_fixture() {
    for &reason in Reason::ALL {
        assert_eq!(Cluster::fixture(reason).finding(reason).severity, reason.entry().severity, "{reason}");
    }
}

#[test]
fn every_twin_is_free_of_its_reason_and_of_any_alarm() {
    for &reason in Reason::ALL {
        let report = Cluster::twin(reason).report();
        let alarm = report.all_findings().find(|found| found.reason == reason || found.severity > Severity::Info);
        assert_eq!(alarm, None, "the twin of {reason}");
    }
}
