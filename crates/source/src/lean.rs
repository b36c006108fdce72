//! A document without the parts that nothing reads.

use std::fmt;

use planwatch_engine::model::HeldImages;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

/// Whether a key's list or map is of those that make up most of a dump, and that nothing reads: a CRD's schema, or the
/// inside of a part of `managedFields`. A label may have such a key too.
fn is_bulk(key: &str) -> bool {
    key == "openAPIV3Schema" || key.starts_with("f:")
}

/// Sets a key. Of two alike the last wins, as with kubectl.
pub(crate) fn put(map: &mut Map<String, Value>, key: String, value: Value) {
    match value {
        // Applying this removes a node's taints, while leaving the key out does not.
        Value::Null if key == "taints" => map.insert(key, Value::Array(Vec::new())),
        Value::Null => map.shift_remove(&key),
        Value::Array(_) | Value::Object(_) if key == "images" => {
            map.insert(key, json!(HeldImages::deserialize(&value).unwrap_or_default()))
        }
        Value::Array(_) | Value::Object(_) if is_bulk(&key) => map.insert(key, Map::new().into()),
        value => map.insert(key, value),
    };
}

/// Ends a map. Annotations and managers are bulk too, but for a Plan's, which reach its hash and date its last edit.
pub(crate) fn close(mut map: Map<String, Value>) -> Value {
    if map.get("kind").is_some_and(|kind| kind != "Plan")
        && let Some(Value::Object(metadata)) = map.get_mut("metadata")
    {
        metadata.retain(|key, _| key != "annotations" && key != "managedFields");
    }
    Value::Object(map)
}

/// kubectl sends `2.0` as `2`.
pub(crate) fn number(value: f64) -> Value {
    value.to_string().parse::<i64>().map_or_else(|_| value.into(), Value::from)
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
        f.write_str("a JSON value")
    }

    scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_str(&str));

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(number(value))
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
            let value = entries.next_value_seed(LeanVisitor { hollow: is_bulk(&key) })?;
            put(&mut map, key, value);
        }
        Ok(close(map))
    }
}
