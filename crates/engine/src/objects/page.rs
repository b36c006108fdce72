//! One page of a list.

use serde::{Deserialize, Deserializer};

/// One page of a list from the API server.
#[derive(Deserialize)]
pub struct Page<T> {
    pub metadata: PageMeta,
    #[serde(deserialize_with = "null_as_empty", bound = "T: Deserialize<'de>")]
    pub items: Vec<T>,
}

/// Go writes an empty list as `null`.
fn null_as_empty<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

#[derive(Deserialize)]
pub struct PageMeta {
    #[serde(rename = "continue")]
    pub next: Option<String>,
    /// How many objects come after this page. A list with a selector does not say.
    #[serde(rename = "remainingItemCount")]
    pub remaining: Option<usize>,
}

impl<T> Page<T> {
    pub fn map<U>(self, each: impl FnMut(T) -> U) -> Page<U> {
        Page { metadata: self.metadata, items: self.items.into_iter().map(each).collect() }
    }
}
