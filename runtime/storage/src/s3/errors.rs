//! Puts the client's errors in a few words, with kinds that say whether to try again.

use std::error::Error as _;
use std::io::{self, ErrorKind};

use object_store::Error;

use super::settings::HOW_TO_SIGN;

/// The codes of S3's answers that are worth another try.
const PASSING: [&str; 5] = [
    "ConditionalRequestConflict",
    "InternalError",
    "RequestTimeout",
    "ServiceUnavailable",
    "SlowDown",
];

/// A condition that was not met is `AlreadyExists`.
pub(super) fn explain(error: Error) -> io::Error {
    let text = error.to_string();
    let (code, message) = (element(&text, "Code"), element(&text, "Message"));
    let answer = code.map(|code| format!("{code}: {}", message.unwrap_or_default()));
    let (kind, why) = match (&error, code) {
        (_, Some("NoSuchBucket")) => (ErrorKind::InvalidInput, "there is no such bucket".into()),
        (_, Some(code)) if PASSING.contains(&code) => (ErrorKind::Other, answer.unwrap_or(text)),
        (Error::NotFound { .. }, _) | (_, Some("NoSuchUpload" | "NoSuchKey" | "InvalidRange")) => {
            (ErrorKind::NotFound, "it does not exist".into())
        }
        (Error::Precondition { .. } | Error::AlreadyExists { .. }, _) => {
            (ErrorKind::AlreadyExists, "it has changed".into())
        }
        (Error::PermissionDenied { .. } | Error::Unauthenticated { .. }, _)
        | (_, Some("AccessDenied" | "InvalidAccessKeyId" | "SignatureDoesNotMatch")) => {
            let code = code.unwrap_or("AccessDenied");
            let why = format!("S3 refused ({code}). Check the keys, and what they may do");
            (ErrorKind::PermissionDenied, why)
        }
        (_, Some(_)) => (ErrorKind::InvalidInput, answer.unwrap_or(text)),
        // The answer to a HEAD has no body.
        _ if text.contains("400 Bad Request") => {
            let why =
                "S3 refused the request. Check AWS_REGION, and that the keys have not expired";
            (ErrorKind::InvalidInput, why.into())
        }
        _ if text.contains("/latest/api/token") => {
            let why = format!("there are no AWS keys. {HOW_TO_SIGN}");
            (ErrorKind::PermissionDenied, why)
        }
        (Error::Generic { .. }, None) => (ErrorKind::Other, with_root_cause(&error)),
        _ => (ErrorKind::InvalidInput, text),
    };
    io::Error::new(kind, why)
}

/// The client hands over an error's XML only as part of its text.
fn element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(rest.split_once('<')?.0)
}

fn with_root_cause(error: &Error) -> String {
    let causes: Vec<_> = std::iter::successors(error.source(), |&it| it.source()).collect();
    match causes[..] {
        [request, .., root] => {
            let request = request.to_string();
            let request = request.split(" in ").next().unwrap_or_default();
            format!("{root} ({request})")
        }
        _ => error.to_string(),
    }
}
