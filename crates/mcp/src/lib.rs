//! The MCP wire format, in both protocol eras.
