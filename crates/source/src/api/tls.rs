//! Plain words for what Go's TLS accepts and rustls does not.
//!
//! rustls hides these causes behind opaque errors, so they are known by their names.

const DIFFERENCE: &str = "which kubectl accepts and planwatch's TLS library does not";

fn limit(error: &kube::Error, known: &[(&str, &str, &str)]) -> Option<String> {
    let text = format!("{error:?}");
    let (_, what, remedy) = known.iter().find(|(sign, ..)| text.contains(sign))?;
    Some(format!("{what}, {DIFFERENCE}: {remedy}"))
}

/// Why the client certificate cannot be used.
pub(super) fn client_limit(error: &kube::Error) -> Option<String> {
    let known = [
        ("UnsupportedCertVersion", "the client certificate is X.509 v1", "issue it again as v3, or use a token"),
        (
            "failed to parse private key",
            "the client key is damaged, or is of a kind such as P-521 or RSA under 2048 bits",
            "use P-256, P-384, Ed25519 or RSA of 2048 to 4096 bits, or a token",
        ),
    ];
    limit(error, &known)
}

/// Why the handshake with the server failed.
pub(super) fn server_limit(error: &kube::Error) -> Option<String> {
    let other_key = "use P-256, P-384, Ed25519 or RSA, or go through `kubectl proxy`";
    let known = [
        (
            "CaUsedAsEndEntity",
            "its certificate is its own CA",
            "give the server a certificate that a CA has signed, or go through `kubectl proxy`",
        ),
        ("UnsupportedCertVersion", "its certificate is X.509 v1", "issue it again as v3"),
        ("UnsupportedSignatureAlgorithm", "its certificate is signed by a key such as P-521", other_key),
        ("HandshakeFailure", "it refused the TLS handshake, as it does if it has a P-521 key", other_key),
    ];
    limit(error, &known)
}
