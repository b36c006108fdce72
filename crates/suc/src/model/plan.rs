//! SUC's Plan.

use jiff::Timestamp;
use planwatch_cluster::api_structs;
use planwatch_cluster::model::{Condition, Labels, Meta, Requirement, Taint, Toleration, admitted, condition};
use planwatch_cluster::redact::SecretUrl;
use planwatch_cluster::{Distribution, Key, Minor, Release, redact, split_image};
use planwatch_drain::Options;

use crate::applied::Manager;
use crate::model::label;
use crate::model::reboot::Reboot;
use crate::model::spec::{PlanContainer, PlanDigests, PlanSpec};
use crate::{applied, hash};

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
        /// What is left of the upgrade step's command after pruning.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub always_reboots: bool,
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
        always_reboots: bool,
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

    pub struct PlanStatus {
        pub conditions: Vec<Condition>,
        pub latest_version: String,
        pub latest_hash: String,
        /// Hostname labels, not node names.
        pub applying: Vec<String>,
    }
}

impl From<WholePlan> for Plan {
    fn from(whole: WholePlan) -> Self {
        let WholePlan { metadata, spec, status, unknown_fields, digests, edited, channel_digest, always_reboots } =
            whole;
        let always_reboots = always_reboots || spec.upgrade.always_reboots();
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
        let mut plan = Self {
            metadata,
            spec,
            status,
            unknown_fields,
            digests,
            edited,
            channel_digest,
            always_reboots,
            ..Self::default()
        };
        plan.redact();
        plan
    }
}

impl Plan {
    /// Whether Rancher generates it, and so undoes an edit of it.
    pub fn is_managed_by_rancher(&self) -> bool {
        self.metadata.label("rancher-managed").is_some_and(|value| value != "false")
    }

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

    pub fn edited_at(&self) -> Option<Timestamp> {
        self.edited.or(self
            .metadata
            .creation_timestamp
            .filter(|_| self.metadata.generation.is_none_or(|generation| generation == 1)))
    }

    /// The hash that SUC will give the Plan, unless that depends on something unknown, such as a Secret's content.
    pub fn expected_hash(&self) -> Option<String> {
        let (digests, version) = (self.digests.as_ref()?, self.version());
        if version.is_empty()
            || redact::is_redacted(&version)
            || !self.unrendered.is_empty()
            || !hash::hashed_secrets(&self.spec).is_empty()
        {
            return None;
        }
        let plain =
            || digests.hashed_fields.is_empty().then(|| hash::sha224(&[&version, &self.spec.service_account_name]));
        digests.hash.clone().or_else(plain)
    }

    /// The ServiceAccount that its pods run as.
    pub fn account(&self) -> Key {
        let name = &self.spec.service_account_name;
        Key::new(self.namespace(), if name.is_empty() { "default" } else { name })
    }

    pub fn distribution(&self) -> Option<Distribution> {
        Distribution::of_image(&self.spec.upgrade.image)
    }

    /// What a k3s or RKE2 Plan installs. SUC leaves a tagged image alone, so a tag wins over the Plan's version.
    pub fn installs(&self) -> Option<Release> {
        self.distribution()?;
        Release::parse(split_image(&self.spec.upgrade.image).1.unwrap_or(&self.version()))
    }

    /// The same for the minor version alone, which the URL of a channel such as `…/channels/v1.33` names too.
    pub fn installs_minor(&self) -> Option<Minor> {
        let is_open = self.version().is_empty() && split_image(&self.spec.upgrade.image).1.is_none();
        self.distribution()?;
        if is_open { self.minor_of_channel() } else { self.installs().as_ref().map(Release::minor) }
    }

    /// The minor version that the last segment of the Plan's channel names, if it names one.
    pub fn minor_of_channel(&self) -> Option<Minor> {
        let last = self.spec.channel.split(['?', '#']).next()?.trim_end_matches('/').rsplit('/').next()?;
        let mut numbers = last.strip_prefix('v')?.split(['.', '-']).map(str::parse);
        Some(Minor(numbers.next()?.ok()?, numbers.next()?.ok()?))
    }

    /// Whether its Jobs cordon their nodes. A drain begins with a cordon.
    pub fn cordons(&self) -> bool {
        self.spec.cordon || self.spec.drain.is_some()
    }

    /// `None` for the images of k3s and RKE2, which restart only Kubernetes and leave the pods running.
    pub fn reboot(&self) -> Option<Reboot> {
        self.distribution().is_none().then_some(if self.always_reboots { Reboot::Certain } else { Reboot::Possible })
    }

    /// Whether its Jobs restart Kubernetes on their nodes. For an unknown image, a cordon or a drain shows that.
    pub fn restarts_nodes(&self) -> bool {
        self.distribution().is_some() || self.cordons()
    }

    /// The options that SUC passes to `kubectl drain`.
    pub fn drain_options(&self) -> Option<Options> {
        let drain = self.spec.drain.as_ref()?;
        let mut pod_selector = drain.pod_selector.clone().unwrap_or_default();
        pod_selector.match_expressions.push(Requirement::new(label::CONTROLLER, "DoesNotExist", []));
        Some(Options {
            force: drain.force,
            ignore_daemon_sets: drain.ignore_daemon_sets != Some(false),
            delete_emptydir_data: ![drain.delete_local_data, drain.delete_emptydir_data].contains(&Some(false)),
            disable_eviction: drain.disable_eviction,
            skip_wait_for_delete_timeout: drain.skip_wait_for_delete_timeout,
            grace_period: drain.grace_period.filter(|seconds| *seconds >= 0),
            pod_selector,
        })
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
    pub fn waits_for_nobody(&self) -> bool {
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
    pub fn channel_url(&self) -> Option<SecretUrl> {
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
        let of_suc =
            self.status.conditions.iter_mut().filter(|condition| Self::SUC_CONDITIONS.contains(&&*condition.kind));
        of_suc.for_each(Condition::redact);
    }

    /// Drops the commands, arguments and env values that no rule reads, as they may hold credentials.
    pub fn prune(&mut self) {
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
