//! `/healthz`, `/readyz` and `/metrics`.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http::{Response, StatusCode, header};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use planwatch_source::Cache;
use tokio::net::TcpListener;

use crate::metrics::Metrics;

const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// `/healthz` stays up through an outage of the API server, since a restart would not end it.
fn answer(path: &str, cache: &Cache, metrics: &Metrics) -> Response<String> {
    let stale = cache.lock().stale().map(|why| format!("not ready: {why}\n"));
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

pub async fn serve(listener: TcpListener, cache: Arc<Cache>, metrics: Arc<Metrics>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (cache, metrics) = (Arc::clone(&cache), Arc::clone(&metrics));
        let service = service_fn(move |request| {
            std::future::ready(Ok::<_, Infallible>(answer(request.uri().path(), &cache, &metrics)))
        });
        tokio::spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
    }
}
