//! SUC's Plan.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::Value;

use super::applied::{self, Manager};
use super::{Condition, Labels, Meta, Scalar, Selector, Taint, Toleration, admitted, api_structs, condition, label};
use crate::distribution::Distribution;
use crate::redact::{self, SecretUrl};
use crate::rollout::hash;

api_structs! {
    #[serde(from = "WholePlan")]
    pub struct Plan {
        pub metadata: Meta,
        pub spec: PlanSpec,
        pub status: PlanStatus,
        /// Dotted paths of the values that still hold a `${…}` placeholder in the Plan's file.
        #[serde(skip)]
        pub unrendered: Vec<String>,
        /// The fields in the Plan's file that its schema does not know.
        #[serde(skip_serializing)]
        pub unknown_fields: Vec<UnknownField>,
        /// `None` in a snapshot of the first release, which also lacks some fields of the spec.
        pub digests: Option<PlanDigests>,
        /// It comes from a file and differs from the cluster's, so SUC has not seen it yet.
        #[serde(skip)]
        pub unapplied: bool,
        /// When its spec was last written, by the API server's own record.
        pub edited: Option<Timestamp>,
        /// `spec.channel` as it was written, if redacting changed it. A snapshot does not hold it.
        #[serde(skip)]
        pub secret_channel: Option<SecretUrl>,
        /// The digest of that URL, which tells apart two channels that are redacted alike.
        #[serde(skip_serializing_if = "String::is_empty")]
        pub channel_digest: String,
    }

    /// Stands for the parts of a Plan that may hold credentials, so that an edit to them still shows.
    pub struct PlanDigests {
        /// Of the commands, arguments and env values.
        pub containers: String,
        /// One for each annotation that SUC copies to its pods.
        pub pod_metadata: BTreeSet<String>,
        /// One for the key of each label and annotation that SUC copies, and that an apply without it would remove.
        pub applied_keys: BTreeSet<String>,
        /// One for the key of each label and annotation that SUC copies.
        #[serde(skip)]
        pub keys: BTreeSet<String>,
        /// Of what the digest annotation adds to SUC's hash. Empty if that is nothing.
        pub hashed_fields: String,
        /// SUC's hash for `spec.version`, where it can be told from the Plan alone.
        #[serde(skip)]
        pub hash: Option<String>,
    }

    /// A Plan as the API has it, before its annotations are dropped.
    struct WholePlan {
        metadata: WholeMeta,
        spec: PlanSpec,
        status: PlanStatus,
        unknown_fields: Vec<UnknownField>,
        digests: Option<PlanDigests>,
        edited: Option<Timestamp>,
        channel_digest: String,
    }

    struct WholeMeta {
        /// Not left to `rest`, where an error would lose its path.
        labels: Labels,
        annotations: Labels,
        managed_fields: Vec<Manager>,
        #[serde(flatten)]
        rest: Meta,
    }

    pub struct UnknownField {
        pub path: String,
        /// The path that was probably meant.
        pub likely: Option<String>,
    }

    pub struct PlanSpec {
        pub concurrency: i64,
        pub node_selector: Option<Selector>,
        pub tolerations: Vec<Toleration>,
        pub version: String,
        /// Without its credentials.
        pub channel: String,
        pub service_account_name: String,
        pub priority_class_name: String,
        pub job_active_deadline_secs: Option<i64>,
        pub exclusive: bool,
        pub cordon: bool,
        pub drain: Option<Drain>,
        pub prepare: Option<PlanContainer>,
        pub upgrade: PlanContainer,
        pub secrets: Vec<PlanSecret>,
        /// A Go duration, as it was written.
        pub post_complete_delay: OptionalText,
        #[serde(skip_serializing_if = "Labels::is_empty")]
        pub post_complete_labels: Labels,
        pub window: Value,
        pub image_pull_secrets: Value,
    }

    pub struct Drain {
        pub timeout: Option<Scalar>,
        pub grace_period: Option<i64>,
        pub force: bool,
        pub disable_eviction: bool,
        pub ignore_daemon_sets: Option<bool>,
        pub delete_local_data: Option<bool>,
        pub delete_emptydir_data: Option<bool>,
        pub skip_wait_for_delete_timeout: i64,
        pub pod_selector: Option<Selector>,
    }

    pub struct PlanContainer {
        pub image: String,
        /// Emptied by pruning, as are `args`, but for the name of a Plan to wait for.
        pub command: Vec<String>,
        pub args: Vec<String>,
        pub envs: Vec<PlanEnv>,
        pub env_from: Value,
        pub volumes: Vec<PlanVolume>,
        pub security_context: Value,
    }

    pub struct PlanEnv {
        pub name: String,
        /// Emptied by pruning, which sets `has_value`.
        pub value: String,
        pub has_value: bool,
        pub value_from: Value,
    }

    pub struct PlanVolume {
        pub name: String,
        pub source: OptionalText,
        pub destination: String,
    }

    #[serde(from = "WrittenSecret")]
    pub struct PlanSecret {
        pub name: String,
        pub path: String,
        /// Whether `path` is there at all. The CRD demands it, but takes an empty one.
        pub has_path: bool,
        pub ignore_updates: bool,
        pub default_mode: Option<i64>,
    }

    struct WrittenSecret {
        name: String,
        path: Option<String>,
        has_path: Option<bool>,
        ignore_updates: bool,
        default_mode: Option<i64>,
    }

    pub struct PlanStatus {
        pub conditions: Vec<Condition>,
        pub latest_version: String,
        pub latest_hash: String,
        /// Hostname labels, not node names.
        pub applying: Vec<String>,
    }
}

