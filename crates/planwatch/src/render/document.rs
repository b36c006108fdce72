//! A change ticket or a post-mortem, before it has a format.
//!
//! Only a `&'static str` is planwatch's own text. Every `String` may come from a cluster, and each format escapes it.

use super::page::Page;

pub enum Block {
    /// Its level from 1, its words, and the name that follows them.
    Heading(usize, &'static str, String),
    Note(&'static str),
    /// Labelled values. An empty one is left out.
    Facts(Vec<(&'static str, String)>),
    Table(&'static [&'static str], Vec<Vec<String>>),
    Text(String),
    /// A picture of what other blocks say in words.
    Lanes(Axis, Vec<Lane>),
}

pub struct Axis {
    pub length: i64,
    pub start: String,
    pub end: String,
}

pub struct Lane {
    pub name: String,
    pub start: i64,
    pub length: i64,
    pub tone: Tone,
    pub label: String,
}

#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Doubtful,
    Bad,
    Idle,
}

impl Block {
    pub fn text(page: Page) -> Self {
        Self::Text(anstream::adapter::strip_str(&page.finish()).to_string())
    }
}
