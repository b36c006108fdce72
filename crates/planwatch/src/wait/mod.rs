//! `planwatch wait`.

mod follow;
mod progress;
mod screen;

use std::process::ExitCode;
use std::time::Duration;

use jiff::SignedDuration;
use planwatch_source::Monitor;
use tokio::signal::unix::{SignalKind, signal};

use self::follow::{End, Follower};
pub use self::progress::Line;
use self::screen::Screen;
use crate::args::{ClusterArgs, WaitArgs};
use crate::names::Wanted;
use crate::{Error, console, render};

pub async fn wait(cluster: &ClusterArgs, args: &WaitArgs) -> Result<ExitCode, Error> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let wanted = Wanted { namespace: cluster.namespace.as_deref(), names: &args.plans };
    let mut follower = Follower::new(wanted, &args.ignore, args.grace.try_into().unwrap_or(SignedDuration::MAX));
    let mut screen = Screen::new();
    let follow = async {
        let live = cluster.connection().open().await?;
        let monitor = Monitor::follow(&live, wanted.namespace, args.ignore.clone()).await?;
        follower.follow(monitor, &mut screen).await
    };
    let end = tokio::select! {
        end = follow => end?,
        () = tokio::time::sleep(if args.timeout.is_zero() { Duration::MAX } else { args.timeout }) => End::TimedOut,
        _ = interrupt.recv() => End::Signal(SignalKind::interrupt()),
        _ = terminate.recv() => End::Signal(SignalKind::terminate()),
    };
    screen.erase()?;
    if !args.logs.are_shown() {
        follower.hide_logs();
    }
    console::print(&render::wait::ending(&follower.ending(end, args.timeout)), true)?;
    Ok(ExitCode::from(match end {
        End::Done => 0,
        End::Stalled => 1,
        End::TimedOut => 3,
        End::Signal(kind) => u8::try_from(128 + kind.as_raw_value()).unwrap_or(u8::MAX),
    }))
}
