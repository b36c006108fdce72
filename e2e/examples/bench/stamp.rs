//! Copies of an object, written straight into etcd. On two cores the API server would take minutes over 15,000 pods.
//!
//! The API server stores one. Each copy is its stored form with some words replaced by others of the same length, which
//! leaves the protobuf sound.

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use planwatch_e2e::Cluster;
use planwatch_e2e::api::{Api, Kind};
use planwatch_e2e::json::Json;
use serde_json::{Value, json};

/// etcd takes 128 operations in a transaction.
const BATCH: usize = 100;

pub struct Stamp {
    key: String,
    /// A character for each byte.
    stored: String,
    uid: String,
}

impl Stamp {
    /// `folder` is where etcd keeps the kind, under `/registry`.
    pub fn of(cluster: &Cluster, kind: Kind, folder: &str, object: &Value) -> Result<Self> {
        let (namespace, etcd) = (object["metadata"]["namespace"].text(), cluster.etcd()?);
        let api = cluster.api.within(namespace);
        let uid = api.create(kind, object)?["metadata"]["uid"].text().into();
        if object["status"].is_object() {
            api.patch(kind, &format!("{}/status", object.name()), &json!({"status": object["status"]}))?;
        }
        let key = format!("/registry/{folder}/{namespace}/{}", object.name()).replace("//", "/");
        let removal = json!({"key": BASE64_STANDARD.encode(&key), "prev_kv": true});
        let stored = BASE64_STANDARD
            .decode(etcd.send("POST", "/v3/kv/deleterange", &removal)?["prev_kvs"][0]["value"].text())?;
        ensure!(!stored.is_empty(), "etcd has no {key}");
        Ok(Self { key, stored: stored.into_iter().map(char::from).collect(), uid })
    }

    /// The operation that puts one copy.
    pub fn copy(&self, words: &[(&str, String)]) -> Result<Value> {
        let mut stored = self.stored.replace(&self.uid, &format!("{:036x}", fastrand::u128(..)));
        let mut key = self.key.clone();
        for (word, new) in words {
            ensure!(word.len() == new.len(), "{new} is not as long as {word}");
            (key, stored) = (key.replace(word, new), stored.replace(word, new));
        }
        let stored = stored.chars().map(u8::try_from).collect::<Result<Vec<u8>, _>>()?;
        Ok(json!({"request_put": {"key": BASE64_STANDARD.encode(key), "value": BASE64_STANDARD.encode(stored)}}))
    }
}

pub fn put(etcd: &Api, copies: &[Value]) -> Result<()> {
    copies.chunks(BATCH).try_for_each(|batch| etcd.send("POST", "/v3/kv/txn", &json!({"success": batch})).map(drop))
}
