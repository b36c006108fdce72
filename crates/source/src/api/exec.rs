//! Runs a kubeconfig's exec plugin.

use std::io::{self, ErrorKind, IsTerminal};
use std::process::Stdio;

use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use tokio::process::Command;

use super::error::Error;

/// The status of an `ExecCredential`. An empty field is an absent one.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Credential {
    pub token: Option<String>,
    pub client_certificate_data: Option<String>,
    pub client_key_data: Option<String>,
    pub expiration_timestamp: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Answer {
    status: Credential,
}

pub(super) async fn run(exec: &ExecConfig) -> Result<Credential, Error> {
    let program = exec.command.as_deref().ok_or_else(|| Error::Config("an exec plugin has no command".into()))?;
    let failed = |why: &str| Error::Credentials(format!("the exec plugin {program} {why}"));
    // Standard input may carry the files to check, which a plugin must not consume.
    let interactive = exec.interactive_mode != Some(ExecInteractiveMode::Never) && io::stdin().is_terminal();
    if !interactive && exec.interactive_mode == Some(ExecInteractiveMode::Always) {
        return Err(failed("needs a terminal on standard input (interactiveMode: Always)"));
    }
    let mut info =
        json!({"apiVersion": exec.api_version, "kind": "ExecCredential", "spec": {"interactive": interactive}});
    if let Some(cluster) = &exec.cluster {
        info["spec"]["cluster"] = json!(cluster);
    }
    let mut command = Command::new(program);
    command.args(exec.args.iter().flatten()).kill_on_drop(true);
    command.envs(exec.env.iter().flatten().filter_map(|entry| entry.get("name").zip(entry.get("value"))));
    command.env("KUBERNETES_EXEC_INFO", info.to_string());
    command.stdin(if interactive { Stdio::inherit() } else { Stdio::null() }).stdout(Stdio::piped());
    let output = async { command.spawn()?.wait_with_output().await }.await.map_err(|error| {
        match (error.kind(), exec.install_hint.as_deref().map(str::trim)) {
            (ErrorKind::NotFound, None | Some("")) => failed("is not installed"),
            (ErrorKind::NotFound, Some(hint)) => failed(&format!("is not installed. {hint}")),
            _ => failed(&format!("does not start: {error}")),
        }
    })?;
    if !output.status.success() {
        return Err(failed(&format!("failed ({})", output.status)));
    }
    // The parser's error would quote the credential.
    let answer: Answer =
        serde_saphyr::from_slice(&output.stdout).map_err(|_| failed("printed no valid ExecCredential"))?;
    let mut credential = answer.status;
    for field in [&mut credential.token, &mut credential.client_certificate_data, &mut credential.client_key_data] {
        field.take_if(|text| text.is_empty());
    }
    match (&credential.token, &credential.client_certificate_data, &credential.client_key_data) {
        (Some(_), None, None) | (_, Some(_), Some(_)) => Ok(credential),
        _ => Err(failed("gave neither a token nor a certificate with its key")),
    }
}
