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

/// With more lanes than this in a group, the quiet ones are drawn as thin lines.
const CROWDED: usize = 40;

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
        let is_thin = |lane: &&Lane| lane.is_quiet && lanes.len() > CROWDED;
        let thin = lanes.iter().filter(is_thin).count();
        let note =
            if thin > 0 { format!(" ({thin} as thin lines; the table below names them)") } else { String::new() };
        writeln!(out, "<tr class=\"group\"><th colspan=\"3\">{title}{note}</th></tr>")?;
        for lane in lanes {
            let (class, name, label) =
                if is_thin(&lane) { ("thin", "", "") } else { ("lane", &*lane.name, &*lane.label) };
            write!(out, "<tr class=\"{class}\"><th>{}</th><td class=\"track\"><div>", escape(name))?;
            for Bar { tone, start, end } in &lane.bars {
                let (left, width) = (percent(*start), percent(end - start));
                write!(out, "<div class=\"bar {}\" style=\"left:{left};width:{width}\"></div>", class_of(*tone))?;
                tones.insert(*tone);
            }
            writeln!(out, "</div></td><td>{}</td></tr>", escape(label))?;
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
