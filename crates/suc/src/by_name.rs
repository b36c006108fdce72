//! Objects filed under the name of what they belong to.

use foldhash::HashMap;

/// By a namespace, and the name of what they belong to.
pub(super) type Index<'a, T> = HashMap<(&'a str, &'a str), Vec<&'a T>>;

pub(super) fn index<'a, T: 'a>(
    objects: impl Iterator<Item = &'a T>,
    key: impl Fn(&'a T) -> Option<(&'a String, &'a str)>,
) -> Index<'a, T> {
    let mut index = Index::default();
    for object in objects {
        if let Some((namespace, name)) = key(object) {
            index.entry((namespace, name)).or_default().push(object);
        }
    }
    index
}

pub(super) fn lookup<'a, T>(
    index: &Index<'a, T>,
    namespace: &str,
    name: &str,
) -> impl Iterator<Item = &'a T> + use<'a, T> {
    // Narrowing the keys' lifetime lets a short-lived name look them up.
    let index: &HashMap<(&str, &str), Vec<&'a T>> = index;
    index.get(&(namespace, name)).cloned().unwrap_or_default().into_iter()
}
