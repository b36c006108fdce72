//! A server on loopback that records how it is asked, and a folder with a kubeconfig for it.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::run::{Ran, command, finish};

/// A certificate or key that protects nothing.
pub fn tls(name: &str) -> PathBuf {
    PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/fixtures/tls")).join(name)
}

pub fn certificate(name: &str) -> CertificateDer<'static> {
    CertificateDer::from_pem_file(tls(name)).unwrap()
}

pub struct Request {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub certificate: Option<CertificateDer<'static>>,
}

/// The status, with any headers on further lines, and the body.
pub type Answer = (&'static str, String);

/// Unless a script says otherwise, answers every request with an empty list, and one with the token `revoked` with 401.
pub struct Server {
    pub address: String,
    requests: mpsc::Receiver<Request>,
}

impl Server {
    /// With a certificate, it speaks TLS.
    pub fn start(own: Option<&str>) -> Self {
        Self::scripted(own, |_| None)
    }

    /// `script` gets each request's path and query, in lower case.
    pub fn scripted(own: Option<&str>, script: impl Fn(&str) -> Option<Answer> + Send + Sync + 'static) -> Self {
        let script = Arc::new(script);
        let config = own.map(|own| {
            let mut roots = RootCertStore::empty();
            roots.add(certificate("ca.crt")).unwrap();
            #[expect(deprecated, reason = "it is the provider that planwatch itself links")]
            let provider = Arc::new(rustls::crypto::ring::default_provider());
            let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
                .allow_unauthenticated()
                .build()
                .unwrap();
            let key = PrivateKeyDer::from_pem_file(tls("p256.key")).unwrap();
            let config = ServerConfig::builder_with_provider(provider)
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_client_cert_verifier(clients);
            Arc::new(config.with_single_cert(vec![certificate(own)], key).unwrap())
        });
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, (sender, requests)) = (listener.local_addr().unwrap().to_string(), mpsc::channel());
        thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let (config, sender, script) = (config.clone(), sender.clone(), script.clone());
                let record =
                    move |head: &String, certificate| sender.send(Request { head: head.clone(), certificate }).is_ok();
                thread::spawn(move || {
                    if let Some(config) = config {
                        let mut stream = StreamOwned::new(ServerConnection::new(config).unwrap(), socket);
                        let head = read_head(&mut stream);
                        record(&head, stream.conn.peer_certificates().map(|chain| chain[0].clone()));
                        answer(&mut stream, &head, &*script);
                    } else {
                        let head = read_head(&mut socket);
                        record(&head, None);
                        answer(&mut socket, &head, &*script);
                    }
                });
            }
        });
        Self { address, requests }
    }

    /// The requests since the last call.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.try_iter().filter(|request| !request.head.is_empty()).collect()
    }

    #[track_caller]
    pub fn always_saw(&self, line: &str) {
        let heads: Vec<String> = self.requests().into_iter().map(|request| request.head).collect();
        assert!(!heads.is_empty() && heads.iter().all(|head| head.lines().any(|it| it == line)), "{line}: {heads:#?}");
    }

    pub fn wait_for(&self, wanted: impl Fn(&Request) -> bool) -> bool {
        let arriving = std::iter::from_fn(|| self.requests.recv_timeout(Duration::from_mins(1)).ok());
        arriving.take(200).any(|request| wanted(&request))
    }
}

fn read_head(stream: &mut impl Read) -> String {
    let lines = BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join("\n").to_lowercase()
}

fn answer(stream: &mut impl Write, head: &str, script: &impl Fn(&str) -> Option<Answer>) {
    let (status, body) = script(head.split(' ').nth(1).unwrap_or_default()).unwrap_or_else(|| {
        if head.contains("bearer revoked") {
            (
                "401 -",
                json!({"kind": "Status", "status": "Failure", "code": 401, "message": "Unauthorized"}).to_string(),
            )
        } else {
            ("200 -", json!({"metadata": {"resourceVersion": "1"}, "items": []}).to_string())
        }
    });
    let text = format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    let _ = stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
}

pub struct Home(pub TempDir);

impl Home {
    pub fn new(cluster: &Value, user: &Value) -> Self {
        let home = Self(TempDir::new().unwrap());
        let config = json!({
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        });
        home.write("config", config.to_string());
        home
    }

    /// For a server that speaks TLS.
    pub fn trusting(server: &Server, user: &Value) -> Self {
        Self::new(
            &json!({"server": format!("https://{}", server.address), "certificate-authority": tls("ca.crt")}),
            user,
        )
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn command(&self, args: &str) -> Command {
        let mut command = command(args);
        command.env("KUBECONFIG", self.path("config")).env("HOME", self.0.path());
        command
    }

    pub fn snapshot(&self) -> Ran {
        finish(&mut self.command("snapshot -o json"))
    }
}
