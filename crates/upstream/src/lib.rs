//! Reaching tools: the only code that sees their credentials.
