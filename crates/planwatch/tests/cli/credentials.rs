//! Token files and exec plugins.

use std::fs;
use std::process::{Child, Stdio};

use planwatch_source::Connection;
use serde_json::{Value, json};

use crate::server::{Home, Request, Server, certificate, tls};

/// Logs its run, and prints the file `credential` beside the kubeconfig.
fn with_plugin(server: &Server, status: &Value) -> Home {
    let script =
        r#"echo "$KUBERNETES_EXEC_INFO" >> "$HOME/runs"; read -r line < "$HOME/credential"; printf %s "$line""#;
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/sh", "args": ["-c", script],
                      "provideClusterInfo": true});
    let home = Home::trusting(server, &json!({"exec": exec}));
    issue(&home, status);
    home
}

fn issue(home: &Home, status: &Value) {
    home.write("next", json!({"kind": "ExecCredential", "status": status}).to_string());
    fs::rename(home.path("next"), home.path("credential")).unwrap();
}

fn runs(home: &Home) -> Vec<Value> {
    fs::read_to_string(home.path("runs")).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn identity(name: &str, expires: &str) -> Value {
    let read = |name| fs::read_to_string(tls(name)).unwrap();
    json!({"clientCertificateData": read(name), "clientKeyData": read("p256.key"), "expirationTimestamp": expires})
}

const PAST: &str = "2001-01-01T00:00:00Z";
const FUTURE: &str = "2999-01-01T00:00:00Z";

struct Controller(Child);

impl Controller {
    fn start(home: &Home) -> Self {
        Self(home.command("run --listen 127.0.0.1:0").stdin(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_token_file_is_trimmed_found_beside_the_kubeconfig_and_wins_over_a_token() {
    let server = Server::start(Some("server.crt"));
    let home = Home::trusting(&server, &json!({"tokenFile": "token", "token": "inline"}));
    home.snapshot().json();
    server.always_saw("authorization: bearer inline");
    home.write("token", "filed\r\n");
    home.snapshot().json();
    server.always_saw("authorization: bearer filed");
}

#[test]
fn a_plugin_runs_once_for_a_whole_command() {
    let server = Server::start(Some("server.crt"));
    for status in [json!({"token": "issued"}), json!({"token": "issued", "expirationTimestamp": FUTURE})] {
        let home = with_plugin(&server, &status);
        home.snapshot().json();
        server.always_saw("authorization: bearer issued");
        let [run] = &runs(&home)[..] else { unreachable!("{:?}", runs(&home)) };
        assert_eq!(run["spec"]["interactive"], false);
        assert_eq!(run["spec"]["cluster"]["server"], format!("https://{}", server.address));
    }
    let home = with_plugin(&server, &identity("first.crt", FUTURE));
    home.snapshot().json();
    assert_eq!(server.requests().pop().unwrap().certificate, Some(certificate("first.crt")));
    assert_eq!(runs(&home).len(), 1);
}

#[test]
fn the_controller_renews_a_credential_that_has_expired_or_is_refused() {
    let token = |name: &str, expires: &str| json!({"token": name, "expirationTimestamp": expires});
    let is_renewed = |request: &Request| {
        request.head.contains("bearer renewed") || request.certificate == Some(certificate("second.crt"))
    };
    for (old, new) in [
        (token("expired", PAST), token("renewed", FUTURE)),
        (token("revoked", FUTURE), token("renewed", FUTURE)),
        (identity("first.crt", PAST), identity("second.crt", FUTURE)),
    ] {
        let server = Server::start(Some("server.crt"));
        let home = with_plugin(&server, &old);
        let _controller = Controller::start(&home);
        assert!(server.wait_for(|request| !is_renewed(request)));
        issue(&home, &new);
        assert!(server.wait_for(is_renewed), "{old}");
        let so_far = runs(&home).len();
        assert!(server.wait_for(is_renewed));
        assert_eq!(runs(&home).len(), so_far, "{old}");
    }
}

#[test]
fn a_plugin_that_gives_no_credential_is_named() {
    let server = Server::start(Some("server.crt"));
    let shell = |script: &str| json!({"command": "/bin/sh", "args": ["-c", script]});
    for (exec, words) in [
        (
            json!({"command": "absent-login", "installHint": "Ask for absent-login."}),
            "absent-login is not installed. Ask for",
        ),
        (json!({"command": "/bin/sh", "interactiveMode": "Always"}), "needs a terminal"),
        (shell("echo log in first >&2; exit 3"), "log in first"),
        (shell("echo canary"), "no valid ExecCredential"),
        (shell("echo 'status: {}'"), "neither a token nor"),
        (shell(r#"printf %s 'status: {token: "canary\n"}'"#), "line break"),
    ] {
        let ran = Home::trusting(&server, &json!({"exec": exec})).snapshot();
        ran.refused(words);
        assert!(!ran.err.contains("canary"), "{}", ran.err);
    }
    Home::trusting(&server, &json!({"token": "own", "exec": {"command": "absent-login"}})).snapshot().json();
    server.always_saw("authorization: bearer own");
}

#[tokio::test]
async fn other_work_goes_on_while_a_plugin_runs() {
    let (server, signal) = (Server::start(Some("server.crt")), tempfile::tempdir().unwrap());
    let go = signal.path().join("go");
    let script = r#"for _ in $(seq 600); do [ -e "$0" ] && echo 'status: {token: t}' && exit; sleep 0.05; done"#;
    let home = Home::trusting(&server, &json!({"exec": {"command": "/bin/sh", "args": ["-c", script, go]}}));
    let connection = Connection { kubeconfig: Some(home.path("config")), ..Connection::default() };
    let (opened, ()) = tokio::join!(biased; connection.open(), async { fs::write(&go, "").unwrap() });
    assert!(opened.is_ok());
}
