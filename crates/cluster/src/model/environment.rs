//! Where SUC's Deployment takes its settings from. No variable but `SYSTEM_UPGRADE_*` is kept.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::redact;

const PREFIX: &str = "SYSTEM_UPGRADE_";

/// A ConfigMap's `SYSTEM_UPGRADE_*` keys.
pub type SettingValues = BTreeMap<String, String>;

/// One source of variables. In a list of them, a later one wins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum SettingSource {
    /// Every key of this ConfigMap.
    ConfigMap(String),
    Key {
        name: String,
        config_map: String,
        key: String,
    },
    Value {
        name: String,
        #[serde(default)]
        value: String,
    },
    /// A variable whose value planwatch does not read.
    Unread(String),
    /// A source that may set any variable, such as a Secret.
    AnyUnread,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container<'a> {
    name: String,
    #[serde(borrow)]
    env: Vec<Variable<'a>>,
    env_from: Vec<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Variable<'a> {
    name: String,
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    value_from: Option<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reference {
    prefix: String,
    #[serde(alias = "configMapKeyRef")]
    config_map_ref: Option<Target>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Target {
    name: String,
    key: String,
}

impl SettingSource {
    /// The sources of SUC's container in a pod template, given as JSON. There are none if that cannot be told.
    pub(super) fn of_template(json: &str) -> Vec<Self> {
        #[derive(Deserialize)]
        struct Template<'a> {
            #[serde(borrow)]
            spec: Spec<'a>,
        }
        #[derive(Deserialize)]
        struct Spec<'a> {
            #[serde(borrow)]
            containers: Vec<Container<'a>>,
        }
        let containers = serde_json::from_str::<Template>(json).map(|own| own.spec.containers).unwrap_or_default();
        let count = containers.len();
        let Some(suc) = containers.into_iter().find(|own| count == 1 || own.name.contains("system-upgrade")) else {
            return Vec::new();
        };
        let variables = suc.env.into_iter().filter(|own| own.name.starts_with(PREFIX)).map(Self::of_variable);
        suc.env_from.into_iter().filter_map(Self::of_reference).chain(variables).collect()
    }

    fn of_reference(Reference { prefix, config_map_ref }: Reference) -> Option<Self> {
        match config_map_ref {
            Some(target) if prefix.is_empty() && !target.name.is_empty() => Some(Self::ConfigMap(target.name)),
            _ => (prefix.starts_with(PREFIX) || PREFIX.starts_with(&prefix)).then_some(Self::AnyUnread),
        }
    }

    fn of_variable(Variable { name, value, value_from }: Variable) -> Self {
        match (value_from.map(|from| from.config_map_ref), value.map_or(Some(String::new()), setting)) {
            (Some(Some(Target { name: config_map, key })), _) if key.starts_with(PREFIX) && !config_map.is_empty() => {
                Self::Key { name, config_map, key }
            }
            // The kubelet expands `$(OTHER)`.
            (None, Some(value)) if !value.contains("$(") => Self::Value { name, value },
            _ => Self::Unread(name),
        }
    }

    pub fn config_map(&self) -> Option<&str> {
        match self {
            Self::ConfigMap(name) | Self::Key { config_map: name, .. } => Some(name),
            _ => None,
        }
    }
}

fn setting(json: &RawValue) -> Option<String> {
    let mut value = serde_json::from_str(json.get()).ok()?;
    redact::in_place(&mut value);
    Some(value)
}

/// The settings in a ConfigMap, given as JSON, or `None` if one of them is not a string. No other value is copied.
pub fn settings_of_config_map(json: &str) -> Option<SettingValues> {
    use serde::de::{Error, IgnoredAny, MapAccess, Visitor};

    #[derive(Deserialize)]
    struct ConfigMap<'a> {
        #[serde(borrow)]
        data: Option<&'a RawValue>,
    }
    struct Data;
    impl<'de> Visitor<'de> for Data {
        type Value = SettingValues;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a map")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<SettingValues, A::Error> {
            let mut values = SettingValues::new();
            while let Some(key) = entries.next_key::<String>()? {
                if key.starts_with(PREFIX) {
                    values.insert(key, setting(entries.next_value()?).ok_or_else(|| Error::custom("not a string"))?);
                } else {
                    entries.next_value::<IgnoredAny>()?;
                }
            }
            Ok(values)
        }
    }
    let data = serde_json::from_str::<ConfigMap>(json).ok()?.data.map_or("{}", RawValue::get);
    serde::Deserializer::deserialize_map(&mut serde_json::Deserializer::from_str(data), Data).ok()
}
