//! A channel's version, found as SUC finds it: one GET, whose redirect is read and not followed.

use percent_encoding::percent_decode_str;
use planwatch_engine::{Probed, redact};
use reqwest::header::LOCATION;
use reqwest::redirect::Policy;
use reqwest::{StatusCode, Url};

use super::{Outcome, http};

pub(super) async fn version(channel: &str, latest: &str) -> Outcome {
    let mut url = Url::parse(channel).map_err(|error| format!("it is no URL: {error}"))?;
    // A password in the Plan is the cluster's.
    _ = (url.set_username(""), url.set_password(None));
    let mut request = http::client(&url, Policy::none())?.get(url.clone());
    // SUC also sends the cluster's ID, which is not planwatch's to give away.
    if !latest.is_empty() {
        request = request.header("X-SUC-Latest-Version", latest);
    }
    let response = request.send().await.map_err(http::failure)?;
    let location = response.headers().get(LOCATION).and_then(|location| url.join(location.to_str().ok()?).ok());
    let version = match (response.status(), location) {
        (status, Some(location)) if status.is_redirection() && location == url => {
            return Err("it redirects to itself".into());
        }
        (StatusCode::FOUND, Some(location)) => last_part(&percent_decode_str(location.path()).decode_utf8_lossy()),
        (StatusCode::FOUND, None) => return Err("it redirects to nowhere".into()),
        // A release's page is named for its version. Any other may be a proxy's, which SUC does not get.
        (status, _)
            if status.is_success() && http::is_html(&response) && last_part(url.path()).split('.').count() < 3 =>
        {
            return Err("it answers with a web page, and not with a redirect to a version".into());
        }
        (status, _) if status.is_success() || status.is_redirection() => last_part(channel),
        (status, _) => return Err(format!("it answers {status}")),
    };
    let version = redact::version(&version, channel);
    let is_word = (1..=128).contains(&version.len()) && version.chars().all(|c| c.is_ascii_graphic());
    if is_word { Ok(Probed::Version(version)) } else { Err("its answer names no version".into()) }
}

fn last_part(path: &str) -> String {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default().replace('+', "-")
}
