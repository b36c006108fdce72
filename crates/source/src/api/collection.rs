//! The objects of one resource, in one namespace or in all.

use kube::core::{ApiResource, DynamicObject, GroupVersionKind, Request, Resource};
use planwatch_engine::Kind;

#[derive(Clone, Debug)]
pub struct Collection(pub(crate) Request);

impl Collection {
    pub fn of_kind(kind: Kind, namespace: Option<&str>) -> Self {
        Self::new(kind.api_version(), kind.name(), kind.plural(), namespace)
    }

    /// The collection of a built-in type.
    pub fn of<K: k8s_openapi::Resource>(namespace: Option<&str>) -> Self {
        Self::new(K::API_VERSION, K::KIND, K::URL_PATH_SEGMENT, namespace)
    }

    fn new(api_version: &str, kind: &str, plural: &str, namespace: Option<&str>) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let resource = ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, kind), plural);
        Self(Request::new(DynamicObject::url_path(&resource, namespace)))
    }

    pub fn path(&self) -> &str {
        &self.0.url_path
    }
}
