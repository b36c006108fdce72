//! `planwatch check` when it cannot check.

use std::path::Path;

use anyhow::Result;
use planwatch_e2e::{
    Cluster, Options, planwatch,
    suc::{ConditionList, install_crd},
};
use tokio::net::TcpSocket;

fn assert_cannot_check(kubeconfig: &Path, cause: &str) -> Result<()> {
    for format in ["table", "json"] {
        let outcome = planwatch(kubeconfig, &["check", "-o", format])?;
        assert_eq!(outcome.code, Some(2), "{outcome:?}");
        assert_eq!(outcome.stdout, "");
        assert_eq!(outcome.stderr.lines().count(), 1, "{}", outcome.stderr);
        assert!(outcome.stderr.to_lowercase().contains(cause), "no {cause:?} in {}", outcome.stderr);
    }
    Ok(())
}

#[test]
fn a_cluster_that_is_unreachable_or_refuses_gives_exit_2_and_one_message_with_the_cause() -> Result<()> {
    let cluster = Cluster::start_with(Options { users: vec!["visitor".into()], ..Options::default() })?;
    assert_cannot_check(&cluster.kubeconfig(), "plan")?;
    install_crd(&cluster, ConditionList::Map)?;

    // Bound but not listening: the port is this test's own, and refuses connections.
    let reserved = TcpSocket::new_v4()?;
    reserved.bind("127.0.0.1:0".parse()?)?;
    let closed = format!("https://{}", reserved.local_addr()?);
    assert_cannot_check(&cluster.kubeconfig_with("closed", &closed, "unused")?, "refused")?;
    assert_cannot_check(&cluster.kubeconfig_for("stranger")?, "unauthorized")?;
    assert_cannot_check(&cluster.kubeconfig_for("visitor")?, "forbidden")?;
    assert_cannot_check(&cluster.kubeconfig().with_file_name("missing.yaml"), "missing.yaml")
}
