//! Removes credentials from URLs, wherever in a text they stand.

use std::borrow::Cow;

/// What stands in the place of a user and password, or of a query.
const MASK: &str = "REDACTED";

/// The text without the user, password, query and fragment of each URL in it. Redacting twice changes nothing more.
pub fn text(text: &str) -> Cow<'_, str> {
    if !text.contains("://") {
        return text.into();
    }
    let (mut redacted, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once("://") {
        let end = after.find(|c: char| c.is_whitespace() || "\"`<>".contains(c)).unwrap_or(after.len());
        // Punctuation at the end belongs to the sentence.
        let address = after[..end].trim_end_matches(['.', ',', ';', ':', ')', '\'', '\\']);
        redacted += before;
        redacted += "://";
        redacted += &without_credentials(address);
        rest = &after[address.len()..];
    }
    redacted += rest;
    // Go's URL parser quotes the start of a password that holds a `/`, `?` or `#` as if it were a port.
    match redacted.split_once(": invalid port \":").and_then(|(head, tail)| Some((head, tail.split_once('"')?.1))) {
        Some((head, tail)) => format!("{head}: invalid port \":{MASK}\"{tail}").into(),
        None => redacted.into(),
    }
}

/// The same for a value that is meant as one URL, even if it lacks a scheme or holds spaces.
pub fn url(url: &str) -> String {
    match url.split_once("://") {
        Some((scheme, address)) => format!("{scheme}://{}", without_credentials(address)),
        None => without_credentials(url),
    }
}

/// Whether [`url`] has removed something from this URL.
pub fn is_redacted(url: &str) -> bool {
    url.contains(MASK)
}

/// `address` is a URL without its scheme.
fn without_credentials(address: &str) -> String {
    let authority = address.split(['/', '?', '#']).next().unwrap_or_default();
    let port = authority.rsplit(']').next().and_then(|host| host.split_once(':'));
    // A password that was not percent-encoded can hold the characters that end an authority.
    let has_user = authority.contains('@') || port.is_some_and(|(_, port)| port.parse::<u16>().is_err());
    let user_end = if authority.contains('@') { authority.rfind('@') } else { address.rfind('@').filter(|_| has_user) };
    let (user, place) = user_end.map_or(("", address), |at| (MASK, &address[at..]));
    match place.find(['?', '#']) {
        Some(at) => format!("{user}{}{MASK}", &place[..=at]),
        None => format!("{user}{place}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_removed_and_the_rest_of_the_sentence_stays() {
        for (given, expected) in [
            ("https://me:hunter2@example.com/v1?token=hunter2", "https://REDACTED@example.com/v1?REDACTED"),
            ("https://hunter2@example.com:8443/v1#hunter2", "https://REDACTED@example.com:8443/v1#REDACTED"),
            ("https://me:hun/ter?2@example.com/v1", "https://REDACTED@example.com/v1"),
            ("https://me:hunter@2@example.com/v1", "https://REDACTED@example.com/v1"),
            ("https://example.com/v1?mail=me@example.com&key=hunter2", "https://example.com/v1?REDACTED"),
            (r#"Get "http://me:***@a/b?t=hunter2": EOF"#, r#"Get "http://REDACTED@a/b?REDACTED": EOF"#),
            ("Try http://a/b?t=hunter2. Or (http://c?hunter2).", "Try http://a/b?REDACTED. Or (http://c?REDACTED)."),
            (
                r#"parse "http://me:hunter2/x@a": invalid port ":hunter2" after host"#,
                r#"parse "http://REDACTED@a": invalid port ":REDACTED" after host"#,
            ),
            ("https://[::1]:5000/v2/up@sha256:12", "https://[::1]:5000/v2/up@sha256:12"),
            ("Is it up? me@example.com", "Is it up? me@example.com"),
        ] {
            assert_eq!(text(given), expected);
            assert_eq!(text(expected), expected);
        }
    }

    #[test]
    fn a_field_that_holds_one_url_needs_no_scheme() {
        assert_eq!(url("me:hunter 2@example.com/v1?t=hunter2"), "REDACTED@example.com/v1?REDACTED");
        assert_eq!(url("v1.2?token=hunter2"), "v1.2?REDACTED");
        assert_eq!(url("v1.34.3+k3s1"), "v1.34.3+k3s1");
    }
}
