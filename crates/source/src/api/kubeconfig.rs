//! What a kubeconfig means to kubectl, where that differs from what it means to the client library.

use std::fs;
use std::path::Path;

use http::Uri;
use kube::Config;
use kube::config::{AuthInfo, ExecAuthCluster, Kubeconfig};
use planwatch_engine::redact;
use secrecy::{ExposeSecret, SecretString};

use super::error::Error;

/// One file, with its paths made relative to its folder.
pub(super) fn read(path: &Path) -> Result<Kubeconfig, Error> {
    let failed = |why: &str| Error::Config(format!("{}: {why}", path.display()));
    let bytes = fs::read(path).map_err(|error| failed(&error.to_string()))?;
    // The later lines of a parser's error quote the file, tokens included.
    let mut file = Kubeconfig::from_yaml(&encoding_rs::UTF_8.decode(&bytes).0)
        .map_err(|error| failed(error.to_string().lines().next().unwrap_or_default()))?;
    let locate = |field: &mut Option<String>| {
        let named = field.take().filter(|name| !name.is_empty());
        *field = named.map(|name| path.parent().unwrap_or(path).join(name).to_string_lossy().into_owned());
    };
    [&mut file.current_context, &mut file.kind, &mut file.api_version].into_iter().for_each(unset_if_empty);
    for context in file.contexts.iter_mut().filter_map(|named| named.context.as_mut()) {
        unset_if_empty(&mut context.namespace);
    }
    for cluster in file.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
        [&mut cluster.server, &mut cluster.proxy_url, &mut cluster.tls_server_name]
            .into_iter()
            .for_each(unset_if_empty);
        locate(&mut cluster.certificate_authority);
        cluster.certificate_authority_data = cluster.certificate_authority_data.as_deref().and_then(unwrapped);
    }
    for user in file.auth_infos.iter_mut().filter_map(|named| named.auth_info.as_mut()) {
        [&mut user.username, &mut user.impersonate, &mut user.impersonate_uid].into_iter().for_each(unset_if_empty);
        [&mut user.token_file, &mut user.client_certificate, &mut user.client_key].into_iter().for_each(locate);
        user.token.take_if(|token| token.expose_secret().is_empty());
        user.client_certificate_data = user.client_certificate_data.as_deref().and_then(unwrapped);
        let key = user.client_key_data.as_ref().and_then(|key| unwrapped(key.expose_secret()));
        user.client_key_data = key.map(SecretString::from);
        // A bare name is looked for in PATH.
        let command = user.exec.as_mut().map(|exec| &mut exec.command);
        command.into_iter().filter(|name| name.as_ref().is_some_and(|name| name.contains('/'))).for_each(locate);
    }
    Ok(file)
}

/// Go does not tell an empty field from an absent one.
fn unset_if_empty(field: &mut Option<String>) {
    field.take_if(|text| text.is_empty());
}

/// Go reads base64 across line breaks.
fn unwrapped(base64: &str) -> Option<String> {
    Some(base64.split_whitespace().collect::<String>()).filter(|data| !data.is_empty())
}

/// The settings of one context. The proxy is the cluster's own `proxy-url`, as it was written.
pub(super) fn resolve(file: Kubeconfig, name: &str) -> Result<(Config, Option<String>), Error> {
    let failed = |why: String| Error::Config(format!("context {name}: {why}"));
    let context = file.contexts.into_iter().find(|named| named.name == name).and_then(|named| named.context);
    let context = context.ok_or_else(|| Error::Config(format!("it has no context named {name}")))?;
    let cluster = file.clusters.into_iter().find(|named| named.name == context.cluster).and_then(|named| named.cluster);
    let cluster = cluster.ok_or_else(|| failed(format!("there is no cluster named {}", context.cluster)))?;
    let user = file.auth_infos.into_iter().find(|named| Some(&named.name) == context.user.as_ref());
    let mut user = user.and_then(|named| named.auth_info).unwrap_or_default();

    let server = cluster.server.as_deref().ok_or_else(|| failed("its cluster has no server".into()))?;
    let url = url(server, &["https", "http"]);
    let invalid = || failed(format!("the server {:?} is not an HTTP(S) URL", redact::url(server)));
    let mut config = Config::new(url.ok_or_else(invalid)?);
    if config.cluster_url.scheme_str() != Some("https") {
        // Like kubectl, send no credentials without TLS, and run no plugin to get them.
        let AuthInfo { impersonate, impersonate_uid, impersonate_groups, impersonate_user_extra, .. } = user;
        user = AuthInfo {
            impersonate,
            impersonate_uid,
            impersonate_groups,
            impersonate_user_extra,
            ..AuthInfo::default()
        };
    }
    if let Some(provider) = user.auth_provider.as_ref().filter(|provider| provider.name != "oidc") {
        return Err(failed(format!("the auth-provider {} is not supported: use its exec plugin", provider.name)));
    }
    let loaded = ExecAuthCluster::try_from(&cluster).map_err(|error| failed(error.to_string()))?;
    if let Some(bundle) = &loaded.certificate_authority_data {
        let blocks = pem::parse_many(bundle).unwrap_or_default().into_iter();
        let roots: Vec<_> = blocks.filter(|block| block.tag() == "CERTIFICATE").map(pem::Pem::into_contents).collect();
        if roots.is_empty() {
            return Err(failed("its certificate authority holds no PEM certificate".into()));
        }
        config.root_cert = Some(roots);
    }
    if let Some(exec) = &mut user.exec {
        exec.cluster = exec.provide_cluster_info.then_some(loaded);
    }
    config.default_namespace = context.namespace.unwrap_or(config.default_namespace);
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or_default();
    config.tls_server_name = cluster.tls_server_name;
    config.auth_info = user;
    Ok((config, cluster.proxy_url))
}

/// Go takes an address without a scheme for plain HTTP.
pub(super) fn url(text: &str, schemes: &[&str]) -> Option<Uri> {
    let url: Uri = if text.contains("://") { text.parse() } else { format!("http://{text}").parse() }.ok()?;
    (schemes.contains(&url.scheme_str()?) && !url.host()?.is_empty() && url.query().is_none()).then_some(url)
}
