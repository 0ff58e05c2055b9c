//! What a store's refusal means, by the code in its answer.

use diffgate_network::root_cause;
use diffgate_support::{Error, ErrorKind};

pub(crate) fn remote_error(error: &object_store::Error) -> Error {
    use ErrorKind::*;
    use object_store::Error::*;
    if let Generic { source, .. } = error
        && let Some(own) = source.downcast_ref::<Error>()
    {
        return own.clone();
    }
    // A listing's errors have no type but their text. Only its code is kept, as the rest can repeat a key.
    let (text, cause) = (error.to_string(), root_cause(error));
    let code =
        text.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map(|(code, _)| code);
    let code =
        code.filter(|code| code.len() < 64 && code.chars().all(|it| it.is_ascii_alphanumeric()));
    let refused = match (code.unwrap_or_default(), error) {
        ("NoSuchBucket" | "ContainerNotFound", _) => SourceNotFound.error("the store has no such bucket. Check its `url`"),
        (_, NotFound { .. }) => return SourceNotFound.error("there is no such object"),
        (_, InvalidPath { .. }) => SourceUnreadable.error(
            "an object here has `//`, `..` or a control character in its name, and cannot be read. \
             Rename it, or use a glob whose start leaves it out",
        ),
        ("SignatureDoesNotMatch" | "InvalidAccessKeyId" | "AuthenticationFailed" | "InvalidAuthenticationInfo", _) => {
            SourceUnreadable.error("the store refused its configured credentials. Check the key and its secret")
        }
        ("ExpiredToken" | "InvalidToken" | "InvalidTokenId" | "TokenRefreshRequired", _) => SourceUnreadable.error(
            "the store's session token has expired, or is wrong. Renew it, or set `credentials` to \"ambient\"",
        ),
        ("AuthorizationHeaderMalformed" | "IllegalLocationConstraintException" | "InvalidRegion", _) => wrong_region(),
        _ if cause.contains("redirect without LOCATION") => return wrong_region(),
        _ if cause.contains("certificate") => {
            SourceUnreadable.error("the store's certificate is not trusted. Name its authority in `ca_file`")
        }
        (_, PermissionDenied { .. } | Unauthenticated { .. }) => no_right(),
        _ if cause.contains("code: 401") || cause.contains("code: 403") => no_right(),
        ("RequestTimeout", _) => try_again(),
        _ if cause.contains("code: 400") => SourceUnreadable.error("the store refused the request. Check its settings"),
        _ => try_again(),
    };
    refused.quoting(code.unwrap_or(&cause))
}

fn wrong_region() -> Error {
    ErrorKind::SourceUnreadable.error("the bucket is in another region. Set the store's `region`")
}

fn no_right() -> Error {
    ErrorKind::SourceUnreadable.error(
        "the store refused its configured credentials. They need the right to read, and for a folder \
         or a glob to list. The bucket may also need `requester_pays`, or a right to its KMS key",
    )
}

fn try_again() -> Error {
    ErrorKind::SourceUnavailable.error("the store did not answer as it should. Try again")
}
