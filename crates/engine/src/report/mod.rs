//! The result of an evaluation. Its JSON form is `check -o json`.

pub(crate) mod catalogue;
pub(crate) mod caution;
pub(crate) mod change;
pub(crate) mod changes;
pub(crate) mod count;
pub(crate) mod edit;
pub(crate) mod finding;
pub(crate) mod fingerprint;
pub(crate) mod fix;
pub(crate) mod forecast;
pub(crate) mod job;
pub(crate) mod not_checked;
pub(crate) mod past;
pub(crate) mod preview;
pub(crate) mod purpose;
pub(crate) mod standing;
pub(crate) mod verdict;
