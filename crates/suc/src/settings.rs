//! SUC's own settings: the `SYSTEM_UPGRADE_*` variables of its Deployment, which it reads when it starts.

use planwatch_cluster::{Facts, Key, Known, Unknown, split_image};

use crate::model::{SettingSource, SettingValues, Workload};

pub const DEADLINE_MAX: &str = "SYSTEM_UPGRADE_JOB_ACTIVE_DEADLINE_SECONDS_MAX";
const DEADLINE: &str = "SYSTEM_UPGRADE_JOB_ACTIVE_DEADLINE_SECONDS";
const PULL_POLICY: &str = "SYSTEM_UPGRADE_JOB_IMAGE_PULL_POLICY";

/// What SUC uses when a variable is not set. The stock manifest sets other values.
const DEFAULT_DEADLINE: i64 = 600;
const DEFAULT_PULL_POLICY: &str = "IfNotPresent";

/// The variable that names the image of the cordon and drain steps.
pub fn kubectl_image_variable(windows: bool) -> &'static str {
    if windows { "SYSTEM_UPGRADE_JOB_KUBECTL_IMAGE_WINDOWS" } else { "SYSTEM_UPGRADE_JOB_KUBECTL_IMAGE" }
}

/// A method gives `None` for a setting that is not known.
pub struct Settings<'a> {
    pub deployment: &'a Workload,
    config_map: Option<(Key, Known<&'a SettingValues>)>,
}

impl<'a> Settings<'a> {
    /// There are none for a Deployment without variables, such as one in an older snapshot.
    pub(crate) fn of(facts: &'a Facts, deployment: &'a Workload) -> Option<Self> {
        let config_map = deployment.settings_config_map().map(|key| (key.clone(), facts.setting_values(key)));
        (!deployment.spec.template.setting_sources.is_empty()).then_some(Self { deployment, config_map })
    }

    /// Why the ConfigMap could not be read.
    pub fn gap(&self) -> Option<Unknown> {
        self.config_map.as_ref()?.1.clone().err()
    }

    /// The ConfigMap in which to set a variable, unless the Deployment's own `env` decides it.
    pub fn config_map_for(&self, variable: &str) -> Option<&'a str> {
        self.deployment.spec.template.setting_sources.iter().rev().find_map(|source| match source {
            SettingSource::ConfigMap(name) => Some(Some(&**name)),
            SettingSource::Key { name, .. } | SettingSource::Value { name, .. } | SettingSource::Unread(name) => {
                (name == variable).then_some(None)
            }
            SettingSource::AnyUnread => Some(None),
        })?
    }

    /// Empty if it is not set, which SUC treats alike.
    fn value(&self, variable: &str) -> Option<&'a str> {
        let values =
            |name: &str| self.config_map.as_ref().filter(|(key, _)| key.name == name)?.1.as_ref().ok().copied();
        for source in self.deployment.spec.template.setting_sources.iter().rev() {
            let found = match source {
                SettingSource::ConfigMap(name) => values(name)?.get(variable),
                SettingSource::Key { name, config_map, key } if name == variable => values(config_map)?.get(key),
                SettingSource::Value { name, value } if name == variable => Some(value),
                SettingSource::Unread(name) if name == variable => return None,
                SettingSource::AnyUnread => return None,
                _ => None,
            };
            if let Some(value) = found {
                return Some(value.as_str()).filter(|value| !value.contains("${"));
            }
        }
        Some("")
    }

    /// The seconds that a Job gets if its Plan sets none. SUC only logs a value that is not a number.
    pub fn deadline(&self) -> Option<i64> {
        Some(self.value(DEADLINE)?.parse().unwrap_or(DEFAULT_DEADLINE))
    }

    /// The most seconds that any Job gets, if a limit is known.
    pub fn deadline_max(&self) -> Option<i64> {
        self.value(DEADLINE_MAX)?.parse().ok().filter(|most| *most > 0)
    }

    pub fn pull_policy(&self) -> Option<&'a str> {
        self.value(PULL_POLICY).map(|policy| if policy.is_empty() { DEFAULT_PULL_POLICY } else { policy })
    }

    /// The image of the cordon and drain steps. Windows has no default, and that of Linux changes with SUC's version.
    pub fn kubectl_image(&self, windows: bool) -> Option<&'a str> {
        let has_known_default = !windows && self.minor().is_some_and(|minor| ((0, 15)..=(0, 20)).contains(&minor));
        match self.value(kubectl_image_variable(windows))? {
            "" => has_known_default.then_some("rancher/kubectl:v1.30.3"),
            image => Some(image),
        }
    }

    /// From v0.19.0 SUC makes no Job for a Windows node without a kubectl image for it, even if the Plan does not cordon.
    pub fn refuses_windows(&self) -> Option<bool> {
        if self.value(kubectl_image_variable(true))?.is_empty() { Some(self.minor()? >= (0, 19)) } else { Some(false) }
    }

    /// SUC's major and minor version, by its image's tag.
    fn minor(&self) -> Option<(u32, u32)> {
        let mut containers = self.deployment.spec.template.spec.containers.iter();
        let image = &containers.find(|own| own.image.contains("system-upgrade-controller"))?.image;
        let mut numbers = split_image(image.split('@').next()?).1?.strip_prefix('v')?.split('.');
        Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
    }
}
