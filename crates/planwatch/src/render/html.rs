//! A document as one HTML file, which has no script and loads nothing.

use std::fmt::Write as _;

use planwatch_engine::text;

use super::document::{Axis, Block, Lane, Tone};

const HEAD: &str = concat!(
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n",
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>planwatch</title>\n<style>\n",
    include_str!("html.css"),
    "</style>\n</head>\n<body>\n",
);

/// For the content of an element. No text from a cluster goes into an attribute.
fn escape(words: &str) -> String {
    text::plain(words).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub fn document(blocks: &[Block]) -> String {
    let mut out = String::from(HEAD);
    for block in blocks {
        // Writing to a String cannot fail.
        let _ = write(&mut out, block);
    }
    out + "</body>\n</html>\n"
}

fn write(out: &mut String, block: &Block) -> std::fmt::Result {
    match block {
        Block::Heading(level, words, name) => writeln!(out, "<h{level}>{words} {}</h{level}>", escape(name)),
        Block::Note(words) => writeln!(out, "<p>{words}</p>"),
        Block::Facts(facts) => {
            out.push_str("<ul>\n");
            for (label, value) in facts.iter().filter(|(_, value)| !value.is_empty()) {
                writeln!(out, "<li><b>{label}:</b> {}</li>", escape(value))?;
            }
            writeln!(out, "</ul>")
        }
        Block::Table(header, rows) => {
            writeln!(out, "<table>\n<thead><tr><th>{}</th></tr></thead>", header.join("</th><th>"))?;
            for row in rows {
                let cells: Vec<String> = row.iter().map(|cell| escape(cell)).collect();
                writeln!(out, "<tr><td>{}</td></tr>", cells.join("</td><td>"))?;
            }
            writeln!(out, "</table>")
        }
        Block::Text(words) => writeln!(out, "<pre>{}</pre>", words.lines().map(escape).collect::<Vec<_>>().join("\n")),
        Block::Lanes(axis, all) => lanes(out, axis, all),
    }
}

fn lanes(out: &mut String, axis: &Axis, lanes: &[Lane]) -> std::fmt::Result {
    let percent = |part: i64| {
        let hundredths = part.saturating_mul(10_000) / axis.length.max(1);
        format!("{}.{:02}%", hundredths / 100, hundredths % 100)
    };
    let ends = format!("{}<span class=\"end\">{}</span>", escape(&axis.start), escape(&axis.end));
    writeln!(out, "<table class=\"lanes\">\n<thead><tr><th></th><th>{ends}</th><th></th></tr></thead>")?;
    for Lane { name, start, length, tone, label } in lanes {
        let class = match tone {
            Tone::Good => "good",
            Tone::Doubtful => "doubtful",
            Tone::Bad => "bad",
            Tone::Idle => "idle",
        };
        let place = format!("margin-left:{};width:{}", percent(*start), percent(*length));
        let bar = format!("<div class=\"bar {class}\" style=\"{place}\"></div>");
        writeln!(out, "<tr><th>{}</th><td>{bar}</td><td>{}</td></tr>", escape(name), escape(label))?;
    }
    writeln!(out, "</table>")
}
