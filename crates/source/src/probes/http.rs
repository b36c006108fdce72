//! The probes' HTTP client. It shares nothing with the API server's, so it has no credential of the cluster to send.

use std::net::IpAddr;

use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, Response, Url};

/// Real manifests, configurations and tokens are a few KiB.
const MOST_BYTES: usize = 1 << 20;

pub(super) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// A client for one probe of `url`. Probes are rare, so none is kept.
pub(super) fn client(url: &Url, redirects: Policy) -> Result<Client, String> {
    #[expect(deprecated, reason = "it is the provider that the API client links")]
    let provider = rustls::crypto::ring::default_provider();
    // It fails only when there is a provider already.
    _ = provider.install_default();
    // The image has no roots of its own. The system's, and `SSL_CERT_FILE`, count too.
    let roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().filter_map(|root| Certificate::from_der(root).ok());
    let builder = Client::builder().tls_certs_merge(roots).redirect(redirects).referer(false);
    let builder = builder.user_agent(concat!("planwatch/", env!("CARGO_PKG_VERSION")));
    if is_loopback(url) { builder.no_proxy() } else { builder }.build().map_err(failure)
}

/// The innermost cause, which says what happened and does not repeat the URL.
pub(super) fn failure(error: reqwest::Error) -> String {
    let error: &dyn std::error::Error = &error.without_url();
    let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    format!("the request failed: {cause}")
}

pub(super) fn is_html(response: &Response) -> bool {
    response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"))
}

pub(super) async fn body(mut response: Response) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failure)? {
        if body.len() + chunk.len() > MOST_BYTES {
            return Err(format!("the answer is larger than {} MiB", MOST_BYTES >> 20));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
