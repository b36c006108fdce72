//! `/healthz`, `/readyz` and `/metrics`.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::{Response, StatusCode, header};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use planwatch_source::Backoff;
use tokio::net::TcpListener;
use tokio::sync::{oneshot, watch};

use super::metrics::Metrics;

const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Serves until it is dropped.
pub struct Server {
    pub address: SocketAddr,
    /// Why the controller is not ready, if it is not.
    stale: watch::Sender<Option<String>>,
}

impl Server {
    pub async fn start(address: SocketAddr, metrics: Arc<Metrics>) -> io::Result<Self> {
        let (stale, mut published) = watch::channel(Some("starting".into()));
        let (bound, listening) = oneshot::channel();
        std::thread::Builder::new().name("serve".into()).spawn(move || {
            let started = tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
                let listener = runtime.block_on(TcpListener::bind(address))?;
                let address = listener.local_addr()?;
                runtime.spawn(accept(listener, published.clone(), metrics));
                Ok((runtime, address))
            });
            match started {
                Ok((runtime, address)) => {
                    let _ = bound.send(Ok(address));
                    runtime.block_on(async { while published.changed().await.is_ok() {} });
                }
                Err(error) => _ = bound.send(Err(error)),
            }
        })?;
        Ok(Self { address: listening.await.map_err(io::Error::other)??, stale })
    }

    /// Publishes why the controller is not ready, or that it is.
    pub fn set_stale(&self, why: Option<&str>) {
        if self.stale.borrow().as_deref() != why {
            self.stale.send_replace(why.map(String::from));
        }
    }
}

/// `/healthz` stays up through an outage of the API server, since a restart would not end it.
fn answer(path: &str, stale: Option<String>, metrics: &Metrics) -> Response<String> {
    let stale = stale.map(|why| format!("not ready: {why}\n"));
    let (status, body) = match (path, stale) {
        ("/metrics", stale) => (StatusCode::OK, metrics.render(stale.is_none())),
        ("/healthz", _) | ("/readyz", None) => (StatusCode::OK, "ok\n".into()),
        ("/readyz", Some(why)) => (StatusCode::SERVICE_UNAVAILABLE, why),
        _ => (StatusCode::NOT_FOUND, "not found\n".into()),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let kind = if path == "/metrics" { OPENMETRICS } else { "text/plain; charset=utf-8" };
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static(kind));
    response
}

async fn accept(listener: TcpListener, stale: watch::Receiver<Option<String>>, metrics: Arc<Metrics>) {
    let mut backoff = Backoff::new(Duration::from_millis(10), Duration::from_millis(500));
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            backoff.wait().await;
            continue;
        };
        let (stale, metrics) = (stale.clone(), Arc::clone(&metrics));
        let service = service_fn(move |request| {
            let stale = stale.borrow().clone();
            std::future::ready(Ok::<_, Infallible>(answer(request.uri().path(), stale, &metrics)))
        });
        tokio::spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
    }
}
