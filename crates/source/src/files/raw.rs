//! Looks into JSON text without building its values, which would take up to a hundred times the memory of the text.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// The text of one valid JSON value. It is empty for a field that is absent.
#[derive(Clone, Copy, Default)]
pub(super) struct Raw<'a>(pub &'a str);

impl Raw<'_> {
    pub fn is_map(self) -> bool {
        self.0.starts_with('{')
    }

    pub fn is_list(self) -> bool {
        self.0.starts_with('[')
    }

    pub fn is_number(self) -> bool {
        self.0.starts_with(|first: char| first == '-' || first.is_ascii_digit())
    }

    pub fn text(self) -> Option<String> {
        self.0.starts_with('"').then(|| serde_json::from_str(self.0).ok())?
    }

    /// These fields of a map, in one pass. Of two keys alike the last wins.
    pub fn fields<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        let found =
            self.is_map().then(|| serde_json::Deserializer::from_str(self.0).deserialize_map(Fields(keys)).ok());
        found.flatten().unwrap_or([Self::default(); N])
    }

    pub fn field(self, key: &str) -> Self {
        let [value] = self.fields([key]);
        value
    }

    /// Hands on each item of a list with its index, up to the first error.
    pub fn each<E>(self, mut take: impl FnMut(usize, Self) -> Result<(), E>) -> Result<(), E> {
        let mut outcome = Ok(());
        if self.is_list() {
            let items = Items(|index, item| {
                if outcome.is_ok() {
                    outcome = take(index, item);
                }
            });
            // The text is a valid list, so reading it cannot fail.
            _ = serde_json::Deserializer::from_str(self.0).deserialize_seq(items);
        }
        outcome
    }
}

impl<'a> From<&'a RawValue> for Raw<'a> {
    fn from(value: &'a RawValue) -> Self {
        Self(value.get())
    }
}

struct Fields<'k, const N: usize>([&'k str; N]);

impl<'de, const N: usize> Visitor<'de> for Fields<'_, N> {
    type Value = [Raw<'de>; N];

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut found = [Raw::default(); N];
        while let Some(position) = entries.next_key_seed(Position(&self.0))? {
            match position {
                Some(position) => found[position] = entries.next_value::<&RawValue>()?.into(),
                None => _ = entries.next_value::<IgnoredAny>()?,
            }
        }
        Ok(found)
    }
}

/// Reads a key as its position among those that are wanted.
struct Position<'k>(&'k [&'k str]);

impl<'de> DeserializeSeed<'de> for Position<'_> {
    type Value = Option<usize>;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        from.deserialize_bytes(self)
    }
}

impl Visitor<'_> for Position<'_> {
    type Value = Option<usize>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_bytes<E>(self, key: &[u8]) -> Result<Self::Value, E> {
        Ok(self.0.iter().position(|wanted| wanted.as_bytes() == key))
    }
}

struct Items<F>(F);

impl<'de, F: FnMut(usize, Raw<'de>)> Visitor<'de> for Items<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let mut index = 0;
        while let Some(item) = items.next_element::<&RawValue>()? {
            self.0(index, item.into());
            index += 1;
        }
        Ok(())
    }
}