/// Text that reads as empty when it is absent, in a field where the two fare differently.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct OptionalText(Option<String>);

impl OptionalText {
    pub fn is_set(&self) -> bool {
        self.0.is_some()
    }

    pub fn clear(&mut self) {
        self.0 = None;
    }
}

impl std::ops::Deref for OptionalText {
    type Target = str;

    fn deref(&self) -> &str {
        self.0.as_deref().unwrap_or_default()
    }
}

impl From<WholePlan> for Plan {
    fn from(whole: WholePlan) -> Self {
        let WholePlan { metadata, spec, status, unknown_fields, digests, edited, channel_digest } = whole;
        let WholeMeta { labels, annotations, managed_fields, rest } = metadata;
        let metadata = Meta { labels, ..rest };
        let edited = managed_fields.iter().filter_map(Manager::spec_written_at).max().or(edited);
        let digests = digests.or_else(|| {
            Some(PlanDigests {
                applied_keys: applied::removable_keys(&metadata, &annotations, &managed_fields),
                keys: applied::keys(&metadata.labels, &annotations),
                ..hash::digests(&spec, &metadata.labels, &annotations)
            })
        });
        let mut plan =
            Self { metadata, spec, status, unknown_fields, digests, edited, channel_digest, ..Self::default() };
        plan.redact();
        plan
    }
}

impl From<WrittenSecret> for PlanSecret {
    fn from(WrittenSecret { name, path, has_path, ignore_updates, default_mode }: WrittenSecret) -> Self {
        let has_path = has_path.unwrap_or(path.is_some());
        Self { name, path: path.unwrap_or_default(), has_path, ignore_updates, default_mode }
    }
}

