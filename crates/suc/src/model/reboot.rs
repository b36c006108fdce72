//! Whether a Plan's upgrade step reboots its node.

use serde::Serialize;

use crate::model::spec::PlanContainer;

/// A script with one of these words may skip its reboot.
const CONDITIONS: [&str; 8] = ["if", "case", "while", "until", "test", "[", "[[", "exit"];
/// These only mention a reboot.
const MENTIONS: [&str; 5] = ["echo", "printf", "logger", "touch", "last"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Reboot {
    /// The step's command reboots the node whenever it succeeds.
    Certain,
    /// The Plan does not show what the step does.
    Possible,
}

impl PlanContainer {
    /// It can tell only before pruning.
    pub(super) fn always_reboots(&self) -> bool {
        always_reboots(&[&self.command[..], &self.args].concat().join(" "))
    }
}

fn always_reboots(script: &str) -> bool {
    let lines = script.lines().map(|line| line.split('#').next().unwrap_or_default());
    let commands: Vec<Vec<&str>> = lines
        .flat_map(|line| line.split([';', '&']))
        .map(|command| command.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect())
        .collect();
    let is_condition =
        |word: &&str| CONDITIONS.contains(word) || word.contains('|') || word.contains("needs-restarting");
    let reboots = |words: &Vec<&str>| {
        let has = |name: &str| words.iter().any(|word| word.rsplit('/').next() == Some(name));
        (has("reboot") || has("--reboot") || (has("shutdown") && has("-r"))) && !MENTIONS.into_iter().any(has)
    };
    commands.iter().any(reboots) && !commands.iter().flatten().any(is_condition)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_reboot_that_depends_on_nothing_but_success_is_certain() {
        for (script, expected) in [
            ("chroot /host sh -c apt-get -y upgrade && reboot", true),
            ("sh -c dnf -y update\nchroot /host /usr/bin/systemctl reboot", true),
            ("chroot /host shutdown -r now", true),
            ("--node=a --reboot", true),
            ("sh -c if [ -f /var/run/reboot-required ]; then reboot; fi", false),
            ("sh -c needs-restarting -r || reboot", false),
            ("sh -c touch /var/run/reboot-required; echo 'please reboot'", false),
            ("sh -c true # reboot by hand", false),
            ("chroot /host sh /run/system-upgrade/secrets/os/upgrade.sh", false),
        ] {
            assert_eq!(always_reboots(script), expected, "{script}");
        }
    }
}
