//! Damaged files give a report or an error, never a panic or a hang.

use jiff::Timestamp;
use planwatch_engine::{Kind, Options, evaluate, explain};
use planwatch_source::files::Input;

const SEEDS: [&str; 4] = [
    include_str!("../../planwatch/tests/cli/fixtures/plan.yaml"),
    include_str!("../../planwatch/tests/cli/fixtures/nodes.yaml"),
    include_str!("../../planwatch/tests/cli/fixtures/snapshot-1.yaml"),
    "kind: List\nitems:\n- {apiVersion: upgrade.cattle.io/v1, kind: Plan, metadata: {name: b}, spec: {concurrency: 2, \
     cordon: yes, version: v1.34.1+k3s1, nodeSelector: {}, drain: {timeout: 5m}, jobActiveDeadlineSecs: 60, upgrade: &u \
     {image: rancher/k3s-upgrade}, prepare: {<<: *u, args: [prepare, agents]}, tolerations: [{operator: Exists}]}}\n",
];

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\r", "\t", "\0", "\u{feff}", "é", "\u{2028}", ": ", "- ", "[", "]", "{", "}", "'", "\"", "&a ", "*a", "<<: ",
    "!!binary ", "|", "? ", "\n---\n", "${X}", "{{ .X }}", "null", "''", "[]", "{}", "off", "0", "-1", "1e999", ".nan",
    "9223372036854775807", "-9223372036854775808", "9999-12-30T00:00:00Z", "99999999999h",
];

fn mutate(text: &mut String, rng: &mut fastrand::Rng) {
    let at = text.floor_char_boundary(rng.usize(..=text.len()));
    let after = |text: &str, from: usize, marks: &[char]| text[from..].find(marks).map_or(text.len(), |n| from + n);
    let piece = PIECES[rng.usize(..PIECES.len())];
    match rng.u8(..8) {
        0 => text.insert_str(at, piece),
        1 => text.truncate(at),
        2 => text.replace_range(at..after(text, at, &['\n']), ""),
        // Most changes replace one value, so that the file still parses and reaches the rules.
        _ => {
            let start = text[at..].find(": ").map_or(at, |n| at + n + 2);
            text.replace_range(start..after(text, start, &['\n', ',', '}']), piece);
        }
    }
}

#[test]
fn no_damaged_file_panics_or_hangs_the_reader_or_the_engine() {
    let (mut judged, mut refused) = (0, 0);
    for seed in 0..1000 {
        // The last line of a failed test's output names the case.
        println!("seed {seed}");
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut texts = SEEDS.map(String::from);
        let damaged = rng.usize(..texts.len());
        (0..rng.u8(1..3)).for_each(|_| mutate(&mut texts[damaged], rng));
        let mut input = Input::default();
        if input.add("damaged", &texts[damaged]).is_err() {
            refused += 1;
            continue;
        }
        for sound in [0, 1].into_iter().filter(|sound| *sound != damaged) {
            assert!(input.add("sound", SEEDS[sound]).is_ok());
        }
        let assembled = input.assemble(None, None);
        let now = assembled.taken_at.unwrap_or(Timestamp::UNIX_EPOCH);
        assembled.origins.locate(&mut evaluate(&assembled.snapshot, &Options::default(), now));
        for kind in [Kind::Plan, Kind::Node, Kind::Pod, Kind::DaemonSet] {
            for key in assembled.snapshot.keys(kind) {
                explain(&assembled.snapshot, kind, &key, now);
            }
        }
        judged += 1;
    }
    assert!(judged > 200 && refused > 100, "{judged} judged, {refused} refused");
}
