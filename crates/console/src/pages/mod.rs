//! Every page and its address. Those about agents and their work are in `ai`.

mod account;
#[cfg_attr(not(feature = "ai"), path = "no_ai.rs")]
mod ai;
mod call;
mod changes;
mod demo;
mod evidence;
mod follow_up;
mod home;
pub(crate) mod inbox;
mod ledger;
mod links;
mod sign_in;
mod simulator;
mod stopping;
pub(crate) mod stops;

use std::sync::Arc;

use axum::{Router, routing::get};

use crate::{Console, frame::Place, serve::screen};

/// In the order of the navigation. The last is the visitor's own.
pub(crate) static PLACES: &[&Place] = &[
    &home::PLACE,
    &inbox::PLACE,
    #[cfg(feature = "ai")]
    &ai::agents::PLACE,
    &stops::PLACE,
    #[cfg(feature = "ai")]
    &ai::tasks::PLACE,
    &ledger::PLACE,
    &changes::PLACE,
    #[cfg(feature = "ai")]
    &ai::quality::PLACE,
    &simulator::PLACE,
    &account::PLACE,
];

pub(crate) fn routes() -> Router<Arc<Console>> {
    let screens = [
        ("/", screen(home::show)),
        ("/more", screen(home::more)),
        ("/inbox", screen(inbox::show)),
        ("/follow-ups/{id}", screen(follow_up::show).acting(follow_up::act)),
        ("/calls/{id}", screen(call::show).acting(call::act)),
        ("/stops", screen(stops::show).acting(stops::act)),
        (stops::NEW, screen(stopping::show).acting(stopping::act).for_stopping()),
        ("/ledger", screen(ledger::show).acting(ledger::act)),
        ("/evidence/{id}", screen(evidence::show)),
        ("/changes", screen(changes::list)),
        ("/changes/{id}", screen(changes::show).acting(changes::act)),
        ("/simulator", screen(simulator::show).acting(simulator::act)),
        ("/account", screen(account::show).acting(account::act)),
        ("/demo", screen(demo::show).acting(demo::act)),
    ];
    let open = Router::new().route("/sign-in", get(sign_in::show));
    let screens = screens.into_iter().chain(ai::screens());
    screens.fold(open, |router, (path, screen)| router.route(path, screen.route()))
}
