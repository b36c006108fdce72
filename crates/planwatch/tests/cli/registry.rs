//! A registry and channel server on loopback, with one repository for each way to behave.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use serde_json::json;

pub struct Registry {
    pub address: String,
    heads: mpsc::Receiver<String>,
}

impl Registry {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, (sender, heads)) = (listener.local_addr().unwrap().to_string(), mpsc::channel());
        let is_busy = Arc::new(AtomicBool::new(true));
        thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let (sender, is_busy) = (sender.clone(), Arc::clone(&is_busy));
                thread::spawn(move || {
                    let lines = BufReader::new(&socket).lines().map_while(Result::ok);
                    let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                    _ = sender.send(head.clone());
                    _ = answer(&mut socket, &head, &is_busy);
                });
            }
        });
        Self { address, heads }
    }

    /// The request line and headers of each request since the last call.
    pub fn requests(&self) -> Vec<String> {
        self.heads.try_iter().collect()
    }
}

/// The repository `busy` refuses its first request.
fn answer(socket: &mut TcpStream, head: &str, is_busy: &AtomicBool) -> std::io::Result<()> {
    let (target, own) = (head.split(' ').nth(1).unwrap_or_default(), socket.local_addr()?);
    let path: Vec<&str> = target.split('?').next().unwrap().split('/').skip(2).collect();
    let entry = |os: &str, architecture: &str| json!({ "platform": { "os": os, "architecture": architecture } });
    let index = json!({ "manifests": [entry("linux", "amd64"), entry("unknown", "unknown")] }).to_string();
    let challenge =
        |realm: &str| format!("401 No\r\nWWW-Authenticate: Bearer realm=\"http://{own}/auth/{realm}\",service=\"a,b\"");
    let (status, body): (String, String) = match path[..] {
        ["silent", ..] => return socket.read_to_end(&mut Vec::new()).map(drop),
        ["slow", ..] => loop {
            socket.write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
            thread::sleep(Duration::from_millis(300));
        },
        [kind @ ("huge" | "dripping"), ..] => {
            socket.write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")?;
            loop {
                socket.write_all(&vec![b' '; if kind == "huge" { 1 << 16 } else { 1 }])?;
                thread::sleep(Duration::from_millis(if kind == "huge" { 0 } else { 300 }));
            }
        }
        ["limited", ..] => ("429 Too Many Requests\r\nRetry-After: 3600".into(), String::new()),
        ["busy", ..] if is_busy.swap(false, Ordering::Relaxed) => {
            ("429 Too Many Requests\r\nRetry-After: 1".into(), String::new())
        }
        ["forbidden", ..] => ("403 Forbidden".into(), String::new()),
        ["hidden", ..] => ("404 Not Found".into(), r#"{"errors": [{"code": "NAME_UNKNOWN"}]}"#.into()),
        ["loop", ..] => (format!("302 Found\r\nLocation: {target}"), String::new()),
        ["html", ..] => ("200 OK\r\nContent-Type: text/html".into(), "<html>Sign in".into()),
        ["html-404", ..] => ("404 Not Found\r\nContent-Type: text/html".into(), "<html>Not here".into()),
        ["private", ..] => (challenge("token"), String::new()),
        ["big-token", ..] => (challenge("huge"), String::new()),
        ["token"] if target.contains("service=a%2Cb&scope=repository") => {
            ("200 OK".into(), r#"{"token": "anonymous"}"#.into())
        }
        ["to", version] => (format!("302 Found\r\nLocation: /releases/tag/{version}"), String::new()),
        ["moved", _] => ("301 Moved\r\nLocation: /releases/tag/v9.9.9".into(), String::new()),
        ["single", "manifests", _] => ("200 OK".into(), r#"{"config": {"digest": "sha256:1"}}"#.into()),
        ["single", "blobs", "sha256:1"] => ("200 OK".into(), r#"{"os": "linux", "architecture": "arm64"}"#.into()),
        ["rancher", ..] if !head.contains("Bearer anonymous") => (challenge("token"), String::new()),
        ["rancher", "k3s-upgrade", "manifests", "v1.34.1-k3s1"] => ("200 OK".into(), index),
        ["rancher" | "busy", ..] => ("404 Not Found".into(), r#"{"errors": [{"code": "MANIFEST_UNKNOWN"}]}"#.into()),
        _ => ("404 Not Found".into(), "404 page not found".into()),
    };
    let sent = if head.starts_with("HEAD") { "" } else { &body };
    write!(socket, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{sent}", body.len())
}
