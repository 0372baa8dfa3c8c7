//! Several real nodes on one PostgreSQL database, many tenants, and the keeping of the store.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod any_node;
mod custody;
mod faults;
mod fleet;
mod leases;
mod load;
mod pins;
mod routes;
mod site;
mod tenants;
