//! Lists objects, in pages.

use std::panic::resume_unwind;
use std::time::{Duration, Instant};

use futures::future::try_join;
use kube::api::ListParams;
use planwatch_engine::{Kind, Object, Page};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::tokens::Tokens;
use super::{Cluster, Error, Query};
use crate::decode::{Listed, decode};

const PAGE: u32 = 500;
const FIRST_PAGE_OF_PODS: u32 = 64;
/// A page is held as text and decoded, beside the text of the next.
const LARGEST_PAGE: u128 = 8 << 20;
const MOST_OBJECTS: u32 = 2000;
/// On a slow link a page must still come well within the request's timeout.
const LONGEST_PAGE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PageSize {
    /// For speed. Pages grow, since etcd walks the rest of the list for each, and the next is read while one is decoded.
    Large,
    /// For low memory use. One small page is held at a time.
    Small,
}

/// What a list has brought so far.
#[derive(Clone, Copy, Default)]
struct Progress {
    objects: u32,
    bytes: usize,
    time: Duration,
}

impl PageSize {
    /// The size of the next page. A page is held whole, so it is kept small beside what came before.
    fn limit(self, kind: Kind, Progress { objects, bytes, time }: Progress) -> u32 {
        match self {
            Self::Large => {
                let fit = |most: u128, spent: u128| (most * u128::from(objects) / spent.max(1)).try_into();
                let fits = [fit(LARGEST_PAGE, bytes as u128), fit(LONGEST_PAGE.as_millis(), time.as_millis())];
                fits.into_iter().flatten().fold(objects / 6, u32::min).clamp(PAGE, MOST_OBJECTS)
            }
            Self::Small if kind == Kind::Pod => (objects / 8).clamp(FIRST_PAGE_OF_PODS, PAGE),
            Self::Small => PAGE,
        }
    }
}

fn url(query: &Query, limit: Option<u32>, continue_token: Option<String>) -> Result<String, Error> {
    let (label_selector, field_selector) = (query.labels.clone(), query.fields.clone());
    let params = ListParams { label_selector, field_selector, limit, continue_token, ..ListParams::default() };
    // SUC's few pods are asked of the API server's cache. With an older etcd it would read every pod to find them.
    let is_needle = query.kind == Kind::Pod && query.labels.is_some();
    let params = if is_needle { ListParams { limit: None, ..params }.match_any() } else { params };
    let request = query.collection().0.list(&params).map_err(|error| Error::Config(error.to_string()))?;
    Ok(request.uri().to_string())
}

/// Whether the query is allowed, at the cost of one object.
pub async fn probe(cluster: &Cluster, query: &Query) -> Result<(), Error> {
    cluster.get_text(&url(query, Some(1), None)?).await.map(drop)
}

pub async fn list(cluster: &Cluster, query: &Query) -> Result<Vec<Listed>, Error> {
    fold(cluster, query, PageSize::Large, Vec::push, |_| Ok(())).await
}

/// Adds each object to the result as its page comes in. After each page, `may_go_on` gets the length of the whole list as
/// far as that is known, and can stop it.
///
/// When a continue token has expired, the list starts again with an empty result. The last try asks for it all at once.
pub(crate) async fn fold<T: Default>(
    cluster: &Cluster,
    query: &Query,
    size: PageSize,
    mut add: impl FnMut(&mut T, Listed),
    may_go_on: impl Fn(usize) -> Result<(), Error>,
) -> Result<T, Error> {
    let mut sizes = [Some(size), Some(size), None].into_iter();
    loop {
        let mut result = T::default();
        match each(cluster, query, sizes.next().flatten(), |object| add(&mut result, object), &may_go_on).await {
            Err(error) if error.code() == Some(410) && sizes.len() > 0 => {}
            outcome => return outcome.map(|()| result),
        }
    }
}

/// Reads the list once. Without a `size` it sets no limit.
async fn each(
    cluster: &Cluster,
    query: &Query,
    size: Option<PageSize>,
    mut take: impl FnMut(Listed),
    may_go_on: impl Fn(usize) -> Result<(), Error>,
) -> Result<(), Error> {
    let (kind, mut read) = (query.kind, 0);
    let mut hand_on = |Page { metadata, items }: Page<Listed>| {
        read += items.len();
        items.into_iter().filter(|object| object.as_ref().map_or(true, query.keep)).for_each(&mut take);
        may_go_on(metadata.remaining.unwrap_or(0).saturating_add(read)).map(|()| metadata.next)
    };
    let (started, mut so_far, mut tokens) = (Instant::now(), Progress::default(), Tokens::default());
    let mut limit = size.map(|size| size.limit(kind, so_far));
    let mut text = cluster.get_text(&url(query, limit, None)?).await?;
    loop {
        let objects = so_far.objects.saturating_add(limit.unwrap_or_default());
        so_far = Progress { objects, bytes: so_far.bytes + text.len(), time: started.elapsed() };
        limit = size.map(|size| size.limit(kind, so_far));
        let mut next_page = async |token: Option<String>| {
            let Some(token) = token.filter(|token| !token.is_empty()) else { return Ok(None) };
            tokens.follow(&token)?;
            cluster.get_text(&url(query, limit, Some(token))?).await.map(Some)
        };
        let next = if size == Some(PageSize::Large) {
            let token = serde_json::from_str::<Page<IgnoredAny>>(&text)?.metadata.next;
            let decoding = tokio::task::spawn_blocking(move || decode_page(kind, &text));
            let decoded = async {
                let page = decoding.await.unwrap_or_else(|error| resume_unwind(error.into_panic()));
                page.and_then(&mut hand_on)
            };
            try_join(next_page(token), decoded).await?.0
        } else {
            let page = decode_page(kind, &text)?;
            drop(text);
            next_page(hand_on(page)?).await?
        };
        let Some(next) = next else { return Ok(()) };
        text = next;
    }
}

/// One pass over the text decodes a sound page. Only one that has a bad item is taken apart, which costs a second.
fn decode_page(kind: Kind, text: &str) -> Result<Page<Listed>, Error> {
    if let Ok(page) = Object::decode_page(kind, &mut serde_json::Deserializer::from_str(text)) {
        return Ok(page.map(Ok));
    }
    Ok(serde_json::from_str::<Page<&RawValue>>(text)?.map(|item| decode(kind, item.get())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_grows_with_the_list_unless_it_would_be_too_large_or_too_slow() {
        let limit = |size: PageSize, objects, each: usize, seconds| {
            let (bytes, time) = (objects as usize * each, Duration::from_secs(seconds));
            size.limit(Kind::Pod, Progress { objects, bytes, time })
        };
        assert_eq!(limit(PageSize::Large, 0, 0, 0), 500);
        assert_eq!(limit(PageSize::Large, 12_000, 4096, 1), 2000);
        assert_eq!(limit(PageSize::Large, 120_000, 4096, 10), 2000);
        assert_eq!(limit(PageSize::Large, 120_000, 8192, 10), 1024);
        assert_eq!(limit(PageSize::Large, 120_000, 4096, 300), 800);
        assert_eq!(limit(PageSize::Large, 120_000, 4096, 3000), 500);
        assert_eq!([0, 120_000].map(|objects| limit(PageSize::Small, objects, 4096, 1)), [64, 500]);
    }
}
