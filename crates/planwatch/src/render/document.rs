//! A change ticket or a post-mortem, before it has a format.
//!
//! Only a `&'static str` is planwatch's own text. Every `String` may come from a cluster, and each format escapes it.

use super::chart::Chart;
use super::page::Page;

pub enum Block {
    /// Its level from 1, its words, and the name that follows them.
    Heading(usize, &'static str, String),
    Note(&'static str),
    /// Labelled values. An empty one is left out.
    Facts(Vec<(&'static str, String)>),
    Table(Vec<&'static str>, Vec<Vec<String>>),
    Text(String),
    /// A picture of what other blocks say in words.
    Chart(Chart),
}

impl Block {
    /// A column that is empty in every row is left out.
    pub fn table<const N: usize>(header: [&'static str; N], rows: &[[String; N]]) -> Self {
        let used: Vec<usize> = (0..N).filter(|at| rows.iter().any(|row| !row[*at].is_empty())).collect();
        let cells = |row: &[String; N]| used.iter().map(|at| row[*at].clone()).collect();
        Self::Table(used.iter().map(|at| header[*at]).collect(), rows.iter().map(cells).collect())
    }

    pub fn text(page: Page) -> Self {
        Self::Text(anstream::adapter::strip_str(&page.finish()).to_string())
    }
}
