//! Checks that admission policies confine the permissions to write a Plan's status and to patch the Plan CRD, and gives
//! those permissions up where they do not.
//!
//! Each of the two ClusterRoles allows deleting the bindings of its own name, in a rule that also has the verb
//! `give-up`. The controller reads those names from its own rules, so a name prefix changes nothing. An identity without
//! such a rule, such as an administrator or the unconfined install, was given its permissions on purpose and keeps them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec, SelfSubjectRulesReview,
    SelfSubjectRulesReviewSpec,
};
use k8s_openapi::api::rbac::v1::{ClusterRoleBinding, RoleBinding};
use kube::api::{DeleteParams, ObjectMeta};
use planwatch_engine::{Key, Kind, text};
use planwatch_source::{Cache, Cluster, Collection, Error, Target};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use super::patch::MergePatch;
use super::{cleanup, columns, plans};

const FLAG_IS_OFF: &str = "planwatch runs with --plan-status=false";
const NO_PERMISSION: &str = "planwatch has no permission to patch plans/status";
const NO_POLICIES: &str = "this cluster has no ValidatingAdmissionPolicies (Kubernetes 1.30 and later), so planwatch \
                           does not keep the permission to patch plans/status";
const NOT_CONFINED: &str = "no ValidatingAdmissionPolicy confines planwatch's writes, so it gave up its permissions \
                            on plans/status and the Plan CRD";

/// While there is nothing to try a write on, or the permission is missing and a later apply may grant it again.
const UNSETTLED: Duration = Duration::from_secs(10);
const SETTLED: Duration = Duration::from_mins(5);
const RETRY: Duration = Duration::from_secs(2);
/// A policy that was just created takes a moment to come into force, so a dry run is repeated this often, a second apart.
const DRY_RUNS: usize = 10;
/// Removing the conditions must not put off giving up the permission for long.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(5);

/// Why planwatch writes no conditions. `None` while it writes them.
pub type ReportsOnly = Option<&'static str>;

