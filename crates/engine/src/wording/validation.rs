//! The words for a value that is refused, and for what to write in its place.

use std::fmt;

use planwatch_cluster::text;

use crate::causes::problem::Form::{Days, Duration, LabelKey, LabelValue};
use crate::causes::problem::{Claim, Form, Problem};
use crate::model::MOST_LABEL_BYTES;

const DAYS_ADVICE: &str = "Write a list of days, such as `[saturday, sunday]`";

impl Problem {
    /// A sentence without its subject, which is the field.
    pub(super) fn predicate(&self) -> String {
        self.words().0
    }

    pub(crate) fn advice(&self) -> String {
        self.words().1
    }

    #[rustfmt::skip]
    #[expect(clippy::too_many_lines, reason = "it is a table, with one row for each problem")]
    fn words(&self) -> (String, String) {
        let label_advice = || format!("Write {LabelValue}. SUC fills in only $(LATEST_VERSION) and $(LATEST_HASH)");
        let no_label = |version|
            format!("gives the version {}, which SUC puts in a label that cannot hold it", quoted(version));
        let too_short = |shown: &str| (
            format!("is {shown}, and so has passed before any pod is evicted"),
            format!("Write {Duration}, or 0 for no limit"));
        match self {
            Self::Malformed { value, wanted } if value.is_empty() => (
                "is empty or missing".into(), format!("Write {wanted}")),
            Self::Malformed { value, wanted } => (format!("cannot be {}", quoted(value)), format!("Write {wanted}")),
            Self::MalformedUnquoted(wanted) => ("is malformed".into(), format!("Write {wanted}")),
            Self::WrongType { json, wanted } => (
                format!("is {}, which has the wrong type", quoted(json)), format!("Write {wanted}")),
            Self::PastInt32 { number, wanted } => (
                format!("is {number}, which does not fit in 32 bits"), format!("Write {wanted}")),

            Self::NameTooLong => (
                format!("goes into a label, which holds {MOST_LABEL_BYTES} characters"),
                "Delete the Plan, and make it again with a shorter name".into()),
            Self::MalformedKey => ("has a malformed key".into(), format!("Write {LabelKey}")),
            Self::ReservedLabel => (
                "is copied to the Job, where Kubernetes keeps that label for itself".into(),
                "Remove the label from the Plan".into()),
            Self::NoLabelValue(value) => (format!("is {}, which is no label value", quoted(value)), label_advice()),
            Self::LabelTooLong { value, length } => (
                format!("is {}, which comes to {length} characters", quoted(value)), label_advice()),
            Self::InvalidSelector(why) => (
                format!("is no valid selector: {why}"),
                "Write each term with a label's key, and either In or NotIn and a label's values, \
            or Exists or DoesNotExist and none".into()),
            Self::InvalidToleration(toleration) => (
                format!("is {toleration}, but {}", toleration.fault().unwrap_or("Gt and Lt need Kubernetes 1.35")),
                "Write the taint's key, value and effect as the node has them, with the operator Equal".into()),

            Self::NoVersion => (
                "is missing, and so is spec.channel".into(),
                "Write the version to upgrade to, or a channel's URL in spec.channel".into()),
            Self::NoUrl => (
                "is no HTTP or HTTPS URL".into(), "Write the channel's whole URL, beginning with https://".into()),
            Self::NoImage => ("is missing".into(), "Write the image that the step runs".into()),
            Self::ChannelGivesNoLabel(version) => (no_label(version), format!("Set spec.version to {LabelValue}")),
            Self::VersionIsNoLabel { version, example: Some(example) } => (
                no_label(version), format!("Write {LabelValue}, such as `{example}`")),
            Self::VersionIsNoLabel { version, .. } => (no_label(version), format!("Write {LabelValue}")),
            Self::NoImageReference { image, why } => (
                format!("is {}, which is no image reference, as {why}", quoted(image)),
                "Write it as [HOST/]REPOSITORY[:TAG]".into()),

            Self::NoDays => ("is missing, which means no day at all".into(), DAYS_ADVICE.into()),
            Self::DaysAreNoList => ("is no list".into(), format!("Write {Days}")),
            Self::UnknownDay(day) => (format!("cannot hold {}", quoted(day)), DAYS_ADVICE.into()),
            Self::UnlistedDay(day) => (format!("cannot hold {}", quoted(day)), format!("Write {Days}")),
            Self::WindowOfOneSecond { time, zone } => (
                format!("equals startTime, so the window is only the second {time} {zone}, and SUC looks once a \
                         minute"),
                "For the whole day write \"00:00\" and \"23:59:59\"".into()),
            Self::NoDuration(value) => (
                format!("is {}, which is no duration to Go", quoted(value)), format!("Write {Duration}")),
            Self::Negative => ("is negative".into(), "Remove the minus sign".into()),
            Self::DelayPastTtl => (
                "is over 68 years, which the Job's TTL cannot hold".into(),
                "Write a shorter delay, such as `10m`".into()),
            Self::DeadlineOverflows => (
                "is so large that it overflows into the past".into(), "Write 0 for no deadline".into()),

            Self::BothDeleteOptions => (
                "is set beside deleteEmptydirData".into(), "Remove spec.drain.deleteLocalData".into()),
            Self::TimeoutPastInt32(number) => (
                format!("is {number}, and as a number it holds only 32 bits, or 2 s in nanoseconds"),
                format!("Write {Duration}")),
            Self::TimeoutInNanoseconds(number) => too_short(&format!("{number}, which as a number means nanoseconds")),
            Self::TimeoutTooShort(value) => too_short(&quoted(value)),

            Self::NoSecretPath => (
                "is missing".into(),
                "Write where to mount it, or `path: \"\"` for /run/system-upgrade/secrets/NAME".into()),
            Self::NoVolumeSource => ("is missing".into(), "Write the path on the node".into()),
            Self::UnmadeVolume(name) => (
                format!("is {}, but SUC makes only the volumes of spec.upgrade", quoted(name)),
                "List the same volume in spec.upgrade.volumes too".into()),
            Self::MalformedSecretVolume(name) => (
                format!("gives the volume name {}, which is malformed", quoted(name)),
                "Copy the Secret to a name of only lower-case letters, digits and `-`, and write that name".into()),
            Self::Taken { what, value, by } => (
                format!("gives the {what} {}, and so does {}", quoted(value), by.as_deref().unwrap_or("SUC itself")),
                format!("Give it another {what}, or remove the entry")),
            Self::InvalidMode { mode, meant } => (
                format!("is {mode}, but a mode is a decimal number from 0 to 511"),
                format!("For the mode 0{meant:o}, write {meant}")),

            Self::NoSource(kinds) => ("names no source".into(), format!("Write exactly one of {}", text::list(*kinds))),
            Self::SeveralSources(kinds) => (
                "names more than one source".into(), format!("Write exactly one of {}", text::list(*kinds))),
            Self::ValueAndSource => ("is set beside a value".into(), "Remove either value or valueFrom".into()),
            Self::NeedsEmptyDir => (
                "needs an emptyDir volume, which a Plan cannot have".into(),
                "Use a secretKeyRef or configMapKeyRef".into()),
            Self::NoSuchContainer(name) => (
                format!("is {}, and the pod has none such", quoted(name)), "Remove it".into()),

            Self::RunsAsRoot => ("is true, but the step runs as root".into(), "Remove it".into()),
            Self::PrivilegedWithoutEscalation => (
                "is false in a container that is privileged or adds CAP_SYS_ADMIN".into(), "Remove it".into()),
            Self::NeedsLocalhost => ("needs the type Localhost".into(), "Remove it, or change the type".into()),
            Self::MixedHostProcess => (
                "differs between the pod's containers".into(),
                "Set it to true in every step of a Plan for Windows nodes, and in none for other nodes".into()),
        }
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::VolumeName => "volume name",
            Self::MountPath => "mount path",
        })
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Boolean => "true or false, without quotes",
            Self::Integer => "a whole number, without quotes",
            Self::Text => "a string, in quotes",
            Self::List => "a list",
            Self::Map => "a map",
            Self::YamlList => "a list, with `- ` before each item",
            Self::YamlMap => "a map, with `name: value` on each line",
            Self::OfTheSchema => "a value of the type that `kubectl explain plans.upgrade.cattle.io --recursive` shows",
            Self::Quantity => "a quantity, such as `1m` or `1Mi`",
            Self::Duration => "a number and one of the units h, m and s, such as `90s` or `1h30m`",
            Self::Seconds => "seconds, such as 60",
            Self::Mode => "a mode, such as 420 for 0644",
            Self::Id => "an ID from 0 to 2147483647",
            Self::Days => "a list of days in lower case, such as `[saturday, sunday]`",
            Self::Time => "a time from \"00:00\" to \"23:59:59\"",
            Self::TimeZone => "a name from the IANA database, in its own case, such as `Europe/Berlin` or `UTC`",
            Self::DnsLabel => "up to 63 lower-case letters, digits and `-`, with a letter or digit at each end",
            Self::Subdomain => "a name of lower-case letters, digits, `-` and `.`, with a letter or digit at each end",
            Self::LabelKey => {
                "a key such as `patched` or `example.com/patched`: after the one optional `/`, \
    up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end"
            }
            Self::LabelValue => "up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end",
            Self::DataKey => "a key of letters, digits, `-`, `_` and `.`",
            Self::VariableName => "a name of letters, digits and `_` that begins with no digit",
            Self::Resource => "`limits.` or `requests.`, and then cpu, memory or ephemeral-storage",
            Self::Divisor => "one unit, such as `1`, `1M` or `1Mi`",
            Self::CpuDivisor => "`1` or `1m`",
            Self::HostPath => "an absolute path on the node, without `..`",
            Self::ContainerPath => "the path in the container",
            Self::ProfileType => "RuntimeDefault, Unconfined or Localhost",
            Self::ProfileName => "the profile's name, relative to the node's profiles",
            Self::ProfilePath => "the profile's path, relative to the node's profiles",
            Self::CredentialSpec => "a credential spec of up to 64 KiB",
            Self::WindowsAccount => "a Windows account, such as `NT AUTHORITY\\SYSTEM`",
            Self::Exactly(value) => return write!(f, "`{value}`"),
            Self::FieldPath(known) => {
                return write!(
                    f,
                    "one of {}, metadata.labels['KEY'] and metadata.annotations['KEY']",
                    text::list(known)
                );
            }
        })
    }
}

fn quoted(value: &str) -> String {
    format!("`{}`", text::clip(value, 80))
}
