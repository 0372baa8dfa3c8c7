//! What is derived from the entries behind the commit: postings for search, subtree hashes for
//! proofs, and counts over time. Every answer also covers the entries that it has yet to reach.

mod block;
mod build;
mod facets;
mod fields;
mod proofs;
mod search;
mod tally;

pub use build::IndexPart;
pub use facets::{Describer, Facet, Facets};
pub use fields::{Fields, Mention};
pub use proofs::Prover;
pub use search::{Found, Query};
pub use tally::Tally;
