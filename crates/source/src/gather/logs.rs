//! Reads the end of a container's log. Whatever goes wrong, the answer says so and nothing fails.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use futures::FutureExt;
use http::{Request, StatusCode};
use http_body_util::BodyExt;
use kube::api::LogParams;
use planwatch_engine::{Answer, LogSource, Need};
use tokio::task::JoinHandle;

use crate::api::{Cluster, Collection, Error};

/// The API server asks a kubelet, which may be the very thing that is down.
const TIME_LIMIT: Duration = Duration::from_secs(2);
/// Most lines of a script are its shell's trace.
const TAIL_LINES: i64 = 100;
const MOST_BYTES: u32 = 256 << 10;

/// How long the controller goes by one reading.
const LASTS: Duration = Duration::from_secs(30);

/// Reads logs in the background, so that a silent kubelet holds up no verdict.
#[derive(Default)]
pub(super) struct Tails {
    readings: BTreeMap<LogSource, Reading>,
    /// Why the last log request in a namespace failed, if it did. It is kept until the next request ends.
    obstacles: BTreeMap<String, Answer>,
}

struct Reading {
    started: Instant,
    task: Option<JoinHandle<Answer>>,
    answer: Option<Answer>,
}

impl Tails {
    /// What is known now. It starts a reading if one is due.
    pub fn answer(&mut self, cluster: &Cluster, source: &LogSource) -> Option<Answer> {
        let start = |answer| {
            let (cluster, source) = (cluster.clone(), source.clone());
            let task = tokio::spawn(async move { fetch(&cluster, &source).await });
            Reading { started: Instant::now(), task: Some(task), answer }
        };
        let reading = self.readings.entry(source.clone()).or_insert_with(|| start(None));
        if let Some(Ok(answer)) = reading.task.take_if(|task| task.is_finished()).and_then(FutureExt::now_or_never) {
            match answer {
                Answer::Unavailable(_) => self.obstacles.insert(source.namespace.clone(), answer.clone()),
                _ => self.obstacles.remove(&source.namespace),
            };
            // Lines that were read once are not given up for a fault.
            if !matches!((&reading.answer, &answer), (Some(Answer::Log(_)), Answer::Unavailable(_))) {
                reading.answer = Some(answer);
            }
        }
        if reading.task.is_none() && reading.started.elapsed() >= LASTS {
            *reading = start(reading.answer.take());
        }
        reading.answer.as_ref().or(self.obstacles.get(&source.namespace)).cloned()
    }

    pub fn release(&mut self, needs: &BTreeSet<Need>) {
        self.readings.retain(|source, _| needs.contains(&Need::Log(source.clone())));
    }
}

/// The reasons name no pod and quote nobody: they would change with each try, and an error may hold part of a log.
pub(super) async fn fetch(cluster: &Cluster, source: &LogSource) -> Answer {
    let read = tokio::time::timeout(TIME_LIMIT, read(cluster, source)).await;
    Answer::Unavailable(match read {
        Ok(Some(Ok((StatusCode::OK, log)))) if !is_excuse(&log) => return Answer::tail(&log),
        Ok(Some(Ok((StatusCode::OK | StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND, _)))) => {
            "the log is no longer on the node".into()
        }
        Ok(Some(Ok((StatusCode::FORBIDDEN, _)))) => {
            format!("missing permission to get pods/log in namespace {}", source.namespace)
        }
        Ok(Some(Err(error @ Error::Intercepted { .. }))) => error.to_string(),
        Ok(_) => "the API server cannot get the log from the node".into(),
        Err(_) => format!("the log did not come in {} s", TIME_LIMIT.as_secs()),
    })
}

/// A kubelet that has lost a container's log says so in the place of the log.
fn is_excuse(log: &[u8]) -> bool {
    log.starts_with(b"unable to retrieve container logs for ")
}

async fn read(cluster: &Cluster, source: &LogSource) -> Option<Result<(StatusCode, Vec<u8>), Error>> {
    let options = LogParams {
        container: Some(source.container.clone()),
        previous: source.previous,
        tail_lines: Some(TAIL_LINES),
        limit_bytes: Some(MOST_BYTES.into()),
        ..LogParams::default()
    };
    // These names can come from a file, and must not lead to another path.
    let is_name = |name: &&String| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte));
    let [namespace, pod] = [&source.namespace, &source.pod].map(|name| Some(name).filter(is_name));
    let pods = Collection::of_kind(planwatch_engine::Kind::Pod, Some(namespace?)).0;
    let request: Request<Vec<u8>> = pods.logs(pod?, &options).ok()?;
    let (head, mut body) = match cluster.client.send(request.map(Into::into)).await {
        Ok(response) => response.into_parts(),
        Err(error) => return Some(Err(cluster.explain(&error))),
    };
    let mut log = Vec::new();
    // A kubelet keeps to `limitBytes` only roughly, and a proxy may ignore it.
    while head.status.is_success()
        && log.len() < MOST_BYTES as usize
        && let Some(frame) = body.frame().await
    {
        log.extend(frame.ok()?.into_data().unwrap_or_default());
    }
    log.truncate(MOST_BYTES as usize);
    Some(Ok((head.status, log)))
}
