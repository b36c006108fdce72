//! Files as people and their tools save them.

use std::fs;

use serde_json::{Value, json};

use crate::run::{NODES, PLAN, check, command, finish, run};

#[test]
fn every_way_to_save_a_plan_gives_the_clean_result_and_the_right_line() {
    let clean = check(PLAN).verdict();
    let finding = &clean["plans"][0]["findings"][0];
    assert_eq!((&finding["reason"], &finding["nodes"]), (&json!("UntoleratedTaint"), &json!(["gpu-1"])));
    let crlf = PLAN.replace('\n', "\r\n");
    let utf16 = |order: fn(u16) -> [u8; 2]| format!("\u{feff}{crlf}").encode_utf16().flat_map(order).collect();
    let item = PLAN.replace('\n', "\n  ");
    let anchored = PLAN.replace("system-upgrade", "system-upgrade\n  annotations: &a {image: rancher/k3s-upgrade}");
    let others = "---\n# note\n---\napiVersion: other.example/v1\nkind: Plan\nmetadata: {name: x}\n---\n";
    let forms: [(&str, Vec<u8>, u64); 10] = [
        ("CRLF", crlf.clone().into(), 9),
        ("BOM", format!("\u{feff}{PLAN}").into(), 9),
        ("UTF-16LE", utf16(u16::to_le_bytes), 9),
        ("UTF-16BE", utf16(u16::to_be_bytes), 9),
        ("List", format!("apiVersion: v1\nkind: List\nitems:\n- {item}").into(), 12),
        ("anchors", anchored.replace("    image: rancher/k3s-upgrade", "    <<: *a").into(), 10),
        ("empty and unrelated documents", format!("{others}{PLAN}---\n").into(), 16),
        ("yes for true", PLAN.replace("true", "yes").into(), 9),
        ("a whole number with a point", PLAN.replace("concurrency: 1", "concurrency: 1.0").into(), 9),
        ("a key with no value", format!("{PLAN}  tolerations:\n").into(), 15),
    ];
    for (form, bytes, line) in forms {
        let ran = check(bytes);
        assert_eq!((ran.code, &ran.verdict()), (1, &clean), "{form}");
        assert_eq!(ran.json()["plans"][0]["findings"][0]["location"]["line"], line, "{form}");
    }
}

