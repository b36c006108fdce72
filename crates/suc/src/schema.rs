//! The fields of a Plan and their types, as of SUC v0.20.

use FieldType::{Any, Flag, Integer, Kubernetes, List, Object, Quantity, Text};

pub enum FieldType {
    Any,
    Text,
    Flag,
    Integer,
    Quantity,
    List(&'static FieldType),
    Object(&'static [(&'static str, FieldType)]),
    /// A type that Kubernetes defines, and to which any of its versions may add a field.
    Kubernetes(&'static FieldType),
}

const TEXTS: FieldType = List(&Text);
const WINDOW: FieldType = Object(&[("days", TEXTS), ("startTime", Text), ("endTime", Text), ("timeZone", Text)]);
const SOURCE: FieldType = Object(&[("name", Text), ("optional", Flag)]);
const ENV_FROM: FieldType = List(&Object(&[("prefix", Text), ("configMapRef", SOURCE), ("secretRef", SOURCE)]));
const KEY: FieldType = Object(&[("name", Text), ("key", Text), ("optional", Flag)]);
const VALUE_FROM: FieldType = Object(&[
    ("configMapKeyRef", KEY),
    ("secretKeyRef", KEY),
    ("fileKeyRef", Object(&[("volumeName", Text), ("path", Text), ("key", Text), ("optional", Flag)])),
    ("fieldRef", Object(&[("apiVersion", Text), ("fieldPath", Text)])),
    ("resourceFieldRef", Object(&[("containerName", Text), ("resource", Text), ("divisor", Quantity)])),
]);
const PROFILE: FieldType = Object(&[("type", Text), ("localhostProfile", Text)]);
const SECURITY_CONTEXT: FieldType = Object(&[
    ("allowPrivilegeEscalation", Flag),
    ("appArmorProfile", PROFILE),
    ("capabilities", Object(&[("add", TEXTS), ("drop", TEXTS)])),
    ("privileged", Flag),
    ("procMount", Text),
    ("readOnlyRootFilesystem", Flag),
    ("runAsGroup", Integer),
    ("runAsNonRoot", Flag),
    ("runAsUser", Integer),
    ("seLinuxOptions", Object(&[("level", Text), ("role", Text), ("type", Text), ("user", Text)])),
    ("seccompProfile", PROFILE),
    (
        "windowsOptions",
        Object(&[
            ("gmsaCredentialSpec", Text),
            ("gmsaCredentialSpecName", Text),
            ("hostProcess", Flag),
            ("runAsUserName", Text),
        ]),
    ),
]);

const TERM: FieldType = Object(&[("key", Text), ("operator", Text), ("values", TEXTS)]);
const SELECTOR: FieldType = Object(&[("matchLabels", Any), ("matchExpressions", List(&TERM))]);
const CONTAINER: FieldType = Object(&[
    ("image", Text),
    ("command", TEXTS),
    ("args", TEXTS),
    ("envs", List(&Object(&[("name", Text), ("value", Text), ("valueFrom", Kubernetes(&VALUE_FROM))]))),
    ("envFrom", Kubernetes(&ENV_FROM)),
    ("volumes", List(&Object(&[("name", Text), ("source", Text), ("destination", Text)]))),
    ("securityContext", Kubernetes(&SECURITY_CONTEXT)),
]);
const DRAIN: FieldType = Object(&[
    ("deleteEmptydirData", Flag),
    ("deleteLocalData", Flag),
    ("disableEviction", Flag),
    ("force", Flag),
    ("gracePeriod", Integer),
    ("ignoreDaemonSets", Flag),
    ("podSelector", SELECTOR),
    ("skipWaitForDeleteTimeout", Integer),
    ("timeout", Any),
]);
const TOLERATION: FieldType =
    Object(&[("key", Text), ("operator", Text), ("value", Text), ("effect", Text), ("tolerationSeconds", Integer)]);
const SECRET: FieldType = Object(&[("name", Text), ("path", Text), ("ignoreUpdates", Flag), ("defaultMode", Integer)]);
const SPEC: FieldType = Object(&[
    ("channel", Text),
    ("concurrency", Integer),
    ("cordon", Flag),
    ("drain", DRAIN),
    ("exclusive", Flag),
    ("jobActiveDeadlineSecs", Integer),
    ("nodeSelector", SELECTOR),
    ("postCompleteDelay", Text),
    ("postCompleteLabels", Any),
    ("priorityClassName", Text),
    ("serviceAccountName", Text),
    ("upgrade", CONTAINER),
    ("prepare", CONTAINER),
    ("tolerations", List(&TOLERATION)),
    ("secrets", List(&SECRET)),
    ("imagePullSecrets", List(&Object(&[("name", Text)]))),
    ("version", Text),
    ("window", WINDOW),
]);
pub const PLAN_SCHEMA: FieldType =
    Object(&[("apiVersion", Text), ("kind", Text), ("metadata", Any), ("spec", SPEC), ("status", Any)]);

impl FieldType {
    /// The fields that SUC defines for this object, or for each item of this list.
    pub fn fields(&self) -> &'static [(&'static str, Self)] {
        match self {
            Object(fields) => fields,
            List(item) => item.fields(),
            _ => &[],
        }
    }

    /// The type at a dotted path, in which the indexes of lists are optional.
    pub fn at(&'static self, path: &str) -> Option<&'static Self> {
        let mut keys = path.split('.').filter(|key| !key.is_empty() && key.parse::<usize>().is_err());
        keys.try_fold(self, |parent, key| parent.fields().iter().find(|(name, _)| *name == key).map(|(_, field)| field))
    }
}
