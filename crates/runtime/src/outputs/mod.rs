//! Outputs: making them, examining them again when they are relied on, and showing them.

mod confidence;
mod examining;
mod make;
mod record;
mod rely;
mod verify;
mod view;

pub(crate) use examining::{add_new, read_content};