#[test]
fn a_folder_may_hold_other_files_but_no_broken_plan() {
    let folder = tempfile::tempdir().unwrap();
    let put = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let check_folder = || finish(command("check --offline -o json -f").arg(folder.path()));
    check_folder().refused("no Plan");
    fs::create_dir(folder.path().join("deep")).unwrap();
    put("deep/plan.yml", PLAN);
    put("nodes.yaml", NODES);
    put("package.json", r#"[1, {"kind": "Node"}]"#);
    put("README.md", "a: b: c");
    put("broken.yaml", "a: b: c");
    let ran = check_folder();
    assert_eq!(ran.verdict()["plans"], check(PLAN).verdict()["plans"]);
    assert!(ran.json()["notChecked"].to_string().contains("broken.yaml"));
    put("broken.yaml", &format!("{PLAN}a: b: c"));
    check_folder().refused("line 15");
}

#[test]
fn placeholders_are_not_checked_and_raise_nothing() {
    for value in ["v1.34.1+k3s1", "true", "DoesNotExist", "system-upgrade", "rancher/k3s-upgrade"] {
        let ran = run("check --offline -f - -o json --fail-on warning", PLAN.replace(value, "\"${VALUE}\""));
        assert_eq!(ran.code, 0, "{}", ran.out);
        assert!(ran.not_checked().contains(&"Unrendered values".into()), "{value}");
    }
}

#[test]
fn a_placeholder_that_breaks_the_yaml_is_named_as_the_cause() {
    check(PLAN.replace("DoesNotExist", "${OPERATOR}")).refused("put the ${…} in quotes");
}

#[test]
fn a_label_is_kept_though_it_is_named_like_the_bulk_of_a_dump() {
    let selected = |label: &str| {
        let plan =
            PLAN.replace("    matchExpressions:", &format!("    matchLabels: {{{label}: a}}\n    matchExpressions:"));
        check(plan).json()["plans"][0]["counts"]["selected"].clone()
    };
    assert_eq!([selected("images"), selected("annotations")], [0, 0]);
    assert_eq!(check(format!("{PLAN}  annotations: {{a: b}}\n")).fields("UnknownField"), ["spec.annotations"]);
}

#[test]
fn a_kustomize_patch_beside_its_plan_is_not_judged_as_one() {
    let patch = "apiVersion: upgrade.cattle.io/v1\nkind: Plan\nmetadata: {name: agents}\nspec: {concurrency: 2}\n";
    let both = check(format!("{PLAN}---\n{patch}"));
    assert_eq!(both.verdict()["plans"], check(PLAN).verdict()["plans"]);
    assert!(both.not_checked().contains(&"Files".into()), "{}", both.out);
    assert!(check(patch).fields("InvalidPlan").contains(&"spec.upgrade.image".into()));
}

#[test]
fn a_plan_that_a_kustomization_patches_is_left_out_with_the_command_that_renders_it() {
    let folder = tempfile::tempdir().unwrap();
    let (plan, patch) = (folder.path().join("plan.yaml"), folder.path().join("patch.yaml"));
    fs::write(&plan, PLAN).unwrap();
    let merge = "{apiVersion: upgrade.cattle.io/v1, kind: Plan, metadata: {name: agents}}";
    for (patches, is_patched) in [
        ("[{target: {kind: Plan}, path: ops.json}]", true),
        ("[{path: patch.yaml}]", true),
        ("[{target: {kind: Deployment}, path: ops.json}]", false),
        ("[{target: {kind: Plan, name: servers}, path: ops.json}]", false),
    ] {
        fs::write(folder.path().join("kustomization.yaml"), format!("resources: [./plan.yaml]\npatches: {patches}"))
            .unwrap();
        fs::write(&patch, if patches.contains("patch.yaml") { merge } else { "" }).unwrap();
        for input in [folder.path(), &plan] {
            let ran = finish(command("check --offline -o json -f").arg(input));
            let is_left_out = ran.json()["plans"] == json!([]);
            assert_eq!([is_left_out, ran.out.contains("kubectl kustomize")], [is_patched; 2], "{patches}: {}", ran.out);
            let table = finish(command("check --offline -f").arg(input)).out;
            assert!(!table.contains("No Plans found"), "{table}");
        }
    }
}

#[test]
fn a_helm_template_is_refused_with_the_advice_to_render_it() {
    check(format!("{{{{- if .Values.on }}}}\n{PLAN}{{{{- end }}}}\n")).refused("helm template");
    for directive in ["{{ .Values.version }}", "\"{{ .Values.version }}\"", "{{ .Values.version | quote }}"] {
        check(PLAN.replace("v1.34.1+k3s1", directive)).refused("helm template");
    }
    assert_eq!(check(format!("{PLAN}    args: ['{{{{ .Id }}}}']\n")).code, 1);
}

#[test]
fn an_unknown_field_is_a_warning_with_its_line_and_the_likely_name() {
    for field in ["  toleration", "    tolerations"] {
        let report = check(format!("{PLAN}{field}:\n    - operator: Exists\n")).json();
        let findings = report["plans"][0]["findings"].as_array().unwrap();
        let found = findings.iter().find(|finding| finding["reason"] == "UnknownField").unwrap();
        assert_eq!((&found["severity"], &found["location"]["line"]), (&json!("warning"), &json!(15)));
        assert!(found.to_string().contains("spec.tolerations"), "{found}");
    }
}

#[test]
fn input_without_a_plan_is_no_pass() {
    let mistyped = PLAN.replace("kind: Plan", "kind: plan");
    let unserved = PLAN.replace("io/v1", "io/v2");
    for text in ["", "# nothing\n---\n", "just words", NODES, &mistyped, &unserved] {
        check(text).refused("no Plan");
    }
    let listed = format!("kind: List\nitems:\n- {}", mistyped.replace('\n', "\n  "));
    for stray in [&mistyped, &unserved, &listed] {
        assert!(
            check(format!("{PLAN}---\n{stray}")).out.contains("document 2 of <stdin> looks like a Plan"),
            "{stray}"
        );
    }
    run("check --offline -f missing.yaml", "").refused("cannot read missing.yaml");
}

#[test]
fn input_past_a_limit_is_refused() {
    let laughs: Vec<_> = (1..12).map(|n| format!("a{n}: &a{n} [{}]", format!("*a{},", n - 1).repeat(9))).collect();
    check(format!("a0: &a0 x\n{}", laughs.join("\n"))).refused("past the limits");
    check(format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a,".repeat(100_000))).refused("past the limits");
    check(format!("{}{}", "[".repeat(65), "]".repeat(65))).refused("past the limits");
    check("- ".repeat(100_000)).refused("past the limits");
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len((256 << 20) + 1).unwrap();
    finish(command("check --offline -f").arg(huge.path())).refused("256 MiB");
}

#[test]
fn a_dump_of_5000_nodes_is_admitted() {
    let node = |n| {
        let name = format!("node-{n}");
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}},
            "status": {"images": vec![json!({"names": ["example/image:1"], "sizeBytes": 1}); 5]}})
    };
    let dump = json!({"apiVersion": "v1", "kind": "List", "items": (0..5000).map(node).collect::<Value>()});
    let report = run("check --offline -f plan.yaml -f - -o json", dump.to_string()).json();
    assert_eq!(report["plans"][0]["nodes"].as_array().unwrap().len(), 5000);
}