pub fn reports_only_by_flag(plan_status: bool) -> ReportsOnly {
    (!plan_status).then_some(FLAG_IS_OFF)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum DryRun {
    Refused,
    /// There is no Plan, or no Plan CRD, to try it on.
    NotPossible,
    Accepted,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PlanStatus {
    latest_hash: &'static str,
}

pub struct Confinement {
    pub cluster: Cluster,
    pub namespace: Option<String>,
    pub cache: Arc<Cache>,
    pub reports_only: watch::Sender<ReportsOnly>,
}

impl Confinement {
    pub async fn run(self) {
        let mut last_error = String::new();
        loop {
            let pause = match self.cache.unless_silent(Box::pin(self.check())).await {
                Some(Ok(pause)) => pause,
                Some(Err(error)) => {
                    let message = text::plain(&error.to_string());
                    if message != last_error {
                        tracing::warn!(
                            "cannot check that planwatch's writes are confined, and will try again: {message}"
                        );
                        last_error = message;
                    }
                    RETRY
                }
                None => RETRY,
            };
            tokio::time::sleep(pause).await;
        }
    }

    /// Returns how long to wait before the next check.
    async fn check(&self) -> Result<Duration, Error> {
        let (namespaces, has_policies) = (self.namespaces(), self.has_policies().await?);
        let bindings = self.own_bindings(&namespaces).await?;
        let outcome = match (bindings.is_empty(), has_policies) {
            (true, _) => DryRun::Refused,
            (false, true) => self.try_forbidden_writes().await?,
            (false, false) => DryRun::Accepted,
        };
        if outcome == DryRun::Accepted {
            self.give_up(&bindings, if has_policies { NOT_CONFINED } else { NO_POLICIES }).await?;
            return Ok(RETRY);
        }
        let before = *self.reports_only.borrow();
        if before != Some(FLAG_IS_OFF) {
            if !self.may_write_conditions(&namespaces).await? {
                self.set(before.or(Some(if has_policies { NO_PERMISSION } else { NO_POLICIES })));
                return Ok(UNSETTLED);
            }
            self.set(None);
        }
        // Before the Plans are listed, a RoleBinding in one of their namespaces would be missed.
        let is_settled = outcome == DryRun::Refused && self.cache.lock().stale().is_none();
        Ok(if is_settled && namespaces == self.namespaces() { SETTLED } else { UNSETTLED })
    }

    fn set(&self, why: ReportsOnly) {
        if *self.reports_only.borrow() == Some(FLAG_IS_OFF) || self.reports_only.send_replace(why) == why {
            return;
        }
        if let Some(why) = why {
            tracing::warn!("running with reports only: {why}");
        } else {
            tracing::info!("writing the conditions again");
        }
        self.cache.changed.notify_one();
    }

    /// Where a RoleBinding could matter. Any namespace also shows what ClusterRoleBindings grant.
    fn namespaces(&self) -> BTreeSet<String> {
        let plans = self.cache.lock().snapshot.keys(Kind::Plan);
        let first = self.namespace.clone().unwrap_or_else(|| "default".into());
        plans.into_iter().map(|plan| plan.namespace).chain([first]).collect()
    }

    async fn has_policies(&self) -> Result<bool, Error> {
        let served = self.cluster.resources("admissionregistration.k8s.io/v1").await?;
        Ok(served.resources.iter().any(|resource| resource.name == "validatingadmissionpolicies"))
    }

    async fn review<K: k8s_openapi::Resource + Serialize + DeserializeOwned>(&self, review: K) -> Result<K, Error> {
        self.cluster.create(&Collection::of::<K>(None), &review).await
    }

    async fn may_write_conditions(&self, namespaces: &BTreeSet<String>) -> Result<bool, Error> {
        for namespace in namespaces {
            let resource_attributes = Some(ResourceAttributes {
                verb: Some("patch".into()),
                group: Some(Kind::Plan.group().into()),
                resource: Some("plans".into()),
                subresource: Some("status".into()),
                namespace: Some(namespace.clone()),
                ..ResourceAttributes::default()
            });
            let spec = SelfSubjectAccessReviewSpec { resource_attributes, non_resource_attributes: None };
            let review = self.review(SelfSubjectAccessReview { spec, ..SelfSubjectAccessReview::default() }).await?;
            if review.status.is_none_or(|status| status.allowed) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The bindings that the install lets planwatch give up, each with the namespace in which it applies.
    async fn own_bindings(&self, namespaces: &BTreeSet<String>) -> Result<BTreeSet<Key>, Error> {
        let mut bindings = BTreeSet::new();
        for namespace in namespaces {
            let spec = SelfSubjectRulesReviewSpec { namespace: Some(namespace.clone()) };
            let review = self.review(SelfSubjectRulesReview { spec, ..SelfSubjectRulesReview::default() }).await?;
            let rules = review.status.into_iter().flat_map(|status| status.resource_rules);
            let marked = rules.filter(|rule| rule.verbs.iter().any(|verb| verb == "give-up"));
            let names = marked.filter_map(|rule| rule.resource_names).flatten();
            bindings.extend(names.map(|name| Key::new(namespace, &name)));
        }
        Ok(bindings)
    }

    /// Sends, as dry runs, one write that each policy forbids. Returns the worse outcome.
    async fn try_forbidden_writes(&self) -> Result<DryRun, Error> {
        for _ in 0..DRY_RUNS {
            let labels = Some([("planwatch.dev/dry-run".into(), "true".into())].into());
            let label = MergePatch::<()> { metadata: ObjectMeta { labels, ..ObjectMeta::default() }, status: None };
            let crd = self.dry_run(&columns::crds(), Target::Object(columns::PLAN_CRD), &label).await?;
            let plan = self.cache.lock().snapshot.keys(Kind::Plan).pop();
            let status = match plan {
                Some(plan) => {
                    let status = Some(PlanStatus { latest_hash: "planwatch-dry-run" });
                    let hash = MergePatch { metadata: ObjectMeta::default(), status };
                    self.dry_run(&plans::collection(&plan.namespace), Target::Status(&plan.name), &hash).await?
                }
                None => DryRun::NotPossible,
            };
            if crd.max(status) != DryRun::Accepted {
                return Ok(crd.max(status));
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        Ok(DryRun::Accepted)
    }

    async fn dry_run(&self, within: &Collection, target: Target<'_>, patch: &impl Serialize) -> Result<DryRun, Error> {
        match self.cluster.try_patch(within, target, patch).await {
            Ok(()) => Ok(DryRun::Accepted),
            // RBAC answers 403, and the policies 422.
            Err(error) if matches!(error.code(), Some(403 | 422)) => Ok(DryRun::Refused),
            Err(error) if error.code() == Some(404) => Ok(DryRun::NotPossible),
            Err(error) => Err(error),
        }
    }

    async fn give_up(&self, bindings: &BTreeSet<Key>, why: &'static str) -> Result<(), Error> {
        // The last chance to remove conditions that would go stale. Any that stay are reported as stale.
        if *self.reports_only.borrow() != Some(FLAG_IS_OFF) {
            self.set(Some(why));
            _ = tokio::time::timeout(CLEANUP_TIMEOUT, cleanup(&self.cluster, self.namespace.as_deref())).await;
        }
        // RoleBindings first: the permission to delete one may come from the ClusterRoleBinding.
        let namespaced = bindings.iter().map(|key| (Collection::of::<RoleBinding>(Some(&key.namespace)), &key.name));
        let cluster_wide = bindings.iter().map(|key| (Collection::of::<ClusterRoleBinding>(None), &key.name));
        let mut deleted = 0;
        let mut refusal = None;
        for (collection, name) in namespaced.chain(cluster_wide).collect::<Vec<_>>() {
            let binding = format!("{}/{name}", collection.path());
            match self.cluster.delete(&collection, name, &DeleteParams::default()).await {
                Ok(()) => {
                    tracing::warn!(binding, "deleted planwatch's own binding, because no admission policy confines it");
                    deleted += 1;
                }
                // A role is bound in only one of the two ways.
                Err(error) if matches!(error.code(), Some(403 | 404)) => refusal = Some(error),
                Err(error) => return Err(error),
            }
        }
        refusal.filter(|_| deleted == 0).map_or(Ok(()), Err)
    }
}
