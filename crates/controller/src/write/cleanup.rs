//! `planwatch cleanup`: takes planwatch's conditions and columns off SUC's objects.

use std::time::Duration;

use futures::TryStreamExt;
use planwatch_engine::model::Plan;
use planwatch_engine::{Key, Kind};
use planwatch_source::{Backoff, Cluster, Collection, Error, without_spec};

use super::columns;
use super::conditions::{self, Written};

/// A write that loses a race with SUC is tried this often.
const ATTEMPTS: usize = 5;

#[derive(Default)]
pub struct Cleaned {
    pub plans: Vec<Key>,
    /// The Plans that keep their conditions for now, each with the reason.
    pub held: Vec<(Key, String)>,
    pub columns: bool,
}

/// The columns serve every namespace, so they stay when only one is cleaned.
pub async fn cleanup(cluster: &Cluster, namespace: Option<&str>) -> Result<Cleaned, Error> {
    let mut cleaned = Cleaned::default();
    let plans = cluster.get_all(Collection::of_kind(Kind::Plan, namespace));
    let plans: Vec<Plan> = match plans.map_ok(|plan| without_spec(&plan.to_string())).try_collect().await {
        Err(error) if error.code() == Some(404) => return Ok(cleaned),
        plans => plans?,
    };
    for plan in plans {
        match remove_conditions(cluster, &plan).await? {
            Written::Done => cleaned.plans.push(plan.metadata.key()),
            Written::Unchanged => {}
            Written::Held(why) => cleaned.held.push((plan.metadata.key(), why)),
            Written::Outdated => cleaned.held.push((plan.metadata.key(), "it is being modified".into())),
        }
    }
    cleaned.columns = namespace.is_none() && columns::set(cluster, false).await?;
    Ok(cleaned)
}

async fn remove_conditions(cluster: &Cluster, plan: &Plan) -> Result<Written, Error> {
    let mut backoff = Backoff::new(Duration::from_millis(20), Duration::from_millis(200));
    for _ in 0..ATTEMPTS {
        match conditions::write(cluster, plan, None).await {
            Err(error) if error.code() == Some(409) => backoff.wait().await,
            Err(error) if error.code() == Some(404) => return Ok(Written::Unchanged),
            outcome => return outcome,
        }
    }
    Ok(Written::Outdated)
}
