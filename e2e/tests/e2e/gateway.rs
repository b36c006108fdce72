//! A gateway's error page, told from the real API server's own "not found".

use anyhow::Result;
use planwatch_e2e::{
    Cluster, Controller,
    api::PLAN,
    json::Json,
    objects::{agent_plan, worker},
    planwatch,
    proxy::{Fault, Proxy},
    suc::{ConditionList, install_crd},
};
use serde_json::{Value, json};

const INTERCEPTED: &str = "answered in place of the API server";

#[test]
fn only_the_api_server_can_say_forbidden_or_not_found() -> Result<()> {
    let cluster = Cluster::start()?;
    let proxy = Proxy::start(&cluster)?;
    let admin: Value = serde_json::from_slice(&std::fs::read(cluster.kubeconfig())?)?;
    let proxied = cluster.kubeconfig_with("proxied", &proxy.url, admin["users"][0]["user"]["token"].text())?;
    // This proxy drops the API server's headers.
    for kubeconfig in [&cluster.kubeconfig(), &proxied] {
        let outcome = planwatch(kubeconfig, &["check"])?;
        assert!(outcome.code == Some(2) && outcome.stderr.contains("no Plan CRD"), "{outcome:?}");
    }
    proxy.inject(Fault::Page(502, ""), |call| call.path == "/apis");
    let unsure = planwatch(&proxied, &["check"])?;
    assert!(unsure.stderr.contains(INTERCEPTED), "{unsure:?}");
    proxy.heal();

    install_crd(&cluster, ConditionList::Map)?;
    cluster.add_nodes([worker("worker-1")])?;
    let mut plan = agent_plan();
    plan["spec"]["drain"] = json!({"force": true});
    cluster.api.create(PLAN, &plan)?;
    cluster.kubectl("run web --image example.com/web --overrides '{\"spec\": {\"nodeName\": \"worker-1\"}}'")?;
    assert_ne!(planwatch(&proxied, &["check"])?.code, Some(2));
    for page in [Fault::Page(403, "<html>Blocked</html>"), Fault::Page(404, "404 page not found")] {
        for resource in ["/plans", "/jobs", "/poddisruptionbudgets", "/subjectaccessreviews"] {
            proxy.inject(page, move |call| call.path.ends_with(resource));
            let outcome = planwatch(&proxied, &["check"])?;
            let is_said = outcome.stderr.contains(INTERCEPTED) && !outcome.stderr.contains("Blocked");
            assert!(outcome.code == Some(2) && is_said, "{resource}: {outcome:?}");
        }
    }

    proxy.inject(Fault::Page(403, "<html>Blocked</html>"), |call| call.path.ends_with("/jobs"));
    let controller = Controller::spawn(&cluster, &proxied, &[])?;
    cluster.wait_for("the controller has tried several times", || {
        anyhow::ensure!(proxy.hits() >= 3 && controller.log()?.contains(INTERCEPTED));
        Ok(())
    })?;
    assert!(controller.get("/readyz")?.0 != 200 && !controller.log()?.contains("Blocked"));
    proxy.heal();
    controller.wait_until_ready(&cluster)
}
