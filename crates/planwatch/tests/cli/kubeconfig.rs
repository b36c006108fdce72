//! A kubeconfig's servers, proxies and certificates mean what they mean to kubectl.

use planwatch_source::Connection;
use serde_json::json;

use crate::run::finish;
use crate::server::{Home, Server, tls};

#[test]
fn a_server_without_tls_gets_no_credentials() {
    let server = Server::start(None);
    for address in [server.address.clone(), format!("http://me:secret@{}", server.address)] {
        for user in [
            json!({"token": "secret"}),
            json!({"tokenFile": "config"}),
            json!({"username": "me", "password": "secret"}),
            json!({"exec": {"command": "/bin/sh", "args": ["-c", "echo 'status: {token: secret}'"]}}),
            json!({"auth-provider": {"name": "oidc", "config": {"id-token": "secret"}}}),
        ] {
            Home::new(&json!({"server": address}), &user).snapshot().json();
            let heads: String = server.requests().into_iter().map(|request| request.head).collect();
            assert!(
                heads.contains("/nodes") && !heads.contains("authorization:") && !heads.contains("secret"),
                "{heads}"
            );
        }
    }
}

#[test]
fn loopback_passes_the_environments_proxy_by_but_not_the_clusters_own() {
    let (server, proxy) = (Server::start(Some("server.crt")), Server::start(None));
    let home = Home::trusting(&server, &json!({}));
    for value in [proxy.address.as_str(), "not a URL"] {
        finish(home.command("snapshot -o json").env("HTTPS_PROXY", value).env("NO_PROXY", "<local>,1/99")).json();
    }
    assert!(proxy.requests().is_empty());

    let cluster = json!({"server": format!("https://{}", server.address), "proxy-url": proxy.address, "certificate-authority": tls("ca.crt")});
    finish(Home::new(&cluster, &json!({})).command("snapshot").env("NO_PROXY", "*"))
        .refused("through the proxy 127.0.0.1");
    proxy.always_saw(&format!("connect {} http/1.1", server.address));
}

#[test]
fn a_proxy_without_a_scheme_is_taken_from_the_variable_of_the_servers_scheme() {
    let proxy = Server::start(None);
    for (scheme, variable) in [("https", "HTTPS_PROXY"), ("https", "https_proxy"), ("http", "HTTP_PROXY")] {
        let cluster = json!({"server": format!("{scheme}://api.invalid:6443"), "certificate-authority": tls("ca.crt")});
        finish(Home::new(&cluster, &json!({})).command("snapshot").env(variable, &proxy.address)).refused("proxy");
        assert!(proxy.wait_for(|request| request.head.starts_with("connect api.invalid:6443")), "{variable}");
    }
}

#[test]
fn empty_fields_are_absent_and_files_merge() {
    let server = Server::start(Some("server.crt"));
    let user = json!({"token": "", "tokenFile": "", "client-certificate": "", "client-key-data": "", "as": ""});
    let home = Home::trusting(&server, &user);
    home.write("first", "current-context: ''\nkind: ''\ncontexts: [{name: other, context: {cluster: test}}]");
    let list = format!("{}:{}", home.path("first").display(), home.path("config").display());
    finish(home.command("snapshot -o json").env("KUBECONFIG", list)).json();
    let heads: String = server.requests().into_iter().map(|request| request.head).collect();
    assert!(heads.contains("/nodes") && !heads.contains("authorization") && !heads.contains("impersonate"), "{heads}");
}

#[tokio::test]
async fn a_connection_lists_its_contexts_and_a_cluster_names_its_own() {
    let home = Home::new(&json!({}), &json!({}));
    let cluster = json!({"server": "https://127.0.0.1:1/prefix/", "certificate-authority": tls("ca.crt")});
    let contexts = ["west", "east"].map(|name| json!({"name": name, "context": {"cluster": "c", "namespace": ""}}));
    let file =
        json!({"current-context": "west", "contexts": contexts, "clusters": [{"name": "c", "cluster": cluster}]});
    home.write("config", file.to_string());
    let connection = Connection { kubeconfig: Some(home.path("config")), ..Connection::default() };
    assert_eq!(connection.contexts().unwrap(), ["east", "west"]);
    let cluster = connection.open().await.unwrap();
    assert_eq!((cluster.context(), cluster.server()), (Some("west"), "https://127.0.0.1:1/prefix"));
    assert_eq!(cluster.default_namespace(), "default");
}

#[test]
fn a_broken_kubeconfig_is_an_error_that_quotes_no_secret() {
    let server = Server::start(Some("server.crt"));
    for address in ["/just/a/path", "https://", "https://:6443", "ftp://127.0.0.1", "two words", "*?"] {
        Home::new(&json!({"server": address}), &json!({})).snapshot().refused("is not an HTTP(S) URL");
    }
    for (user, words) in [
        (json!({"token": "canary\n"}), "line break"),
        (json!({"tokenFile": "absent"}), "tokenFile"),
        (json!({"auth-provider": {"name": "gcp", "config": {"id-token": "canary\n"}}}), "exec plugin"),
        (json!({"token": "canary", "as-groups": "one"}), "config: "),
        (json!({"client-certificate": tls("first.crt")}), "client key"),
    ] {
        let ran = Home::trusting(&server, &user).snapshot();
        ran.refused(words);
        assert!(!ran.err.contains("canary"), "{}", ran.err);
    }
    let home = Home::new(&json!({"server": "https://127.0.0.1:1", "certificate-authority": "config"}), &json!({}));
    home.snapshot().refused("no PEM certificate");
    home.write("config", b"\xFF\xFEa");
    home.snapshot().refused("cannot load the kubeconfig");
    home.write("config", "");
    home.snapshot().refused("no current context");
}

#[test]
fn what_only_gos_tls_can_do_is_said_plainly() {
    let server = Server::start(Some("server.crt"));
    for (certificate, key, words) in [("v1.crt", "p256.key", "is X.509 v1"), ("p521.crt", "p521.key", "P-521")] {
        let user = json!({"client-certificate": tls(certificate), "client-key": tls(key)});
        Home::trusting(&server, &user).snapshot().refused(words);
    }
    Home::trusting(&Server::start(Some("ca.crt")), &json!({})).snapshot().refused("its certificate is its own CA");
}

#[test]
fn the_as_flags_replace_the_kubeconfigs_own() {
    let server = Server::start(Some("server.crt"));
    let home = Home::trusting(&server, &json!({"as": "stored", "as-groups": ["old"]}));
    home.snapshot().json();
    server.always_saw("impersonate-user: stored");
    finish(&mut home.command("snapshot -o json --as guest --as-group cn=a,dc=b --as-group c --as-uid 7")).json();
    let head = server.requests().remove(0).head;
    let mut sent: Vec<&str> = head.lines().filter_map(|line| line.strip_prefix("impersonate-")).collect();
    sent.sort_unstable();
    assert_eq!(sent, ["group: c", "group: cn=a,dc=b", "uid: 7", "user: guest"]);
    finish(&mut Home::trusting(&server, &json!({})).command("snapshot --as-group c")).refused("--as");
}
