//! Whether an image exists, and for which platforms, by the OCI distribution API and without credentials.
//!
//! The registry crates read every answer whole, whatever its size, so the few requests are made here.

use std::str::FromStr;

use planwatch_engine::{Platform, Probed};
use reqwest::header::{ACCEPT, WWW_AUTHENTICATE};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::pauses::{self, Pauses};
use super::{Outcome, http};

const MANIFESTS: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json, */*";
const MOST_REDIRECTS: usize = 5;
const WANTS_CREDENTIALS: &str = "the registry asks for credentials, as some also do for a repository that is not there";
const MAY_BE_PRIVATE: &str = "the registry shows no such image without credentials, and it may be private";
const NO_REGISTRY: &str = "the answer is not a registry's";

/// `HOST=URL`: the registry to ask in place of a host, or of every host if that is `*`.
#[derive(Clone, Debug)]
pub struct Mirror {
    host: String,
    url: Url,
}

impl FromStr for Mirror {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let expected = || "expected HOST=URL, such as docker.io=https://mirror.example.com".to_owned();
        let (host, url) = text.split_once('=').ok_or_else(expected)?;
        let url = if url.contains("://") { Url::parse(url).ok() } else { url_of(url) }.ok_or_else(expected)?;
        if host.is_empty() || host.contains('/') || !matches!(url.scheme(), "http" | "https") {
            return Err(expected());
        } else if !url.username().is_empty() || url.password().is_some() {
            return Err("probes send no credentials, so the URL may hold none".into());
        }
        Ok(Self { host: if host == "index.docker.io" { "docker.io" } else { host }.into(), url })
    }
}

fn url_of(host: &str) -> Option<Url> {
    let plain = Url::parse(&format!("http://{host}")).ok().filter(http::is_loopback);
    plain.or_else(|| Url::parse(&format!("https://{host}")).ok())
}

/// The API root that serves `host`. As in `registries.yaml`, a URL with a path is that root itself.
fn root(mirrors: &[Mirror], host: &str) -> Option<Url> {
    let mirror = [host, "*"].into_iter().find_map(|name| mirrors.iter().rfind(|mirror| mirror.host == name));
    let upstream = || url_of(if host == "docker.io" { "registry-1.docker.io" } else { host });
    let mut url = mirror.map(|mirror| mirror.url.clone()).or_else(upstream)?;
    let path = Some(url.path().trim_end_matches('/')).filter(|path| !path.is_empty()).unwrap_or("/v2");
    url.set_path(&format!("{path}/"));
    Some(url)
}

#[derive(Deserialize)]
struct Manifest {
    manifests: Option<Vec<Descriptor>>,
    config: Option<Descriptor>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Descriptor {
    digest: String,
    platform: Platform,
}

fn is_digest(text: &str) -> bool {
    text.contains(':') && text.chars().all(|c| c.is_ascii_alphanumeric() || c == ':')
}

/// The platforms without attestations. An entry without a platform matches every node.
fn named(mut platforms: Vec<Platform>) -> Result<Vec<Platform>, String> {
    let is_name =
        |name: &String| name.len() <= 20 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    platforms.retain(|platform| platform.os != "unknown");
    platforms.sort();
    platforms.dedup();
    if !(1..=100).contains(&platforms.len())
        || !platforms.iter().all(|platform| is_name(&platform.os) && is_name(&platform.architecture))
    {
        return Err("its manifest has no sound list of platforms".into());
    }
    let is_for_any = platforms.iter().any(|platform| platform.os.is_empty() || platform.architecture.is_empty());
    Ok(if is_for_any { Vec::new() } else { platforms })
}

async fn decode<T: DeserializeOwned>(response: Response) -> Result<T, String> {
    match response.status() {
        StatusCode::OK => serde_json::from_slice(&http::body(response).await?).map_err(|_| NO_REGISTRY.into()),
        status => Err(refusal(status)),
    }
}

fn refusal(status: StatusCode) -> String {
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => WANTS_CREDENTIALS.into(),
        _ => format!("the registry answers {status}"),
    }
}

/// What a registry says that it does not have.
enum Absent {
    Manifest,
    PerhapsRepository,
}

pub(super) struct Registry<'a> {
    client: Client,
    pauses: &'a Pauses,
    root: Url,
    host: &'a str,
    repository: &'a str,
    token: Option<String>,
}

impl<'a> Registry<'a> {
    pub fn new(mirrors: &[Mirror], pauses: &'a Pauses, host: &'a str, repository: &'a str) -> Result<Self, String> {
        let root = root(mirrors, host).ok_or("its registry is no host name")?;
        let client = http::client(&root, Policy::limited(MOST_REDIRECTS))?;
        Ok(Self { client, pauses, root, host, repository, token: None })
    }

    pub async fn image(mut self, reference: &str) -> Outcome {
        let repository = self.repository;
        let response = self.get(&format!("{repository}/manifests/{reference}")).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return self.absence(response).await.map(|_| Probed::NoImage);
        }
        let platforms = match decode(response).await? {
            Manifest { manifests: Some(entries), .. } => entries.into_iter().map(|entry| entry.platform).collect(),
            Manifest { config: Some(Descriptor { digest, .. }), .. } if is_digest(&digest) => {
                vec![decode(self.get(&format!("{repository}/blobs/{digest}")).await?).await?]
            }
            _ => return Err(NO_REGISTRY.into()),
        };
        named(platforms).map(Probed::Image)
    }

    /// Asks with HEAD, which registries do not count as a pull. Only a GET shows why the answer is 404.
    pub async fn presence(mut self, reference: &str) -> Outcome {
        let path = format!("{}/manifests/{reference}", self.repository);
        let mut response = self.request(Method::HEAD, &path).await?;
        if response.status() == StatusCode::NOT_FOUND {
            response = self.get(&path).await?;
        }
        match response.status() {
            StatusCode::OK if http::is_html(&response) => Err(NO_REGISTRY.into()),
            StatusCode::OK => Ok(Probed::Image(Vec::new())),
            StatusCode::NOT_FOUND => match self.absence(response).await? {
                // A registry that has accounts may hide a repository that the nodes can read.
                Absent::PerhapsRepository if self.has_accounts().await? => Err(MAY_BE_PRIVATE.into()),
                _ => Ok(Probed::NoImage),
            },
            status => Err(refusal(status)),
        }
    }

    async fn has_accounts(&self) -> Result<bool, String> {
        Ok(self.token.is_some() || self.send(Method::GET, "").await?.status() != StatusCode::OK)
    }

    async fn get(&mut self, path: &str) -> Result<Response, String> {
        self.request(Method::GET, path).await
    }

    /// Gets an anonymous token, once, if the registry asks for one.
    async fn request(&mut self, method: Method, path: &str) -> Result<Response, String> {
        #[derive(Deserialize)]
        struct Grant {
            token: Option<String>,
            access_token: Option<String>,
        }
        let response = self.send(method.clone(), path).await?;
        if response.status() != StatusCode::UNAUTHORIZED || self.token.is_some() {
            return Ok(response);
        }
        let url = self.token_url(&response).ok_or(WANTS_CREDENTIALS)?;
        let grant: Grant = decode(self.send_unless_paused(|| self.client.get(url.clone())).await?).await?;
        self.token = Some(grant.token.or(grant.access_token).ok_or(WANTS_CREDENTIALS)?);
        self.send(method, path).await
    }

    async fn send(&self, method: Method, path: &str) -> Result<Response, String> {
        let mut url = self.root.clone();
        url.set_path(&format!("{}{path}", self.root.path()));
        // As containerd does, so that a mirror of several registries knows which is meant.
        if self.root.authority() != self.host {
            url.query_pairs_mut().append_pair("ns", self.host);
        }
        self.send_unless_paused(|| {
            let request = self.client.request(method.clone(), url.clone()).header(ACCEPT, MANIFESTS);
            if let Some(token) = &self.token { request.bearer_auth(token) } else { request }
        })
        .await
    }

    /// Sends nothing during a pause that the registry has asked for. After a short one, it tries once more.
    async fn send_unless_paused(&self, request: impl Fn() -> RequestBuilder) -> Result<Response, String> {
        let mut why = String::new();
        for _ in 0..2 {
            self.pauses.wait(self.host).await?;
            let response = request().send().await.map_err(http::failure)?;
            let Some(length) = pauses::requested(&response) else { return Ok(response) };
            why = refusal(response.status());
            self.pauses.start(self.host, length, &why);
        }
        Err(why)
    }

    fn token_url(&self, refusal: &Response) -> Option<Url> {
        let headers = refusal.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|header| header.to_str().ok());
        let mut challenges = headers.filter_map(|header| http_auth::parse_challenges(header).ok()).flatten();
        let bearer = challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
        let param = |name: &str| {
            bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_unescaped())
        };
        let mut url = Url::parse(&param("realm")?).ok()?;
        let scope = param("scope").unwrap_or_else(|| format!("repository:{}:pull", self.repository));
        url.query_pairs_mut()
            .extend_pairs(param("service").map(|service| ("service", service)))
            .append_pair("scope", &scope);
        Some(url)
    }

    /// Any web server answers 404. It counts with a registry's error code, or from a server that has the API's root.
    async fn absence(&mut self, response: Response) -> Result<Absent, String> {
        #[derive(Deserialize)]
        struct Errors {
            errors: Vec<Code>,
        }
        #[derive(Deserialize)]
        struct Code {
            code: String,
        }
        if http::is_html(&response) {
            return Err(NO_REGISTRY.into());
        }
        let is_absent = if let Ok(Errors { errors }) = serde_json::from_slice(&http::body(response).await?) {
            if errors.iter().any(|error| error.code == "MANIFEST_UNKNOWN") {
                return Ok(Absent::Manifest);
            }
            errors.iter().any(|error| matches!(&*error.code, "NAME_UNKNOWN" | "NOT_FOUND"))
        } else {
            let root = self.get("").await?;
            root.status() == StatusCode::OK && !http::is_html(&root)
        };
        if is_absent { Ok(Absent::PerhapsRepository) } else { Err(NO_REGISTRY.into()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_is_plain_http_and_a_mirror_stands_in_for_its_host() {
        let mirrors = ["a.example=m.example", "b.example=http://m.example/v2/b/"].map(|text| text.parse().unwrap());
        for (host, expected) in [
            ("docker.io", "https://registry-1.docker.io/v2/"),
            ("127.0.0.1:5000", "http://127.0.0.1:5000/v2/"),
            ("[::1]:5000", "http://[::1]:5000/v2/"),
            ("localhost.example", "https://localhost.example/v2/"),
            ("a.example", "https://m.example/v2/"),
            ("b.example", "http://m.example/v2/b/"),
        ] {
            assert_eq!(root(&mirrors, host).unwrap().as_str(), expected);
        }
        assert_eq!(root(&["*=localhost:1".parse().unwrap()], "docker.io").unwrap().as_str(), "http://localhost:1/v2/");
    }
}
