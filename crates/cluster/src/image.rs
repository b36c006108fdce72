//! Image references, in the grammar that SUC, the kubelet and containerd share.

/// A reference with Docker's short forms written out: `alpine` is `library/alpine` on `docker.io`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ImageReference {
    /// With its port, if it has one.
    pub host: String,
    pub repository: String,
    pub tag: Option<String>,
    pub digest: Option<String>,
}

impl ImageReference {
    /// The error completes "the reference is invalid, as …".
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        if text.contains(char::is_whitespace) {
            return Err("it has white space");
        } else if text.contains("://") {
            return Err("it has a URL's scheme");
        } else if is_hex(text, 64) {
            return Err("it is an image's ID, not its name");
        }
        let (name, tag, digest) = parts(text);
        let names_host = |first: &str| first == "localhost" || first.contains(|c| matches!(c, '.' | ':' | 'A'..='Z'));
        let (host, path) = name.split_once('/').filter(|(first, _)| names_host(first)).unwrap_or(("docker.io", name));
        let host = if host == "index.docker.io" { "docker.io" } else { host };
        let repository =
            if host == "docker.io" && !path.contains('/') { format!("library/{path}") } else { path.into() };
        if !is_host(host) && !is_path_component(host) {
            Err("its registry is no host name")
        } else if path.contains(char::is_uppercase) {
            Err("its repository is not in lower case")
        } else if !path.split('/').all(is_path_component) {
            Err("each part of its repository must be letters and digits, joined by `.`, `_` or `-`")
        } else if repository.len() > 255 {
            Err("its repository is longer than 255 characters")
        } else if !tag.is_none_or(is_tag) {
            Err("its tag must be 1 to 128 letters, digits, `_`, `.` and `-`, and not begin with the last two")
        } else if !digest.is_none_or(is_digest) {
            Err("its digest is not `sha256:` and 64 hexadecimal digits in lower case")
        } else {
            Ok(Self { host: host.into(), repository, tag: tag.map(Into::into), digest: digest.map(Into::into) })
        }
    }

    /// Whether it has a tag or a digest, so that SUC does not add the version.
    pub fn is_pinned(&self) -> bool {
        self.tag.is_some() || self.digest.is_some()
    }
}

/// The name, the tag and the digest.
fn parts(image: &str) -> (&str, Option<&str>, Option<&str>) {
    let (named, digest) = image.split_once('@').map_or((image, None), |(named, digest)| (named, Some(digest)));
    match named.rsplit_once(':') {
        Some((name, tag)) if !tag.contains('/') => (name, Some(tag), digest),
        _ => (named, None, digest),
    }
}

/// An image's repository, and its tag or digest if it has one.
pub fn split_image(image: &str) -> (&str, Option<&str>) {
    let (name, tag, digest) = parts(image);
    (name, tag.or(digest))
}

pub fn is_tag(tag: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    tag.len() <= 128 && tag.starts_with(is_word) && tag.chars().all(|c| is_word(c) || c == '.' || c == '-')
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f'))
}

fn is_digest(digest: &str) -> bool {
    [("sha256:", 64), ("sha384:", 96), ("sha512:", 128)]
        .iter()
        .any(|(algorithm, digits)| digest.strip_prefix(algorithm).is_some_and(|hex| is_hex(hex, *digits)))
}

fn is_host(host: &str) -> bool {
    let is_port = |port: &str| !port.is_empty() && port.chars().all(|c| c.is_ascii_digit());
    let name = host.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(host, |(name, _)| name);
    if let Some(address) = name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        return !address.is_empty() && address.chars().all(|c| c.is_ascii_hexdigit() || c == ':');
    }
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    name.split('.').all(|part| {
        part.starts_with(is_edge) && part.ends_with(is_edge) && part.chars().all(|c| is_edge(c) || c == '-')
    })
}

fn is_path_component(part: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |text: &str| matches!(text, "." | "_" | "__") || text.chars().all(|c| c == '-');
    part.starts_with(is_edge) && part.ends_with(is_edge) && part.split(is_edge).all(is_separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_is_split_as_docker_does() {
        let digest = format!("sha256:{}", "a".repeat(64));
        for (text, host, repository, tag) in [
            ("alpine", "docker.io", "library/alpine", None),
            ("index.docker.io/alpine:3", "docker.io", "library/alpine", Some("3")),
            ("rancher/k3s-upgrade:v1.34.3-k3s1", "docker.io", "rancher/k3s-upgrade", Some("v1.34.3-k3s1")),
            ("localhost/a__b/c--d", "localhost", "a__b/c--d", None),
            ("localhost:5000", "docker.io", "library/localhost", Some("5000")),
            ("Mirror/up", "Mirror", "up", None),
            ("[::1]:5000/up:_X", "[::1]:5000", "up", Some("_X")),
        ] {
            let mut expected = ImageReference {
                host: host.into(),
                repository: repository.into(),
                tag: tag.map(Into::into),
                digest: None,
            };
            assert_eq!(ImageReference::parse(text).as_ref(), Ok(&expected));
            expected.digest = Some(digest.clone());
            assert_eq!(ImageReference::parse(&format!("{text}@{digest}")), Ok(expected));
        }
    }

    #[test]
    fn a_malformed_reference_is_refused() {
        let long = format!("a:{}", "1".repeat(129));
        for text in [
            "",
            "a ",
            "a/B",
            "https://a.b/c",
            "a/",
            "/a",
            "a//b",
            "a..b",
            "a___b",
            "a:",
            "a:v1+k3s1",
            "a:-1",
            "a:1:2",
            "a@sha256:12",
            "a.b:port/c",
            "-a.b/c",
            &long,
            &"a".repeat(64),
        ] {
            assert!(ImageReference::parse(text).is_err(), "{text}");
        }
    }
}
