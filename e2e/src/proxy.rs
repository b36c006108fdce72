//! Stands between planwatch and the API server, and breaks what a test tells it to.
//!
//! It listens on loopback with the API server's certificate, and has no identity of its own: the API server sees the caller's own token.

use std::{
    convert::Infallible,
    future::pending,
    net::Ipv4Addr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::{Result, bail};
use futures::{Stream, StreamExt, stream};
use http::{Request, Response, Uri, header};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::{
    body::{Bytes, Frame, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use kube::config::{AuthInfo, KubeConfigOptions, Kubeconfig};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::{Value, json};
use tokio::{net::TcpListener, runtime::Runtime, time::sleep};
use tokio_rustls::TlsAcceptor;

use crate::Cluster;

/// How soon an open watch or a delayed request notices a new rule.
const TICK: Duration = Duration::from_millis(20);

type Body = UnsyncBoxBody<Bytes, Infallible>;
type Script = Arc<dyn Fn(&Uri) -> Option<String> + Send + Sync>;
type Rule = Box<dyn Fn(&Call) -> bool + Send>;

#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    /// Without the query.
    pub path: String,
    pub watch: bool,
}

impl Call {
    pub fn is(&self, method: &str, path_end: &str) -> bool {
        self.method == method && self.path.ends_with(path_end)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Answers with this code, and closes open watches.
    Refuse(u16),
    /// Answers with this code and this page, as a gateway would. Open watches go on.
    Page(u16, &'static str),
    /// Keeps the connection open and never sends on it again, even once the fault is over.
    Silence,
    /// Holds a request, or a watch's events, until the fault is over.
    Delay,
    /// Passes the request on and withholds the answer, so that the caller can be killed just after its write.
    LoseAnswer,
    /// Leaves the deletions out of a watch.
    MissDeletes,
    /// Ends a watch with 410 Gone.
    Expire,
    /// Answers with these bytes, in the API server's place.
    Answer(&'static [u8]),
    /// Answers with these bytes over and over.
    Endless(&'static [u8]),
}

#[derive(Default)]
struct State {
    fault: Option<(Fault, Rule)>,
    script: Option<Script>,
    hits: usize,
    answered: Vec<(Call, u16)>,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<State>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn fault_for(&self, call: &Call) -> Option<Fault> {
        self.lock().fault.as_ref().filter(|(_, rule)| rule(call)).map(|(fault, _)| *fault)
    }

    fn hit(&self) {
        self.lock().hits += 1;
    }
}

pub struct Proxy {
    pub url: String,
    shared: Shared,
    _runtime: Runtime,
}

impl Proxy {
    pub fn start(cluster: &Cluster) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (client, listener) = runtime.block_on(async {
            let file = Kubeconfig::read_from(cluster.kubeconfig())?;
            let mut config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
            (config.auth_info, config.proxy_url, config.default_retry) = (AuthInfo::default(), None, false);
            anyhow::Ok((kube::Client::try_from(config)?, TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?))
        })?;
        let (url, shared) = (format!("https://{}", listener.local_addr()?), Shared::default());
        runtime.spawn(serve(listener, acceptor(cluster)?, client, shared.clone()));
        Ok(Self { url, shared, _runtime: runtime })
    }

    /// Replaces the fault. It strikes the calls that `rule` picks, watches that are already open included.
    pub fn inject(&self, fault: Fault, rule: impl Fn(&Call) -> bool + Send + 'static) {
        let mut state = self.shared.lock();
        state.fault = Some((fault, Box::new(rule)));
        state.hits = 0;
    }

    /// Has `script` answer, in the API server's place, each GET for which it gives a body.
    pub fn answer_with(&self, script: impl Fn(&Uri) -> Option<String> + Send + Sync + 'static) {
        self.shared.lock().script = Some(Arc::new(script));
    }

    pub fn heal(&self) {
        self.shared.lock().fault = None;
    }

    /// How often the present fault has struck.
    pub fn hits(&self) -> usize {
        self.shared.lock().hits
    }

    /// The calls that reached the API server, with its status codes.
    pub fn answered(&self) -> Vec<(Call, u16)> {
        self.shared.lock().answered.clone()
    }
}

/// planwatch sends its token only over TLS.
fn acceptor(cluster: &Cluster) -> Result<TlsAcceptor> {
    let certificate = CertificateDer::from_pem_file(cluster.sandbox().path("certs/apiserver.crt"))?;
    let key = PrivateKeyDer::from_pem_file(cluster.sandbox().path("certs/apiserver.key"))?;
    #[expect(deprecated, reason = "it is the provider that the API client links")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(Arc::new(config.with_no_client_auth().with_single_cert(vec![certificate], key)?).into())
}

async fn serve(listener: TcpListener, tls: TlsAcceptor, client: kube::Client, shared: Shared) {
    while let Ok((stream, _)) = listener.accept().await {
        let _ = stream.set_nodelay(true);
        let (client, shared) = (client.clone(), shared.clone());
        let service = service_fn(move |request| forward(request, client.clone(), shared.clone()));
        let handshake = tls.accept(stream);
        tokio::spawn(async move {
            if let Ok(stream) = handshake.await {
                let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
            }
        });
    }
}

fn status(code: u16) -> Value {
    json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "reason": "Injected", "message": "an injected fault"})
}

/// An error closes the caller's connection, as an API server that is down would.
async fn forward(request: Request<Incoming>, client: kube::Client, shared: Shared) -> Result<Response<Body>> {
    let (mut head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes().to_vec();
    let watch = head.uri.query().is_some_and(|query| query.contains("watch=true"));
    let call = Call { method: head.method.to_string(), path: head.uri.path().into(), watch };
    let fault = shared.fault_for(&call);
    if matches!(fault, Some(Fault::Refuse(_) | Fault::Page(..) | Fault::Silence | Fault::Delay | Fault::Answer(_))) {
        shared.hit();
    }
    match fault {
        Some(Fault::Refuse(code)) => {
            return Ok(Response::builder().status(code).body(Full::from(status(code).to_string()).boxed_unsync())?);
        }
        Some(Fault::Page(code, page)) => {
            return Ok(Response::builder().status(code).body(Full::from(page).boxed_unsync())?);
        }
        Some(Fault::Silence) => pending().await,
        Some(Fault::Answer(bytes)) => return Ok(Response::new(Full::from(bytes).boxed_unsync())),
        Some(Fault::Endless(bytes)) => {
            let chunks = stream::repeat(Bytes::from(bytes.repeat(1000))).map(|chunk| Ok(Frame::data(chunk)));
            return Ok(Response::new(StreamBody::new(chunks).boxed_unsync()));
        }
        _ => {}
    }
    while shared.fault_for(&call) == Some(Fault::Delay) {
        sleep(TICK).await;
    }
    let script = shared.lock().script.clone().filter(|_| call.method == "GET");
    if let Some(answer) = script.and_then(|script| script(&head.uri)) {
        return Ok(Response::new(Full::from(answer).boxed_unsync()));
    }
    head.headers.remove(header::HOST);
    let (head, body) = client.send(Request::from_parts(head, body.into())).await?.into_parts();
    shared.lock().answered.push((call.clone(), head.status.as_u16()));
    if fault == Some(Fault::LoseAnswer) && head.status.is_success() {
        shared.hit();
        pending::<()>().await;
    }
    let body = if watch && head.status.is_success() {
        StreamBody::new(events(body, call, shared).map(|line| Ok(Frame::data(line.into())))).boxed_unsync()
    } else {
        let Ok(whole) = body.collect().await else { bail!("the answer broke off") };
        Full::new(whole.to_bytes()).boxed_unsync()
    };
    Ok(Response::builder().status(head.status).header(header::CONTENT_TYPE, "application/json").body(body)?)
}

/// A watch's events, one to a line, as the faults leave them.
fn events(body: kube::client::Body, call: Call, shared: Shared) -> impl Stream<Item = Vec<u8>> {
    stream::unfold(Some((body, Vec::new(), call, shared)), |open| async {
        let (mut body, mut buffer, call, shared) = open?;
        loop {
            let fault = shared.fault_for(&call);
            match fault {
                Some(Fault::Refuse(_)) => return None,
                Some(Fault::Silence) => pending().await,
                Some(Fault::Expire) => {
                    shared.hit();
                    return Some((format!("{}\n", json!({"type": "ERROR", "object": status(410)})).into(), None));
                }
                _ => {}
            }
            if fault == Some(Fault::Delay) {
                sleep(TICK).await;
            } else if let Some(end) = buffer.iter().position(|byte| *byte == b'\n') {
                let line: Vec<u8> = buffer.drain(..=end).collect();
                if fault != Some(Fault::MissDeletes) || !line.starts_with(br#"{"type":"DELETED""#) {
                    return Some((line, Some((body, buffer, call, shared))));
                }
                shared.hit();
            } else if let Ok(frame) = tokio::time::timeout(TICK, body.frame()).await {
                buffer.extend(frame?.ok()?.into_data().unwrap_or_default());
            }
        }
    })
}
