//! Why a Plan's status may not be that of its present spec.

use crate::report::standing::{Lag, Uptake};
use crate::wording::suc::owed;

impl Uptake {
    /// Why the Plan's status cannot be trusted yet.
    pub fn doubt(&self) -> Option<String> {
        let lag = match self {
            Self::Confirmed | Self::Assumed => return None,
            Self::NoSignOfSuc => {
                return Some("Nothing shows that SUC has seen the Plan's last change, or that SUC is running.".into());
            }
            Self::Behind(lag) | Self::Awaited(lag) => lag,
        };
        Some(match lag {
            Lag::NotAccepted => "SUC has not accepted the Plan.".into(),
            Lag::Owes(what) => owed(what),
            Lag::ChannelNotAsked => "SUC has not asked the channel yet.".into(),
            Lag::NextPoll => {
                "The Plan has changed since SUC asked its channel, and SUC asks again after 15 minutes.".into()
            }
            Lag::Failing(error) => format!("SUC fails to process the Plan: {error}"),
            Lag::Reaction => "SUC may not have picked up the Plan's last change yet.".into(),
        })
    }
}
