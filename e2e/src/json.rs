//! Reading Kubernetes objects as JSON, where an absent field is an empty one.

use std::fmt::Write;

use serde_json::Value;
use sha2::Digest;

pub trait Json {
    /// The string, or an empty one.
    fn text(&self) -> &str;
    /// The array's items, or none.
    fn items(&self) -> &[Value];
    /// The first item whose `key` is `value`, or null.
    fn find(&self, key: &str, value: &str) -> &Value;
    fn name(&self) -> &str;
    fn label(&self, key: &str) -> Option<&str>;
    /// The status condition of this type, or null.
    fn condition(&self, kind: &str) -> &Value;
    /// Whether the status condition of this type is True.
    fn is(&self, kind: &str) -> bool;
    fn is_deleting(&self) -> bool;
}

impl Json for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn find(&self, key: &str, value: &str) -> &Value {
        self.items().iter().find(|item| item[key] == value).unwrap_or(&Value::Null)
    }

    fn name(&self) -> &str {
        self["metadata"]["name"].text()
    }

    fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }

    fn condition(&self, kind: &str) -> &Value {
        self["status"]["conditions"].find("type", kind)
    }

    fn is(&self, kind: &str) -> bool {
        self.condition(kind)["status"] == "True"
    }

    fn is_deleting(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }
}

/// The present time as Kubernetes writes it.
pub fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}

pub fn hex_digest<D: Digest>(data: impl AsRef<[u8]>) -> String {
    D::digest(data).iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}
