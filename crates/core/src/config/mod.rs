//! `ambit.yaml` as people write it, and `ambit.lock` beside it.

mod agent;
mod api;
mod classify;
mod destination;
mod file;
mod identity;
mod license;
mod lock;
mod model;
mod output;
mod plan;
mod problem;
mod source;
mod work;

pub use agent::*;
pub use api::*;
pub use classify::*;
pub use destination::*;
pub use file::*;
pub use identity::*;
pub use license::*;
pub use lock::Lock;
pub use model::*;
pub use output::*;
pub use plan::*;
pub(crate) use problem::Findings;
pub use problem::{Problem, Problems, Severity};
pub use source::{MAX_CONFIG_BYTES, REGISTERED, Source, SourceFile, read_yaml};
pub use work::*;