fn as_json(yaml: &str) -> Value {
    serde_saphyr::from_str(yaml).unwrap()
}

#[test]
fn json_objects_may_follow_each_other_and_hold_control_characters() {
    let mut plan = as_json(PLAN);
    plan["metadata"]["annotations"] = json!({"note": "\u{7f}\u{85}\u{9b} {{ .Name }}"});
    let other = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "x"}});
    for (text, line) in [
        (format!("{other}\n{other}\n{plan}\n"), 3),
        (format!("{other}{plan}"), 1),
        (format!("{other}\n---\n{PLAN}"), 11),
    ] {
        let ran = check(&text);
        assert_eq!(ran.verdict(), check(PLAN).verdict(), "{text}");
        assert_eq!(ran.json()["plans"][0]["findings"][0]["location"]["line"], line, "{text}");
    }
    check(format!("{other}\n{other}\n{{\"kind\":")).refused("line 3");
}

#[test]
fn a_value_without_quotes_has_the_type_that_kubectl_gives_it() {
    let labelled =
        |value: &str| check(PLAN.replace("  name: agents", &format!("  name: agents\n  labels: {{a: {value}}}"))).out;
    for text in ["12345e678", "yEs", "19:00", "2026-01-01", "1.2.3", "'yes'", "!!str on"] {
        assert!(!labelled(text).contains("expected a string"), "{text}");
    }
    for other in ["yes", "on", "N", "Off", "1e3", "0644", "08", "1_000", "0x1F"] {
        let out = labelled(other);
        assert!(out.contains("metadata.labels.a") && out.contains("expected a string"), "{other}: {out}");
    }
    assert!(check(PLAN.replace("true", "'yes'")).out.contains("expected a boolean"));
}

#[test]
fn a_kind_that_is_not_read_may_hold_anything() {
    let foreign = "apiVersion: other.example/v1\nkind: Plan\nmetadata: {name: x}\nspec:";
    for body in ["{a: 1, a: 2}", "{a: '{{.Name}}'}", "{a: {{ b }}}", "[!Ref a, .inf, 99999999999999999999999, {~: 1}]"]
    {
        assert_eq!(check(format!("{PLAN}---\n{foreign} {body}\n")).verdict(), check(PLAN).verdict(), "{body}");
    }
}

#[test]
fn of_two_keys_alike_the_last_wins() {
    assert_eq!(check(format!("{PLAN}  tolerations: []\n  tolerations: [{{operator: Exists}}]\n")).code, 0);
}

#[test]
fn a_merge_overrides_the_keys_above_it_and_of_several_maps_the_first_wins() {
    let codes = ["<<: {concurrency: 0}", "<<: [{concurrency: 1}, {concurrency: 0}]", "<<: {}\n  <<: [{}]"]
        .map(|merge| check(format!("{PLAN}  {merge}\n")).out.contains("ZeroConcurrency"));
    assert_eq!(codes, [true, false, false]);
    check(format!("{PLAN}  <<: text\n")).refused("only maps can be merged");
}

#[test]
fn a_miscased_kind_is_named() {
    let out = check(format!("{PLAN}---\n{{apiVersion: v1, kind: node, metadata: {{name: x}}}}")).out;
    assert!(out.contains("document 2 of <stdin> looks like a Node"), "{out}");
}

#[cfg(unix)]
#[test]
fn a_linked_folder_is_read_once_and_a_link_to_nowhere_is_passed_over() {
    let (folder, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fs::write(elsewhere.path().join("plan.yaml"), PLAN).unwrap();
    let links =
        [("a", elsewhere.path()), ("b", elsewhere.path()), ("loop", folder.path()), ("gone", "missing".as_ref())];
    for (name, target) in links {
        std::os::unix::fs::symlink(target, folder.path().join(name)).unwrap();
    }
    let ran = finish(command("check --offline -o json -f nodes.yaml -f").arg(folder.path()));
    assert_eq!(ran.verdict(), check(PLAN).verdict());
}

#[test]
fn a_list_is_no_map() {
    for (field, path) in
        [("drain: []", "spec.drain"), ("drain: [null]", "spec.drain"), ("secrets: [[a]]", "spec.secrets.0")]
    {
        let ran = check(PLAN.replacen("spec:\n", &format!("spec:\n  {field}\n"), 1));
        assert!(ran.code == 1 && ran.out.contains(&format!("{path}: invalid type: a list")), "{field}: {}", ran.out);
    }
}

#[test]
fn a_plan_that_was_saved_with_its_managed_fields_reads_the_same() {
    let managers = "  managedFields: [{manager: kubectl, fieldsV1: {'f:spec': {'f:version': {}}}}]\nspec:";
    assert_eq!(check(PLAN.replacen("spec:", managers, 1)).verdict(), check(PLAN).verdict());
}
