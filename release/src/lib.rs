//! What a release holds beside the program. `make dist` runs it.

mod index;
mod notices;

pub use index::write_index;
pub use notices::write_notices;
