//! Asks what a ServiceAccount may do.

use crate::facts::base::Facts;
use crate::key::Key;
use crate::needs::access::{ACCESS_CHECK, Access, Right};
use crate::needs::need::{Answer, Need};
use crate::needs::unknown::{Known, Unknown};

impl Facts<'_> {
    /// Whether the account has the permission on an object, a namespace or, with neither, everywhere.
    pub fn review(&self, account: &Key, right: Right, namespace: &str, name: &str) -> Known<bool> {
        let Key { namespace: account_namespace, name: account } = account.clone();
        let need =
            Need::Access(Access { account_namespace, account, right, namespace: namespace.into(), name: name.into() });
        let known = match self.answer(&need) {
            Some(Answer::Allowed(allowed)) => Ok(*allowed),
            Some(Answer::Unavailable(why)) => Err(Unknown::new(ACCESS_CHECK, why)),
            _ => Err(Unknown::new(ACCESS_CHECK, "the input does not say what the Plan's ServiceAccount may do")),
        };
        self.asked.needs.borrow_mut().insert(need);
        known
    }

    /// Whether an account that lacks the permission cluster-wide has it for each of these objects. An object without a name
    /// stands for a list.
    pub fn may_each(&self, account: &Key, right: Right, objects: &[Key]) -> Known<bool> {
        let ask = |namespace: &str, name: &str| self.review(account, right, namespace, name);
        // Every question of one width is asked before an unknown ends this, so that one round fetches them all.
        let by_namespace: Vec<_> = objects.iter().map(|object| ask(&object.namespace, "")).collect();
        let by_namespace = by_namespace.into_iter().collect::<Known<Vec<bool>>>()?;
        let mut rest = objects.iter().zip(by_namespace).filter(|(_, allowed)| !allowed).map(|(object, _)| object);
        // Grants by name are rare, so one refusal usually settles it.
        if let Some(first) = rest.next()
            && !ask(&first.namespace, &first.name)?
        {
            return Ok(false);
        }
        let by_name: Vec<_> = rest.map(|object| ask(&object.namespace, &object.name)).collect();
        if by_name.contains(&Ok(false)) { Ok(false) } else { by_name.into_iter().try_fold(true, |_, next| next) }
    }
}
