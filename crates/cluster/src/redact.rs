//! Removes credentials from URLs, wherever in a text they stand, and values that may be secret from decoding errors.

use std::borrow::Cow;
use std::fmt;

use serde_json::Value;

/// What stands in the place of a user and password, or of a query.
pub const MASK: &str = "REDACTED";

/// The fields whose values may hold credentials.
const SECRET_FIELDS: [&str; 6] = ["annotations", "args", "channel", "command", "env", "envs"];

/// A URL with its credentials. It cannot be serialized or displayed, and `Debug` shows it redacted.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SecretUrl(String);

impl SecretUrl {
    pub fn new(url: String) -> Self {
        Self(url)
    }

    /// Only for the request to that URL.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for SecretUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        url(&self.0).fmt(f)
    }
}

/// The text without the user, password, query and fragment of each URL in it. Redacting twice changes nothing more.
pub fn text(text: &str) -> Cow<'_, str> {
    if !text.contains(['?', '@', '#']) {
        return text.into();
    }
    // Go's HTTP client and URL parser quote the URL as it was given, even without a scheme or with spaces.
    let quoted = ["Get \"", "parse \"", "Get \\\"", "parse \\\""]
        .into_iter()
        .fold(text.to_owned(), |text, lead| replace_after(&text, lead, |rest| quoted_url(rest, lead)));
    let redacted = replace_after(&replace_after(&quoted, "://", address_in_text), "?", bare_query);
    // Go's URL parser quotes the start of a password that holds a `/`, `?` or `#` as if it were a port.
    let port = |rest: &str| Some((rest.find(['"', '\\'])?, MASK.to_owned()));
    [": invalid port \":", ": invalid port \\\":"]
        .into_iter()
        .fold(redacted, |text, lead| replace_after(&text, lead, port))
        .into()
}

/// [`text`], in place.
pub fn in_place(own: &mut String) {
    if let Cow::Owned(redacted) = text(own) {
        *own = redacted;
    }
}

/// [`text`], for every string in a JSON value.
pub fn json(value: &mut Value) {
    match value {
        Value::String(own) => in_place(own),
        Value::Array(items) => items.iter_mut().for_each(json),
        Value::Object(map) => map.values_mut().for_each(json),
        _ => {}
    }
}

/// The same for a value that is meant as one URL, even if it lacks a scheme or holds spaces.
pub fn url(url: &str) -> String {
    match url.split_once("://").filter(|(scheme, _)| !scheme.contains(['?', '#', '@', ':'])) {
        Some((scheme, address)) => format!("{scheme}://{}", without_credentials(address)),
        None => without_credentials(url),
    }
}

/// Whether [`url`] has removed something from this URL.
pub fn is_redacted(url: &str) -> bool {
    url.contains(MASK)
}

/// The version that a channel gave. Without a redirect, SUC takes all that follows the URL's last `/`, even in a query.
pub fn version(version: &str, channel: &str) -> String {
    let last_part = |url: &str| url.trim_end_matches('/').rsplit('/').next().unwrap_or_default().replace('+', "-");
    let is_version = version.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
        && version.contains('.')
        && version.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if !is_version && version == last_part(channel) { last_part(&url(channel)) } else { url(version) }
}

/// Why an object does not decode, without the offending value if that may be secret. `why` begins with a dotted path.
pub fn decode_error(why: &str) -> String {
    let without_value = why.split_once(": invalid ").and_then(|(path, fault)| {
        let (found, expected) = fault.rsplit_once(", expected ")?;
        // Text in the place of a whole step may be its command line.
        let is_secret = path.split('.').any(|field| SECRET_FIELDS.contains(&field))
            || ["spec", "spec.prepare", "spec.upgrade"].contains(&path);
        let kind = found.split(['`', '"']).next()?.trim_end();
        is_secret.then(|| format!("{path}: invalid {kind}, expected {expected}"))
    });
    text(without_value.as_deref().unwrap_or(why)).into_owned()
}

