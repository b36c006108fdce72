//! Lists objects, in pages.

use std::panic::resume_unwind;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{OptionFuture, try_join3};
use http::Method;
use kube::api::ListParams;
use planwatch_engine::{Kind, Page};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::cluster::Incoming;
use super::{Cluster, Error, Query};
use crate::decode::{Listed, decode};

const PAGE: u32 = 500;
const FIRST_PAGE_OF_PODS: u32 = 64;
/// The bytes that are sure to hold the metadata of a page that starts with it.
const HEAD: u64 = 4096;
const LARGEST_PAGE: u128 = 24 << 20;
/// On a slow link a page must still come well within the request's timeout.
const LONGEST_PAGE: Duration = Duration::from_secs(2);

/// What a list spares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    /// Time: pages grow, as etcd walks the rest of the list for each, and while one comes in, the last is decoded and
    /// the next is asked for.
    Brisk,
    /// Memory: one small page is held at a time.
    Gentle,
}

/// What a list has brought so far.
#[derive(Clone, Copy, Default)]
struct Progress {
    objects: u32,
    bytes: usize,
    time: Duration,
}

impl Pace {
    /// The size of the next page. A page is held whole, so it is kept small beside what came before.
    fn limit(self, kind: Kind, Progress { objects, bytes, time }: Progress) -> u32 {
        match self {
            Self::Brisk => {
                let fit = |most: u128, spent: u128| (most * u128::from(objects) / spent.max(1)).try_into();
                let fits = [fit(LARGEST_PAGE, bytes as u128), fit(LONGEST_PAGE.as_millis(), time.as_millis())];
                fits.into_iter().flatten().fold(objects / 6, u32::min).max(PAGE)
            }
            Self::Gentle if kind == Kind::Pod => (objects / 8).clamp(FIRST_PAGE_OF_PODS, PAGE),
            Self::Gentle => PAGE,
        }
    }
}

fn url(query: &Query, limit: u32, continue_token: Option<String>) -> Result<String, Error> {
    let (label_selector, field_selector) = (query.labels.clone(), query.fields.clone());
    let params =
        ListParams { label_selector, field_selector, limit: Some(limit), continue_token, ..ListParams::default() };
    // SUC's few pods are asked of the API server's cache. With an older etcd it would read every pod to find them.
    let is_needle = query.kind == Kind::Pod && query.labels.is_some();
    let params = if is_needle { ListParams { limit: None, ..params }.match_any() } else { params };
    let request =
        kube::core::Request::new(query.path()).list(&params).map_err(|error| Error::Config(error.to_string()))?;
    Ok(request.uri().to_string())
}

/// Whether the query is allowed, at the cost of one object.
pub async fn probe(cluster: &Cluster, query: &Query) -> Result<(), Error> {
    cluster.get_text(&url(query, 1, None)?).await.map(drop)
}

pub async fn list(cluster: &Cluster, query: &Query) -> Result<Vec<Listed>, Error> {
    let mut objects = Vec::new();
    each(cluster, query, Pace::Brisk, |object| objects.push(object)).await?;
    Ok(objects)
}

/// Hands on each object as its page comes in.
pub(crate) async fn each(
    cluster: &Cluster,
    query: &Query,
    pace: Pace,
    mut take: impl FnMut(Listed),
) -> Result<(), Error> {
    let kind = query.kind;
    let mut hand_on = |page: Page<Listed>| {
        page.items.into_iter().filter(|object| object.as_ref().map_or(true, query.keep)).for_each(&mut take);
    };
    let (started, mut so_far) = (Instant::now(), Progress::default());
    let (mut coming, mut undecoded) = (Some(begin(cluster, query, pace.limit(kind, so_far), None).await?), None);
    while let Some(Begun { body, limit, token }) = coming {
        let next = token.map(|token| begin(cluster, query, pace.limit(kind, so_far), Some(token)));
        let (next, text) = (OptionFuture::from(next).map(Option::transpose), cluster.in_time(body.text()));
        if pace == Pace::Brisk {
            let earlier = async {
                let Some(text): Option<String> = undecoded.take() else { return Ok(()) };
                let page = tokio::task::spawn_blocking(move || decode_page(kind, &text)).await;
                page.unwrap_or_else(|error| resume_unwind(error.into_panic())).map(&mut hand_on)
            };
            let (next, text, ()) = try_join3(next, text, earlier).await?;
            so_far.bytes += text.len();
            (coming, undecoded) = (next, Some(text));
        } else {
            let page = decode_page(kind, &text.await?)?;
            hand_on(page);
            coming = next.await?;
        }
        (so_far.objects, so_far.time) = (so_far.objects.saturating_add(limit), started.elapsed());
    }
    undecoded.map_or(Ok(()), |text| decode_page(kind, &text).map(hand_on))
}

