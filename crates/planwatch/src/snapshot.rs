//! `planwatch snapshot`.

use std::process::ExitCode;

use jiff::Timestamp;
use planwatch_engine::model::label;
use planwatch_engine::{Answers, Coverage, Kind, Objects, text};
use planwatch_source::{files, list};

use crate::args::{ClusterArgs, DataFormat, SnapshotArgs};
use crate::{Error, console, input, render};

pub async fn snapshot(cluster: &ClusterArgs, args: &SnapshotArgs) -> Result<ExitCode, Error> {
    let live = cluster.connection().open().await?;
    let (snapshot, answers) = input::with_progress(&live, list::snapshot(&live, cluster.namespace.as_deref())).await?;
    // Only a cluster with embedded etcd has snapshots of it to miss.
    let has_etcd = snapshot.nodes.values().any(|node| node.has_label(label::ETCD));
    for (_, coverage) in snapshot.coverage.iter().filter(|(kind, _)| has_etcd || **kind != Kind::ETCDSnapshotFile) {
        if let Coverage::Unreadable(why) = coverage {
            console::say(&format!("warning: the snapshot is not whole: {why}"));
        }
    }
    console::print(&document(&snapshot, &answers, args.output, files::MOST_BYTES)?, false)?;
    Ok(ExitCode::SUCCESS)
}

/// One item is rendered at a time. As a whole, the tree of a large cluster would take many times the text's room.
fn document(snapshot: &Objects, answers: &Answers, format: DataFormat, most_bytes: usize) -> Result<String, Error> {
    let (header, is_json) = (files::snapshot_header(snapshot, answers, Timestamp::now()), format == DataFormat::Json);
    let (mut text, end) = if is_json {
        (format!("{},\n  \"items\": [", render::json(&header)?.trim_end_matches(['\n', '}'])), "\n  ]\n}\n")
    } else {
        (render::yaml(&header)? + "items:\n", "")
    };
    for (index, item) in files::snapshot_items(snapshot).enumerate() {
        let separator = if index > 0 { "," } else { "" };
        let rendered = if is_json {
            format!("{separator}\n    {}", text::escape_active(&item.to_string()))
        } else {
            render::yaml(&[item])?
        };
        text += &rendered;
        if text.len() + end.len() > most_bytes {
            let advice = if is_json { "" } else { "; -o json is shorter" };
            let size = most_bytes >> 20;
            return Err(Error::Input(format!(
                "the snapshot would be past the {size} MiB that planwatch reads{advice}"
            )));
        }
    }
    Ok(text + end)
}

#[cfg(test)]
mod tests {
    use planwatch_source::files::Input;

    use super::*;

    #[test]
    fn a_snapshot_reads_back_or_is_not_written() {
        let mut input = Input::default();
        let nodes = ["on", "1e5"].map(|name| format!("{{apiVersion: v1, kind: Node, metadata: {{name: '{name}'}}}}"));
        input.add("nodes", &nodes.join("\n---\n")).unwrap();
        for snapshot in [input.assemble(None, None).snapshot, Objects::default()] {
            for format in [DataFormat::Json, DataFormat::Yaml] {
                let (text, mut input) =
                    (document(&snapshot, &Answers::default(), format, files::MOST_BYTES).unwrap(), Input::default());
                input.add("saved", &text).unwrap();
                assert!(input.has_snapshot(), "{text}");
                assert_eq!(input.assemble(None, None).snapshot.nodes, snapshot.nodes);
                let refusal = document(&snapshot, &Answers::default(), format, text.len() / 2)
                    .err()
                    .map(|error| error.to_string());
                assert_eq!(
                    refusal.is_some_and(|message| message.contains("would be past")),
                    !snapshot.nodes.is_empty()
                );
            }
        }
    }
}
