//! `--as`, judged by the real authorizer.

use anyhow::Result;
use planwatch_e2e::{
    Cluster, Options,
    api::PLAN,
    objects::{agent_plan, monitor},
    planwatch,
    suc::{ConditionList, install_crd},
};

use crate::support::*;

#[test]
fn as_gives_the_rights_of_the_named_user_and_groups_to_one_who_may_impersonate() -> Result<()> {
    let cluster = Cluster::start_with(Options { users: vec!["nobody".into()], ..Options::default() })?;
    install_crd(&cluster, ConditionList::Map)?;
    cluster.add_nodes([monitor("monitor-1")])?;
    cluster.api.create(PLAN, &agent_plan())?;

    let alone = planwatch(&cluster.kubeconfig(), &["check", "--as", "guest"])?;
    assert!(alone.code == Some(2) && alone.stderr.contains("plans"), "{alone:?}");
    let member = planwatch(&cluster.kubeconfig(), &["check", "--as", "guest", "--as-group", "system:masters"])?;
    assert!(member.code == Some(1) && member.stdout.contains(TAINT), "{member:?}");
    let refused = planwatch(&cluster.kubeconfig_for("nobody")?, &["check", "--as", "guest"])?;
    assert!(refused.code == Some(2) && refused.stderr.contains("cannot sign in"), "{refused:?}");
    assert!(refused.stderr.contains("cannot impersonate"), "{refused:?}");
    Ok(())
}