/// A page of which enough has come to ask for the next.
struct Begun {
    body: Incoming,
    limit: u32,
    token: Option<String>,
}

async fn begin(cluster: &Cluster, query: &Query, limit: u32, token: Option<String>) -> Result<Begun, Error> {
    let url = url(query, limit, token)?;
    let work = async {
        let mut body = cluster.open(Method::GET, &url, "application/json", Vec::new()).await?;
        let page = match without_items(body.read(HEAD).await?) {
            Some(page) => page,
            None => serde_json::from_slice(body.read(u64::MAX).await?).map_err(kube::Error::SerdeError)?,
        };
        Ok(Begun { body, limit, token: page.metadata.next.filter(|token| !token.is_empty()) })
    };
    cluster.in_time(work).await
}

/// What the start of a page says, if its metadata stands ahead of its items, as in the built-in kinds.
fn without_items(start: &[u8]) -> Option<Page<IgnoredAny>> {
    let start = String::from_utf8_lossy(start);
    let (head, _) = start.split_once(r#"},"items":["#)?;
    serde_json::from_str(&format!(r#"{head}}},"items":[]}}"#)).ok()
}

/// One pass over the text decodes a sound page. Only one that has a bad item is taken apart, which costs a second.
fn decode_page(kind: Kind, text: &str) -> Result<Page<Listed>, Error> {
    if let Ok(page) = kind.decode_page(&mut serde_json::Deserializer::from_str(text)) {
        return Ok(page.map(Ok));
    }
    Ok(serde_json::from_str::<Page<&RawValue>>(text)?.map(|item| decode(kind, item.get())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_grows_with_the_list_unless_it_would_be_too_large_or_too_slow() {
        let limit = |pace: Pace, objects, each: usize, seconds| {
            let (bytes, time) = (objects as usize * each, Duration::from_secs(seconds));
            pace.limit(Kind::Pod, Progress { objects, bytes, time })
        };
        assert_eq!(limit(Pace::Brisk, 0, 0, 0), 500);
        assert_eq!(limit(Pace::Brisk, 12_000, 4096, 1), 2000);
        assert_eq!(limit(Pace::Brisk, 120_000, 4096, 10), 6144);
        assert_eq!(limit(Pace::Brisk, 120_000, 4096, 300), 800);
        assert_eq!(limit(Pace::Brisk, 120_000, 4096, 3000), 500);
        assert_eq!([0, 120_000].map(|objects| limit(Pace::Gentle, objects, 4096, 1)), [64, 500]);
    }

    #[test]
    fn the_token_for_the_next_page_is_taken_from_the_start_of_one_only_if_it_stands_there() {
        let token = |start: &str| without_items(start.as_bytes()).map(|page| page.metadata.next);
        assert_eq!(token(r#"{"metadata":{"continue":"a"},"items":[{"meta"#), Some(Some("a".into())));
        assert_eq!(token(r#"{"metadata":{},"items":[{"meta"#), Some(None));
        assert_eq!(token(r#"{"items":[{"spec":{"x":{},"items":[]}}],"metadata":{"continue":"b"}}"#), None);
    }
}
