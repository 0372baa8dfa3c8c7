//! JSON-RPC and MCP error codes.

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
/// Also an unknown tool, a bad cursor and, in the modern era, an unknown resource.
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
pub const LEGACY_RESOURCE_NOT_FOUND: i64 = -32002;
pub const HEADER_MISMATCH: i64 = -32020;
/// Carries `data.requiredCapabilities`.
pub const MISSING_CAPABILITY: i64 = -32021;
/// Carries `data.supported` and `data.requested`.
pub const UNSUPPORTED_VERSION: i64 = -32022;
