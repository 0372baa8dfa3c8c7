//! What an upstream wrote, without the parts that only Ambit may say.

use ambit_mcp::RawObject;
use serde_json::value::RawValue;

use super::respond::{CACHE_SCOPE, RESULT_TYPE, TTL};

pub(super) const META: &str = "_meta";
/// The protocol's own keys, such as `serverInfo`, describe one hop.
const OWN_META_PREFIXES: [&str; 2] = ["ambit/", "io.modelcontextprotocol/"];
const OWN_RESULT_MEMBERS: [&str; 6] =
    [META, RESULT_TYPE, TTL, CACHE_SCOPE, "inputRequests", "requestState"];

/// Anything but an object reads as an empty one.
pub(super) fn object(raw: &RawValue) -> RawObject<'_> {
    let mut object = RawObject::parse(raw).unwrap_or_default();
    object.retain_meta(may_be_in_meta);
    object
}

/// Case is ignored here and below, as some clients ignore it.
pub(super) fn may_be_in_meta(key: &str) -> bool {
    let starts_with = |own: &str| key.get(..own.len()).is_some_and(|s| s.eq_ignore_ascii_case(own));
    !OWN_META_PREFIXES.into_iter().any(starts_with)
}

pub(super) fn may_be_in_result(key: &str) -> bool {
    !OWN_RESULT_MEMBERS.iter().any(|own| own.eq_ignore_ascii_case(key))
}
