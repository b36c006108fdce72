//! Asks for what is never listed: SUC's ConfigMap, logs, and the answers of registries, channels and admission.

use crate::facts::base::{Clock, Facts};
use crate::key::Key;
use crate::model::SettingValues;
use crate::needs::logs::LogSource;
use crate::needs::need::{Answer, Need};
use crate::needs::probes::{Probe, Probed};
use crate::needs::unknown::{Known, Unknown};

impl Facts<'_> {
    /// SUC's settings in a ConfigMap.
    pub fn setting_values(&self, config_map: Key) -> Known<&SettingValues> {
        const CHECK: &str = "SUC's settings";
        let need = Need::settings(config_map);
        let known = match self.answer(&need) {
            Some(Answer::Settings(values)) => Ok(values),
            Some(Answer::Unavailable(why)) => Err(Unknown::new(CHECK, why)),
            _ => Err(Unknown::new(CHECK, format!("the input does not hold {need}"))),
        };
        self.asked.needs.borrow_mut().insert(need);
        known
    }

    pub fn log(&self, source: &LogSource) -> Known<Vec<String>> {
        let need = Need::Log(source.clone());
        let known = match self.answer(&need) {
            Some(Answer::Log(lines)) => Ok(lines.clone()),
            Some(Answer::Unavailable(why)) => Err(Unknown::of_plan("Logs", why)),
            // The controller fetches it in the background. To say so would be a write for each try of a step.
            None if self.clock == Clock::Caller => Ok(Vec::new()),
            _ => Err(Unknown::of_plan("Logs", "the input holds no logs")),
        };
        self.asked.needs.borrow_mut().insert(need);
        known
    }

    /// Whether the caller probes at all. If not, one line says so for every probe of every Plan.
    pub fn probing(&self) -> Known<()> {
        self.mode
            .probing
            .then_some(())
            .ok_or_else(|| Unknown::new("Images, channels and admission", "add --probe to ask"))
    }

    pub fn probe(&self, probe: Probe) -> Known<&Probed> {
        self.probing()?;
        let need = Need::Probe(probe);
        self.asked.needs.borrow_mut().insert(need.clone());
        let why = match self.answer(&need) {
            Some(Answer::Probed(found)) => return Ok(found),
            Some(Answer::Unavailable(why)) => why,
            _ => "no answer yet",
        };
        Err(match need {
            Need::Probe(Probe::Image { .. }) => Unknown::new("ImageNotFound", format!("{need}: {why}")),
            Need::Probe(Probe::Presence { .. }) => Unknown::new("PodLost", why),
            Need::Probe(Probe::Channel { .. }) => Unknown::of_plan("The channel", why),
            _ => Unknown::new("Admission", why),
        })
    }
}
