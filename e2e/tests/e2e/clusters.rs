//! `planwatch check` of several clusters at once.

use std::{fs, net::TcpListener};

use anyhow::Result;
use planwatch_e2e::{
    Cluster,
    api::PLAN,
    objects::{agent_plan, monitor, worker},
    planwatch,
    suc::{ConditionList, install_crd},
};
use serde_json::{Value, json};
use tokio::net::TcpSocket;

#[test]
fn a_cluster_that_is_down_or_silent_is_reported_and_hides_no_other() -> Result<()> {
    let cluster = Cluster::start()?;
    install_crd(&cluster, ConditionList::Map)?;
    cluster.add_nodes([worker("worker-1"), worker("worker-2"), monitor("monitor-1")])?;
    cluster.kubectl("label node worker-2 plan.upgrade.cattle.io/agent-plan=disabled")?;
    cluster.api.create(PLAN, &agent_plan())?;

    // Both ports are this test's own. One refuses connections, and the other takes them and never answers.
    let (closed, silent) = (TcpSocket::new_v4()?, TcpListener::bind("127.0.0.1:0")?);
    closed.bind("127.0.0.1:0".parse()?)?;
    let mut config: Value = serde_json::from_str(&cluster.kubectl("config view --raw -o json")?)?;
    let (user, own) = (config["users"][0]["name"].clone(), config["clusters"][0].take());
    let at = |name: &str, address| json!({"name": name, "cluster": {"server": format!("https://{address}"), "insecure-skip-tls-verify": true}});
    let context = |name: &str, cluster: &Value| json!({"name": name, "context": {"cluster": cluster, "user": user}});
    config["contexts"] = json!([
        context("a-silent", &json!("silent")),
        context("b-down", &json!("down")),
        context("c-live", &own["name"])
    ]);
    config["clusters"] = json!([own, at("silent", silent.local_addr()?), at("down", closed.local_addr()?)]);
    let path = cluster.kubeconfig().with_file_name("three.json");
    fs::write(&path, config.to_string())?;
    let check =
        |flags: &str| planwatch(&path, &format!("check --request-timeout 5s {flags}").split(' ').collect::<Vec<_>>());

    let all = check("--all-contexts -o json")?;
    let clusters = serde_json::from_str::<Value>(&all.stdout)?["clusters"].take();
    assert_eq!(all.code, Some(2));
    for (at, (context, why)) in [("a-silent", "did not answer in 5 s"), ("b-down", "refused")].into_iter().enumerate() {
        assert_eq!((&clusters[at]["context"], &clusters[at]["plans"]), (&json!(context), &json!([])));
        assert!(clusters[at]["error"].as_str().is_some_and(|error| error.contains(why)), "{clusters:#}");
    }
    assert_eq!((&clusters[2]["context"], &clusters[2]["error"]), (&json!("c-live"), &Value::Null));

    // One context keeps the shape of one report, which names its cluster.
    let one = check("--context c-live -o json")?;
    let report: Value = serde_json::from_str(&one.stdout)?;
    assert_eq!((one.code, &report["cluster"]), (Some(1), &json!({"context": "c-live", "server": cluster.url()})));
    assert_eq!(report["plans"][0]["findings"], clusters[2]["plans"][0]["findings"]);

    let table = check("--context c-live --context b-down")?.stdout;
    let rows: Vec<&str> = table.lines().collect();
    assert!(rows[1].starts_with("c-live") && rows[1].contains("0 of 2 upgraded, 1 left out"), "{table}");
    assert!(rows[1].ends_with("error UntoleratedTaint in agent-plan on monitor-1"), "{table}");
    assert!(rows[2].starts_with("b-down") && rows[2].contains("could not check: cannot reach"), "{table}");
    for format in ["markdown", "github"] {
        let out = check(&format!("--context c-live --context b-down -o {format}"))?.stdout;
        assert!(
            ["b-down", "cannot reach", "c-live", "UntoleratedTaint"].iter().all(|words| out.contains(words)),
            "{out}"
        );
        assert!(!out.contains("127.0.0.1"), "{out}");
    }
    Ok(())
}
