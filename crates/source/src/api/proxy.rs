//! Which proxy leads to a server, by the rules of Go's HTTP client.

use std::env;
use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

use super::error::Error;
use super::kubeconfig::url;

/// A cluster's own `proxy-url` is used whatever the environment says.
pub(super) fn choose(server: &Uri, proxy_url: Option<String>) -> Result<Option<Uri>, Error> {
    let name = if server.scheme_str() == Some("https") { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let (source, proxy) = match (proxy_url, variable(name)) {
        (Some(proxy), _) => ("proxy-url", proxy),
        (None, Some(proxy)) if !is_exempt(server, &variable("NO_PROXY").unwrap_or_default()) => (name, proxy),
        _ => return Ok(None),
    };
    // The value is not quoted, since it may hold a password.
    let invalid = || Error::Config(format!("{source} is not an http, https or socks5 URL"));
    url(&proxy, &["http", "https", "socks5", "socks5h"]).map(Some).ok_or_else(invalid)
}

fn variable(name: &str) -> Option<String> {
    [name, &name.to_lowercase()].into_iter().filter_map(|name| env::var(name).ok()).find(|value| !value.is_empty())
}

fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let address = |host: &str| host.trim_matches(['[', ']']).parse().ok().map(|ip: IpAddr| ip.to_canonical());
    let host = server.host().unwrap_or_default().to_lowercase();
    let port = server.port_u16().unwrap_or(if server.scheme_str() == Some("https") { 443 } else { 80 });
    let ip = address(&host);
    let covers = |entry: &str| {
        if let Ok(network) = entry.parse::<IpNet>() {
            return ip.is_some_and(|ip| network.contains(&ip));
        }
        // An entry with another port keeps it, and so matches no host.
        let name =
            entry.strip_suffix(&format!(":{port}")).filter(|_| entry.parse::<IpAddr>().is_err()).unwrap_or(entry);
        match name.strip_prefix("*.").or_else(|| name.strip_prefix('.')) {
            _ if ip.is_some() => address(name) == ip,
            Some(domain) => host.ends_with(&format!(".{domain}")),
            None => host == name || host.ends_with(&format!(".{name}")),
        }
    };
    let listed = |entry: &str| entry == "*" || (!entry.is_empty() && covers(entry));
    host == "localhost"
        || ip.is_some_and(|ip| ip.is_loopback())
        || no_proxy.to_lowercase().split(',').map(str::trim).any(listed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (server, no_proxy, exempt) in [
            ("https://localhost:6443", "", true),
            ("https://127.8.0.1", "", true),
            ("https://[::1]:6443", "", true),
            ("https://api.example.com", "", false),
            ("https://api.example.com", "other, *", true),
            ("https://api.example.com", "EXAMPLE.com", true),
            ("https://example.com", "example.com", true),
            ("https://example.com", ".example.com,*.example.com", false),
            ("https://api.example.com", "*.example.com", true),
            ("https://badexample.com", "example.com", false),
            ("https://api.example.com", "example.com:443", true),
            ("https://api.example.com:6443", "example.com:443", false),
            ("https://192.0.2.7:6443", "<local>,,10.0.0.0/99,192.0.2.0/24", true),
            ("https://192.0.2.7:6443", "192.0.2.7:6443", true),
            ("https://192.0.2.7:6443", "192.0.2.7:443,2.7,192.0.2.*", false),
            ("https://[2001:db8::1]:6443", "[2001:db8:0::1]:6443", true),
            ("https://[2001:db8::443]", "2001:db8::443", true),
            ("https://[2001:db8::1]", "2001:db8::/32", true),
        ] {
            assert_eq!(is_exempt(&Uri::from_static(server), no_proxy), exempt, "{server} with {no_proxy}");
        }
    }
}
