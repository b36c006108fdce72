//! The API server's errors in an operator's words.

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot load the kubeconfig: {0}")]
    Config(String),
    #[error("cannot sign in: {0}")]
    Credentials(String),
    #[error("cannot reach the API server at {server}: {why}")]
    Unreachable { server: String, why: String },
    #[error("the API server at {server} did not answer in {seconds} s")]
    Timeout { server: String, seconds: f32 },
    #[error("the API server refused the request ({code}): {message}")]
    Refused { code: u16, message: String },
    /// A proxy, a gateway or a login page answered. That says nothing about permissions or objects.
    #[error("a proxy or another server answered in place of the API server, with HTTP status {status}")]
    Intercepted { status: http::StatusCode },
    #[error("the API server's answer does not decode: {0}")]
    Garbled(String),
    #[error("the cluster has no Plan CRD (plans.upgrade.cattle.io): is system-upgrade-controller installed?")]
    NoPlanCrd,
    /// The sizes are in MiB.
    #[error(
        "the {plural} do not fit in the controller's memory limit of {limit}Mi: set resources.limits.memory to {advised}Mi"
    )]
    OverMemoryLimit { plural: &'static str, limit: usize, advised: usize },
}

impl Error {
    /// The HTTP status, if the API server itself answered.
    pub fn code(&self) -> Option<u16> {
        if let Self::Refused { code, .. } = self { Some(*code) } else { None }
    }

    /// Its words for a page that others read.
    pub fn without_address(&self) -> String {
        match self {
            Self::Unreachable { .. } => "cannot reach the API server".into(),
            Self::Timeout { seconds, .. } => format!("the API server did not answer in {seconds} s"),
            other => other.to_string(),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Garbled(error.to_string())
    }
}
