//! A document as one HTML file, which has no script and loads nothing.

use std::collections::BTreeSet;
use std::fmt::Write as _;

use planwatch_engine::text;

use super::chart::{Bar, Chart, Lane, Tone};
use super::document::Block;

const HEAD: &str = concat!(
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n",
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>planwatch</title>\n<style>\n",
    include_str!("html.css"),
    "</style>\n</head>\n<body>\n",
);

/// With more lanes than this in a group, the quiet ones are drawn as thin lines in one row.
const CROWDED: usize = 40;
/// The height of that row, as in the style sheet.
const CROWD_PIXELS: usize = 250;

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
        Block::Chart(chart) => timeline(out, chart),
    }
}

fn timeline(out: &mut String, chart: &Chart) -> std::fmt::Result {
    let percent = |part: i64| {
        let hundredths = i128::from(part) * 10_000 / i128::from(chart.length.max(1));
        format!("{}.{:02}%", hundredths / 100, hundredths % 100)
    };
    write!(out, "<table class=\"lanes\" style=\"--tick:{}\">\n<thead><tr><th></th>", percent(chart.tick))?;
    out.push_str("<th class=\"track\"><div>");
    for (at, label) in (0..).zip(&chart.ticks) {
        write!(out, "<span class=\"tick\" style=\"left:{}\">{}</span>", percent(at * chart.tick), escape(label))?;
    }
    out.push_str("</div></th><th></th></tr></thead>\n");

    let mut tones = BTreeSet::new();
    for (title, lanes) in &chart.groups {
        writeln!(out, "<tr class=\"group\"><th colspan=\"3\">{title}</th></tr>")?;
        let (thin, own): (Vec<&Lane>, Vec<&Lane>) =
            lanes.iter().partition(|lane| lane.is_quiet && lanes.len() > CROWDED);
        let mut bars = |lane: &Lane, style: &str| {
            tones.extend(lane.bars.iter().map(|bar| bar.tone));
            let drawn = lane.bars.iter().map(|Bar { tone, start, end }| {
                let (class, left, width) = (class_of(*tone), percent(*start), percent(end - start));
                format!("<div class=\"bar {class}\" style=\"left:{left};width:{width}{style}\"></div>")
            });
            drawn.collect::<Vec<_>>().concat()
        };
        for lane in own {
            let (name, bars, label) = (escape(&lane.name), bars(lane, ""), escape(&lane.label));
            writeln!(out, "<tr><th>{name}</th><td class=\"track\"><div>{bars}</div></td><td>{label}</td></tr>")?;
        }
        if !thin.is_empty() {
            write!(out, "<tr class=\"crowd\"><th>{} nodes</th><td class=\"track\"><div>", thin.len())?;
            for (at, lane) in thin.iter().enumerate() {
                out.push_str(&bars(lane, &format!(";top:{}px", at * CROWD_PIXELS / thin.len())));
            }
            out.push_str("</div></td><td>one line each; the table of nodes names them</td></tr>\n");
        }
    }
    out.push_str("</table>\n<p class=\"legend\">");
    for tone in tones {
        write!(out, "<span><i class=\"{}\"></i>{}</span> ", class_of(tone), tone.meaning())?;
    }
    writeln!(out, "</p>")
}

fn class_of(tone: Tone) -> String {
    format!("{tone:?}").to_lowercase()
}
