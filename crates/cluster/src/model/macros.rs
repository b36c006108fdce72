//! The macro that declares the model's structs.

/// Declares structs that mirror the API: camelCase, every field optional, unknown fields dropped.
#[macro_export]
macro_rules! api_structs {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        $item
    )*};
}
