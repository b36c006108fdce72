//! An object as it came from the API server, so that one that does not decode fails alone and not with its list.

use std::borrow::Cow;
use std::sync::OnceLock;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use kube::api::ObjectMeta;
use kube::client::Body;
use kube::core::DynamicResourceScope;
use kube::runtime::watcher;
use kube::{Api, Client, Resource};
use planwatch_engine::Key;
use serde::Deserialize;
use serde_json::value::RawValue;
use tower::BoxError;

use crate::api::tokens::Tokens;
use crate::api::{Cluster, Collection, Error, WATCH_SECONDS};
use crate::decode::{identity, key_of};

/// A page is held whole while it is decoded, so its size is most of the controller's peak memory.
const PAGE: u32 = 100;

#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct Wire {
    json: Box<RawValue>,
    #[serde(skip)]
    meta: LazyMeta,
}

/// Parsed on first use, since a watcher asks it only of watch events and not of a list's items.
#[derive(Clone, Debug, Default)]
struct LazyMeta {
    parsed: OnceLock<ObjectMeta>,
    edited: Option<ObjectMeta>,
}

impl Wire {
    pub fn json(&self) -> &str {
        self.json.get()
    }

    pub fn key(&self) -> Key {
        key_of(self.meta())
    }
}

impl Resource for Wire {
    /// The URL path of the collection, which is all that a watcher needs to know of a type.
    type DynamicType = String;
    type Scope = DynamicResourceScope;

    fn kind(path: &String) -> Cow<'_, str> {
        path.into()
    }

    fn group(_: &String) -> Cow<'_, str> {
        "".into()
    }

    fn version(_: &String) -> Cow<'_, str> {
        "".into()
    }

    fn plural(path: &String) -> Cow<'_, str> {
        path.into()
    }

    fn url_path(path: &String, _: Option<&str>) -> String {
        path.clone()
    }

    fn meta(&self) -> &ObjectMeta {
        self.meta.edited.as_ref().unwrap_or_else(|| self.meta.parsed.get_or_init(|| identity(self.json())))
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        self.meta.edited.get_or_insert_with(|| identity(self.json.get()))
    }
}

/// A watcher follows continue tokens by itself, and would follow one that repeats for ever.
fn refusing_repeated_tokens(client: Client) -> Client {
    let (namespace, mut tokens) = (client.default_namespace().to_owned(), Tokens::default());
    let send = move |request: http::Request<Body>| {
        let token = request.uri().query().and_then(|query| query.split('&').find(|pair| pair.starts_with("continue=")));
        if token.is_none() {
            tokens = Tokens::default();
        }
        let (followed, client) = (token.map_or(Ok(()), |token| tokens.follow(token)), client.clone());
        async move {
            followed?;
            Ok::<_, BoxError>(client.send(request).await?)
        }
    };
    Client::new(tower::service_fn(send), namespace)
}

/// Lists and then watches a collection. The caller backs off after an error.
pub fn watch(
    cluster: &Cluster,
    collection: &Collection,
    label_selector: Option<String>,
    field_selector: Option<String>,
) -> BoxStream<'static, Result<watcher::Event<Wire>, Error>> {
    let api: Api<Wire> = Api::all_with(refusing_repeated_tokens(cluster.client.clone()), &collection.path().to_owned());
    let config = watcher::Config { label_selector, field_selector, ..watcher::Config::default() };
    let cluster = cluster.clone();
    let explain = move |error: watcher::Error| match error {
        watcher::Error::InitialListFailed(error)
        | watcher::Error::WatchStartFailed(error)
        | watcher::Error::WatchFailed(error) => cluster.explain(&error),
        watcher::Error::WatchError(status) => cluster.explain(&kube::Error::Api(status)),
        watcher::Error::NoResourceVersion => Error::Garbled("it has no resourceVersion".into()),
    };
    watcher(api, config.timeout(WATCH_SECONDS).page_size(PAGE)).map_err(explain).boxed()
}
