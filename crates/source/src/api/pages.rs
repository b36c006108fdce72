//! Lists objects, in pages.

use futures::FutureExt;
use futures::future::try_join;
use kube::api::ListParams;
use planwatch_engine::{Kind, Page};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{Cluster, Error, Query};
use crate::decode::{Listed, decode};

const PAGE: u32 = 500;
const FIRST_PAGE_OF_PODS: u32 = 64;
const LARGEST_PAGE: usize = 24 << 20;

/// What a list spares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    /// Time: pages grow, as etcd walks the rest of the list for each, and one is fetched while the last is decoded.
    Brisk,
    /// Memory: one small page is held at a time.
    Gentle,
}

impl Pace {
    /// A page is held whole, so it is kept small beside the objects that were `seen`, which came in so many `bytes`.
    fn limit(self, kind: Kind, seen: u32, bytes: usize) -> u32 {
        match self {
            Self::Brisk => {
                let fit = LARGEST_PAGE * seen as usize / bytes.max(1);
                (seen / 6).min(fit.try_into().unwrap_or(u32::MAX)).max(PAGE)
            }
            Self::Gentle if kind == Kind::Pod => (seen / 8).clamp(FIRST_PAGE_OF_PODS, PAGE),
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
    let (mut seen, mut bytes) = (pace.limit(kind, 0, 0), 0);
    let mut text = cluster.get_text(&url(query, seen, None)?).await?;
    while let Some(token) = continuation(&text)? {
        bytes += text.len();
        let limit = pace.limit(kind, seen, bytes);
        seen = seen.saturating_add(limit);
        let next = url(query, limit, Some(token))?;
        text = if pace == Pace::Brisk {
            let decoded = tokio::task::spawn_blocking(move || decode_page(kind, &text))
                .map(|page| page.expect("decoding does not panic").map(&mut hand_on));
            try_join(cluster.get_text(&next), decoded).await?.0
        } else {
            let page = decode_page(kind, &text)?;
            drop(text);
            hand_on(page);
            cluster.get_text(&next).await?
        };
    }
    decode_page(kind, &text).map(hand_on)
}

/// The token for the next page. Built-in kinds have it ahead of their items, which then need not be read.
fn continuation(text: &str) -> Result<Option<String>, Error> {
    let head = text.split_once(r#"},"items":["#).map(|(head, _)| format!(r#"{head}}},"items":[]}}"#));
    let early = head.and_then(|head| serde_json::from_str::<Page<IgnoredAny>>(&head).ok());
    let page = early.map_or_else(|| serde_json::from_str(text), Ok)?;
    Ok(page.metadata.next.filter(|token| !token.is_empty()))
}

/// One pass over the text decodes a sound page. Only one that has a bad item is taken apart, which costs a second.
fn decode_page(kind: Kind, text: &str) -> Result<Page<Listed>, Error> {
    if let Ok(page) = kind.decode_page(&mut serde_json::Deserializer::from_str(text)) {
        return Ok(page.map(Ok));
    }
    Ok(serde_json::from_str::<Page<&RawValue>>(text)?.map(|item| decode(kind, item.get())))
}