impl Plan {
    pub const SUC_CONDITIONS: [&str; 3] = ["Complete", "Validated", "LatestResolved"];

    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    pub fn namespace(&self) -> &str {
        &self.metadata.namespace
    }

    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        condition(&self.status.conditions, kind)
    }

    /// The version it upgrades to, spelled as an image tag. Empty for a channel that is not resolved.
    pub fn version(&self) -> String {
        if self.spec.version.is_empty() {
            self.status.latest_version.clone()
        } else {
            self.spec.version.replace('+', "-")
        }
    }

    /// The hash of the current rollout. There is none until SUC has caught up with the spec's version.
    pub fn hash(&self) -> Option<&str> {
        let current = self.status.latest_version.is_empty() || self.status.latest_version == self.version();
        Some(self.status.latest_hash.as_str()).filter(|hash| current && !hash.is_empty())
    }

    pub(crate) fn edited_at(&self) -> Option<Timestamp> {
        self.edited.or(self.metadata.creation_timestamp.filter(|_| self.metadata.generation.is_none_or(|own| own == 1)))
    }

    pub fn hash_label(&self) -> String {
        format!("{}{}", label::HASH, self.name())
    }

    /// The tolerations that its pods end up with: SUC's for a cordon, the Plan's own, and admission's.
    pub fn pod_tolerations(&self) -> Vec<Toleration> {
        let cordon = Toleration::exists(Taint::CORDON, "NoSchedule");
        admitted([cordon].into_iter().chain(self.spec.tolerations.iter().cloned()).collect())
    }

    /// The Plan that its `prepare` step waits for. Other images than k3s' and RKE2's use the step for other things.
    pub fn waits_for(&self) -> Option<&str> {
        let prepare = self.spec.prepare.as_ref().filter(|prepare| Distribution::of_image(&prepare.image).is_some())?;
        match prepare.args.as_slice() {
            [verb, name, ..] if verb == "prepare" && !name.is_empty() => Some(name),
            _ => None,
        }
    }

    /// Whether its `prepare` step runs the wait of a k3s or RKE2 image, and names no Plan to wait for.
    pub(crate) fn waits_for_nobody(&self) -> bool {
        let prepare = self.spec.prepare.as_ref().filter(|prepare| Distribution::of_image(&prepare.image).is_some());
        let waits = |prepare: &PlanContainer| {
            prepare.command.is_empty() && prepare.args.first().is_some_and(|verb| verb == "prepare")
        };
        prepare.is_some_and(waits) && self.waits_for().is_none()
    }

    /// Whether the value at this dotted path, or one inside it, is a placeholder.
    pub fn is_unrendered(&self, path: &str) -> bool {
        let within = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.unrendered.iter().any(|unrendered| within(unrendered, path) || within(path, unrendered))
    }

    /// Whether the two differ at most in conditions that are not SUC's, and so get the same verdicts.
    pub fn is_judged_like(&self, other: &Self) -> bool {
        let judged = |plan: &Self| {
            let mut plan = plan.clone();
            plan.status.conditions.retain(|condition| Self::SUC_CONDITIONS.contains(&condition.kind.as_str()));
            plan
        };
        judged(self) == judged(other)
    }

    /// The channel's URL for a request to it. There is none if only a redacted one is known.
    pub(crate) fn channel_url(&self) -> Option<SecretUrl> {
        let plain = || (!redact::is_redacted(&self.spec.channel)).then(|| SecretUrl::new(self.spec.channel.clone()));
        self.secret_channel.clone().or_else(plain)
    }

    /// Removes the channel's credentials from the spec, and from what SUC has copied to the status.
    pub fn redact(&mut self) {
        self.status.latest_version = redact::version(&self.status.latest_version, &self.spec.channel);
        if self.spec.version.contains("://") {
            self.spec.version = redact::url(&self.spec.version);
        }
        let redacted = redact::url(&self.spec.channel);
        if redacted != self.spec.channel {
            let written = std::mem::replace(&mut self.spec.channel, redacted);
            self.channel_digest = hash::sha224(&[&written]);
            self.secret_channel = Some(SecretUrl::new(written));
        }
        // No rule quotes the other conditions. The controller must see its own as they are stored, to correct them.
        let of_suc = self.status.conditions.iter_mut().filter(|own| Self::SUC_CONDITIONS.contains(&&*own.kind));
        of_suc.for_each(Condition::redact);
    }

    /// Drops the commands, arguments and env values that no rule reads, as they may hold credentials.
    pub(crate) fn prune(&mut self) {
        let kept = if self.waits_for().is_some() { 2 } else { usize::from(self.waits_for_nobody()) };
        self.spec.prepare.iter_mut().for_each(|prepare| prepare.args.truncate(kept));
        self.spec.upgrade.args.clear();
        for container in self.spec.prepare.iter_mut().chain([&mut self.spec.upgrade]) {
            container.command.clear();
            for env in &mut container.envs {
                env.has_value |= !std::mem::take(&mut env.value).is_empty();
                // A name says what its value is for. One that nobody could refuse or need to quote is not kept.
                let is_plain = env.name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                    && env.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                if is_plain && env.value_from.is_null() {
                    env.name = "_".into();
                } else if let Some((name, _value)) = env.name.split_once('=') {
                    env.name = format!("{name}=…");
                }
            }
        }
    }
}
