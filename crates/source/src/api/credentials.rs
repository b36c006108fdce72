//! A client that fetches each credential once, and again when it has expired or been refused.
//!
//! The client library runs a plugin three times at the start, blocks meanwhile, and never renews a certificate.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::AUTHORIZATION;
use http::{HeaderValue, Request, Response, StatusCode};
use jiff::{SignedDuration, Timestamp};
use kube::client::Body;
use kube::config::ExecConfig;
use kube::{Client, Config};
use secrecy::ExposeSecret;
use tokio::sync::Mutex;
use tower::BoxError;

use super::error::Error;
use super::exec::{self, Credential};
use super::{refusals, tls};

/// The kubelet replaces a ServiceAccount's token well before it expires.
const TOKEN_FILE_LIFETIME: SignedDuration = SignedDuration::from_secs(50);

enum Source {
    Fixed,
    File(String),
    Plugin(Box<ExecConfig>),
}

/// What one credential allows.
struct Session {
    credential: Credential,
    client: Client,
    authorization: Option<HeaderValue>,
    refused: AtomicBool,
}

struct Authenticator {
    /// Without its token and plugin.
    config: Config,
    source: Source,
    /// Locked during a renewal, so that requests made side by side share one.
    session: Mutex<Arc<Session>>,
}

/// The first credential is fetched here, where no request's timeout can cut a login short.
pub(super) async fn client(mut config: Config) -> Result<Client, Error> {
    let user = &mut config.auth_info;
    let token = user.token.take().map(|token| token.expose_secret().to_owned());
    let has_certificate = user.client_certificate.is_some() || user.client_certificate_data.is_some();
    let has_own = token.is_some() || has_certificate || user.username.is_some();
    let source = match (user.token_file.take(), user.exec.take()) {
        (Some(path), _) => Source::File(path),
        (None, Some(exec)) if !has_own => Source::Plugin(Box::new(exec)),
        _ => Source::Fixed,
    };
    let session = Mutex::new(Arc::new(Session::new(&config, source.fetch(token).await?, None)?));
    let namespace = config.default_namespace.clone();
    let authenticator = Arc::new(Authenticator { config, source, session });
    Ok(Client::new(tower::service_fn(move |request| authenticator.clone().send(request)), namespace))
}

impl Source {
    /// `known` is the kubeconfig's own token or the last one, which is used while the token file cannot be read.
    async fn fetch(&self, known: Option<String>) -> Result<Credential, Error> {
        match self {
            Self::Fixed => Ok(Credential { token: known, ..Credential::default() }),
            Self::Plugin(exec) => exec::run(exec).await,
            Self::File(path) => {
                let token = match fs::read_to_string(path) {
                    Ok(text) if text.trim().is_empty() => known.ok_or_else(|| "it is empty".to_owned()),
                    Ok(text) => Ok(text.trim().to_owned()),
                    Err(error) => known.ok_or_else(|| error.to_string()),
                };
                let token = token.map_err(|why| Error::Credentials(format!("the tokenFile {path}: {why}")))?;
                let expiration_timestamp = Some(Timestamp::now() + TOKEN_FILE_LIFETIME);
                Ok(Credential { token: Some(token), expiration_timestamp, ..Credential::default() })
            }
        }
    }
}

impl Session {
    fn new(config: &Config, credential: Credential, last: Option<&Self>) -> Result<Self, Error> {
        let header = credential.token.as_ref().map(|token| HeaderValue::try_from(format!("Bearer {token}")));
        let invalid = |_| Error::Credentials("the token holds a line break or another control character".into());
        let mut authorization = header.transpose().map_err(invalid)?;
        if let Some(header) = &mut authorization {
            header.set_sensitive(true);
        }
        // Open connections are kept, unless they were made with another certificate.
        let kept = last.filter(|last| last.credential.client_certificate_data == credential.client_certificate_data);
        let client = kept.map_or_else(|| connect(config.clone(), &credential), |last| Ok(last.client.clone()))?;
        Ok(Self { credential, client, authorization, refused: AtomicBool::new(false) })
    }

    fn is_over(&self) -> bool {
        let expired = self.credential.expiration_timestamp.is_some_and(|end| end <= Timestamp::now());
        expired || self.refused.load(Ordering::Relaxed)
    }
}

fn connect(mut config: Config, credential: &Credential) -> Result<Client, Error> {
    if let (Some(certificate), Some(key)) = (&credential.client_certificate_data, &credential.client_key_data) {
        config.auth_info.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
        config.auth_info.client_key_data = Some(BASE64_STANDARD.encode(key).into());
    }
    Client::try_from(config)
        .map_err(|error| Error::Config(tls::client_limit(&error).unwrap_or_else(|| error.to_string())))
}

impl Authenticator {
    async fn session(&self) -> Result<Arc<Session>, Error> {
        let mut session = self.session.lock().await;
        if session.is_over() {
            let credential = self.source.fetch(session.credential.token.clone()).await?;
            *session = Arc::new(Session::new(&self.config, credential, Some(&session))?);
        }
        Ok(session.clone())
    }

    async fn send(self: Arc<Self>, request: Request<Body>) -> Result<Response<Body>, BoxError> {
        let path = request.uri().path().to_owned();
        let response = self.send_signed(request).await?;
        let groups = async {
            let request = Request::get("/apis").body(Body::empty()).ok()?;
            self.send_signed(request).await.ok()
        };
        Ok(refusals::screen(&path, response, groups).await?)
    }

    async fn send_signed(&self, mut request: Request<Body>) -> Result<Response<Body>, BoxError> {
        let session = self.session().await?;
        if let Some(header) = &session.authorization {
            request.headers_mut().insert(AUTHORIZATION, header.clone());
        }
        let response = session.client.send(request).await?;
        session.refused.fetch_or(response.status() == StatusCode::UNAUTHORIZED, Ordering::Relaxed);
        Ok(response)
    }
}
