//! Lists objects, in pages.

use kube::api::ListParams;
use planwatch_engine::{Kind, Page};
use serde_json::value::RawValue;

use super::{Cluster, Error, Query};
use crate::decode::{Listed, decode};

const PAGE: u32 = 500;
const FIRST_PAGE_OF_PODS: u32 = 64;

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
    each(cluster, query, |object| objects.push(object)).await?;
    Ok(objects)
}

/// Hands on each object as its page comes in.
pub(crate) async fn each(cluster: &Cluster, query: &Query, mut take: impl FnMut(Listed)) -> Result<(), Error> {
    let (mut next, mut seen) = (None, 0);
    loop {
        // A page is held whole, so it is kept small beside what the list has already cost.
        let limit = if query.kind == Kind::Pod { (seen / 8).clamp(FIRST_PAGE_OF_PODS, PAGE) } else { PAGE };
        let page = decode_page(query.kind, &cluster.get_text(&url(query, limit, next)?).await?)?;
        page.items.into_iter().filter(|object| object.as_ref().map_or(true, query.keep)).for_each(&mut take);
        (next, seen) = (page.metadata.next.filter(|token| !token.is_empty()), seen.saturating_add(limit));
        if next.is_none() {
            return Ok(());
        }
    }
}

/// One pass over the text decodes a sound page. Only one that has a bad item is taken apart, which costs a second.
fn decode_page(kind: Kind, text: &str) -> Result<Page<Listed>, Error> {
    if let Ok(page) = kind.decode_page(&mut serde_json::Deserializer::from_str(text)) {
        return Ok(page.map(Ok));
    }
    Ok(serde_json::from_str::<Page<&RawValue>>(text)?.map(|item| decode(kind, item.get())))
}
