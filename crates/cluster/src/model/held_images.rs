//! The images that a node holds. Their names are most of a Node's size, so only a short hash of each is kept.

use std::fmt;
use std::fmt::Write;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// With a hundred names on a node, one image in 160,000 is wrongly taken to be among them.
type Hash = [u8; 3];

/// The kubelet lists only this many images by default, the largest first.
const MOST_LISTED: usize = 50;
/// Held among the names of a list that has reached that length. No image has this name.
const MAY_HAVE_MORE: &str = "";

/// Sorted, since the kubelet's order says nothing. It reads the API's list, and the hexadecimal digits that it writes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HeldImages(Box<[Hash]>);

/// FNV-1a, as snapshots need a hash that no release changes, of the name without the parts that Docker lets one omit.
fn hash(name: &str) -> Hash {
    let name = name.strip_prefix("docker.io/").unwrap_or(name);
    let name = name.strip_prefix("library/").unwrap_or(name);
    let sum = name.bytes().fold(0x811c_9dc5_u32, |sum, byte| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    let [top, a, b, c] = sum.to_be_bytes();
    [a, b, c ^ top]
}

impl HeldImages {
    fn new(mut hashes: Vec<Hash>) -> Self {
        hashes.sort_unstable();
        hashes.dedup();
        Self(hashes.into())
    }

    /// `name` is `HOST/REPOSITORY:TAG` or `HOST/REPOSITORY@DIGEST`.
    pub fn contains(&self, name: &str) -> bool {
        self.0.binary_search(&hash(name)).is_ok()
    }

    /// Whether the node may hold images that it does not list.
    pub fn may_have_more(&self) -> bool {
        self.contains(MAY_HAVE_MORE)
    }
}

impl Serialize for HeldImages {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut digits = String::new();
        self.0.as_flattened().iter().for_each(|byte| _ = write!(digits, "{byte:02x}"));
        // The letter keeps YAML from reading a number.
        to.serialize_str(&if digits.is_empty() { digits } else { format!("h{digits}") })
    }
}

impl<'de> Deserialize<'de> for HeldImages {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for HeldImages {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of images")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut images: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        struct Image {
            names: Option<Vec<String>>,
        }
        let (mut hashes, mut count) = (Vec::new(), 0);
        while let Some(Image { names }) = images.next_element()? {
            hashes.extend(names.iter().flatten().map(|name| hash(name)));
            count += 1;
        }
        hashes.extend((count >= MOST_LISTED).then(|| hash(MAY_HAVE_MORE)));
        Ok(Self::new(hashes))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        let digits = text.strip_prefix('h').unwrap_or_default().as_bytes().chunks_exact(6);
        let sums = digits.filter_map(|digits| u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok());
        Ok(Self::new(sums.map(u32::to_be_bytes).map(|[_, a, b, c]| [a, b, c]).collect()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_in_any_order_is_the_same_few_digits_and_reads_back() {
        let (a, b) =
            (json!({ "names": ["docker.io/library/a:1"], "sizeBytes": 5 }), json!({ "names": ["b.example/b:2"] }));
        let held = HeldImages::deserialize(json!([a, b, { "names": null }])).unwrap();
        assert_eq!(HeldImages::deserialize(json!([b, a])).unwrap(), held);
        assert_eq!(HeldImages::deserialize(json!(held)).unwrap(), held);
        assert_eq!(json!(held).as_str().unwrap().len(), 13);
        assert_eq!(["a:1", "b.example/b:2", "a:2", "b:2"].map(|name| held.contains(name)), [true, true, false, false]);
        // Snapshots hold these digits. FNV-1a of "a" is e40c292c.
        assert_eq!(hash("a"), [0x0c, 0x29, 0x2c ^ 0xe4]);
    }
}
