//! Ends a list whose pages go round in a circle.

use std::collections::HashSet;

use super::error::Error;

/// The continue tokens that a list has followed.
#[derive(Default)]
pub(crate) struct Tokens(HashSet<String>);

impl Tokens {
    /// Fails on a token that came before, since that list would never end.
    pub fn follow(&mut self, token: &str) -> Result<(), Error> {
        let repeated = || Error::Garbled("a list repeats its continue token".into());
        self.0.insert(token.into()).then_some(()).ok_or_else(repeated)
    }
}
