//! The image that `make image` builds.

use anyhow::{Context, Result};
use planwatch_e2e::{
    Cluster,
    api::PLAN,
    image::Container,
    install::install,
    objects::{agent_plan, monitor},
    suc::{ConditionList, install_crd},
};

use crate::support::*;

#[test]
#[ignore = "needs a release build and buildah: run `make test-image`"]
fn the_controller_in_the_image_reaches_the_cluster_by_its_service_account() -> Result<()> {
    let image = std::env::var("PLANWATCH_IMAGE").context("PLANWATCH_IMAGE is not set: run `make test-image`")?;
    let container = Container::from_local_image(&image)?;
    assert_eq!(container.inspect("{{.OCIv1.Config.User}}")?, "65532:65532");
    assert!(container.read("THIRD-PARTY-NOTICES.txt")?.contains("\nrustls v"));

    let cluster = Cluster::start()?;
    install_crd(&cluster, ConditionList::Map)?;
    cluster.add_nodes([monitor("monitor-1")])?;
    cluster.api.create(PLAN, &agent_plan())?;
    let controller = container.spawn(&cluster, &install(&cluster)?.token)?;
    controller.wait_until_ready(&cluster)?;
    wait_for_verdict(&cluster, AGENTS, TAINT)?;
    wait_for_report(&cluster, "has the incident", |report| report["history"][0]["reason"] == TAINT)?;
    wait_for_event(&cluster, "Plan", TAINT).map(drop)
}
