//! Text to documents, within limits that admit a dump of 5,000 nodes.

use std::fmt;

use serde::de::{DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use serde_saphyr::{Budget, Options};

pub const MOST_BYTES: usize = 256 << 20;
pub const MOST_DEPTH: usize = 64;
/// How many values the aliases of a file may stand for in all.
pub const MOST_ALIASED: usize = 250_000;
/// How much longer than the file its text may be once aliases are expanded.
pub const MOST_ALIASED_BYTES: usize = 32 << 20;

/// Keys whose lists and maps are most of a dump, and that nothing reads. A label may have such a key too.
const BULK: [&str; 4] = ["managedFields", "annotations", "images", "openAPIV3Schema"];

/// Parses a stream of YAML documents. JSON is YAML too.
pub(super) fn parse<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, serde_saphyr::Error> {
    // The size of the file bounds all of these.
    let mut budget = Budget::default();
    (budget.max_events, budget.max_nodes, budget.max_documents) = (usize::MAX, usize::MAX, usize::MAX);
    (budget.max_total_scalar_bytes, budget.max_total_comment_bytes) = (text.len() + MOST_ALIASED_BYTES, MOST_BYTES);
    (budget.max_aliases, budget.max_anchors, budget.max_merge_keys) = (MOST_ALIASED, MOST_ALIASED, MOST_ALIASED);
    budget.max_depth = MOST_DEPTH;
    budget.enforce_alias_anchor_ratio = false;
    let mut options = Options::default();
    options.budget = Some(budget);
    options.alias_limits.max_total_replayed_events = MOST_ALIASED;
    options.strict_booleans = true;
    options.with_snippet = false;
    serde_saphyr::from_str_multiple_with_options(text, options)
}

/// A document without its bulk, and without its nulls, which mean the same as absent fields.
pub(crate) struct Lean(pub Value);

impl<'de> Deserialize<'de> for Lean {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        LeanVisitor { hollow: false }.deserialize(from).map(Self)
    }
}

struct LeanVisitor {
    /// Whether a list or map is read as an empty one.
    hollow: bool,
}

impl<'de> DeserializeSeed<'de> for LeanVisitor {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        from.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident($type:ty)),*) => {$(
        fn $visit<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for LeanVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_str(&str));

    /// kubectl sends `2.0` as `2`.
    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.to_string().parse::<i64>().map_or_else(|_| value.into(), Value::from))
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        if self.hollow {
            return IgnoredAny.visit_seq(items).map(|_| Value::Array(Vec::new()));
        }
        let mut values = Vec::new();
        while let Some(Lean(value)) = items.next_element()? {
            values.push(value);
        }
        Ok(Value::Array(values))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        if self.hollow {
            return IgnoredAny.visit_map(entries).map(|_| Value::Object(map));
        }
        while let Some(key) = entries.next_key::<String>()? {
            let value = entries.next_value_seed(LeanVisitor { hollow: BULK.contains(&key.as_str()) })?;
            if !value.is_null() {
                map.insert(key, value);
            }
        }
        Ok(Value::Object(map))
    }
}
