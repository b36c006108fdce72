//! What is wrong with a value in a Plan, and what it should look like.

use jiff::civil::Time;

use crate::model::Toleration;

/// A variant's one string or number is the value as it was written.
#[derive(Clone, Debug, PartialEq)]
#[rustfmt::skip]
pub enum Problem {
    // Any field
    Malformed { value: String, wanted: Form },
    MalformedUnquoted(Form),
    WrongType { json: String, wanted: Form },
    PastInt32 { number: i64, wanted: Form },

    // Names, labels and selectors
    NameTooLong, MalformedKey, ReservedLabel, NoLabelValue(String),
    LabelTooLong { value: String, length: usize },
    /// With what is wrong in it.
    InvalidSelector(String),
    InvalidToleration(Box<Toleration>),

    // The version and the images
    NoVersion, NoUrl, NoImage, ChannelGivesNoLabel(String),
    VersionIsNoLabel { version: String, example: Option<String> },
    NoImageReference { image: String, why: &'static str },

    // The window and other times
    NoDays, DaysAreNoList, UnknownDay(String),
    /// The CRD does not list it, though SUC may know it.
    UnlistedDay(String),
    WindowOfOneSecond { time: Time, zone: String },
    NoDuration(String), Negative, DelayPastTtl, DeadlineOverflows,

    // The drain
    BothDeleteOptions, TimeoutPastInt32(f64), TimeoutInNanoseconds(f64), TimeoutTooShort(String),

    // Volumes and Secrets
    NoSecretPath, NoVolumeSource, UnmadeVolume(String), MalformedSecretVolume(String),
    /// `by` is the field that has it too, or `None` for SUC itself.
    Taken { what: Claim, value: String, by: Option<String> },
    InvalidMode { mode: i64, meant: i64 },

    // Variables. The lists are the sources to choose from.
    NoSource(&'static [&'static str]), SeveralSources(&'static [&'static str]),
    ValueAndSource, NeedsEmptyDir, NoSuchContainer(String),

    // The security context
    RunsAsRoot, PrivilegedWithoutEscalation, NeedsLocalhost, MixedHostProcess,
}

/// What must be unique in a pod.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    VolumeName,
    MountPath,
}

/// What a field takes.
#[derive(Clone, Debug, PartialEq)]
#[rustfmt::skip]
pub enum Form {
    Boolean, Integer, Text, List, Map, YamlList, YamlMap, OfTheSchema, Quantity, Duration, Seconds, Mode, Id, Days,
    Time, TimeZone, DnsLabel, Subdomain, LabelKey, LabelValue, DataKey, VariableName, Resource, Divisor, CpuDivisor,
    HostPath, ContainerPath, ProfileType, ProfileName, ProfilePath, CredentialSpec, WindowsAccount,
    Exactly(&'static str),
    /// With the paths that this cluster serves.
    FieldPath(Vec<&'static str>),
}