/// After each `lead`, `replace` may give the length of a stretch and what to put in its place.
fn replace_after(text: &str, lead: &str, replace: impl Fn(&str) -> Option<(usize, String)>) -> String {
    let (mut replaced, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once(lead) {
        let (length, replacement) = replace(after).unwrap_or_default();
        replaced.extend([before, lead, &replacement]);
        rest = &after[length..];
    }
    replaced + rest
}

/// The URL ends at the quotation mark that `lead` ends with, and a colon.
fn quoted_url(rest: &str, lead: &str) -> Option<(usize, String)> {
    let end = rest.find(&format!("{}:", lead.rsplit(' ').next()?))?;
    Some((end, url(&rest[..end])))
}

/// The start of the text, up to where a URL in a sentence ends.
fn word(text: &str) -> &str {
    let end = text.find(|c: char| c.is_whitespace() || "\"`<>".contains(c)).unwrap_or(text.len());
    // Punctuation at the end belongs to the sentence.
    text[..end].trim_end_matches(['.', ',', ';', ':', ')', '\'', '\\'])
}

fn address_in_text(rest: &str) -> Option<(usize, String)> {
    // Another URL may follow without a space, unless it is part of this one's query.
    let address = match rest.find("://").filter(|at| !rest[..*at].contains(['?', '#'])) {
        Some(at) => word(&rest[..at]),
        None => word(rest),
    };
    (!address.is_empty()).then(|| (address.len(), without_credentials(address)))
}

/// A query without its URL, as in the version `stable?token=…`.
fn bare_query(rest: &str) -> Option<(usize, String)> {
    rest.starts_with(|c: char| c.is_alphanumeric() || c == '_').then(|| (word(rest).len(), masked(word(rest))))
}

/// Control characters stay, since they make the URL invalid.
fn masked(secret: &str) -> String {
    MASK.chars().chain(secret.chars().filter(char::is_ascii_control)).collect()
}

/// `address` is a URL without its scheme.
fn without_credentials(address: &str) -> String {
    let authority = address.split(['/', '?', '#']).next().unwrap_or_default();
    let port = authority.rsplit(']').next().and_then(|host| host.split_once(':'));
    // A password that was not percent-encoded can hold an `@`, and the characters that end an authority.
    let has_user = authority.contains('@') || port.is_some_and(|(_, port)| port.parse::<u16>().is_err());
    let user_end = address.find('@').filter(|_| has_user).and_then(|first| {
        let query = address[first..].find(['?', '#']).map_or(address.len(), |at| first + at);
        address[..query].rfind('@')
    });
    let (user, place) = address.split_at(user_end.unwrap_or_default());
    // The `@` may have been in a query after all.
    if user.contains('?') && place.split(['?', '#']).next().is_some_and(|host| host.contains(['&', '='])) {
        return masked(address);
    }
    let user = if user_end.is_some() { masked(user) } else { String::new() };
    match place.find(['?', '#']) {
        Some(at) => format!("{user}{}{}", &place[..=at], masked(&place[at..])),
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
            ("https://me:hun@ter/2@example.com/v1", "https://REDACTED@example.com/v1"),
            ("https://me:hun/ter@a/b?mail=me@c&key=hunter2", "https://REDACTED@a/b?REDACTED"),
            ("https://a:port/b?mail=me@c&key=hunter2", "https://REDACTED"),
            ("http://a/b,http://me:hunter2@c", "http://a/b,http://REDACTED@c"),
            ("http://a/b?next=http://c/hunter2", "http://a/b?REDACTED"),
            (r#"Get "me:hunter2@a/b?t=hun ter2": no scheme"#, r#"Get "REDACTED@a/b?REDACTED": no scheme"#),
            (r#"msg="Get \"http://a/b?t=hun ter2\": EOF""#, r#"msg="Get \"http://a/b?REDACTED\": EOF""#),
            (r#"Invalid value: "stable?t=hunter2": no"#, r#"Invalid value: "stable?REDACTED": no"#),
            ("regex '([a-z]*)?[a-z]' for a:1@sha256:12", "regex '([a-z]*)?[a-z]' for a:1@sha256:12"),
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
        assert_eq!(url("me:hunter2@a/b?next=https://c"), "REDACTED@a/b?REDACTED");
        assert_eq!(url("https://a/b?t=hunter2\n"), "https://a/b?REDACTED\n");
        assert_eq!(format!("{:?}", SecretUrl::new("https://a?hunter2".into())), r#""https://a?REDACTED""#);
    }

    #[test]
    fn a_version_that_is_the_end_of_a_query_is_redacted_unless_it_is_a_version_number() {
        assert_eq!(version("hunter2", "https://a/stable?signature=ab/hunter2"), "stable?REDACTED");
        assert_eq!(version("v1.34.3-k3s1", "https://a/get?path=k3s/v1.34.3+k3s1"), "v1.34.3-k3s1");
        assert_eq!(version("old?t=hunter2", "https://a/new"), "old?REDACTED");
        assert_eq!(version("latest", "https://me:hunter2@a/latest"), "latest");
    }

    #[test]
    fn a_decoding_error_quotes_a_value_only_where_that_is_no_secret() {
        let why = |path| decode_error(&format!("{path}: invalid type: integer `1234`, expected a string"));
        assert_eq!(why("spec.upgrade.args.0"), "spec.upgrade.args.0: invalid type: integer, expected a string");
        assert!(why("spec.version").contains("`1234`"));
    }
}
