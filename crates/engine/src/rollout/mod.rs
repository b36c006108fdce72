//! SUC's moves: which nodes it takes, in what order, and what each Plan waits for.

pub(crate) mod chains;
pub(crate) mod forecast;
pub(crate) mod hash;
pub(crate) mod subject;
