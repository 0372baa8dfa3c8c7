//! Mock MCP servers for Ambit's tests and benchmark.
