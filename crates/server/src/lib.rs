//! Ambit's doors. They translate and never decide.

mod http;
