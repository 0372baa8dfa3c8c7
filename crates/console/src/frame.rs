//! What is around every page: the navigation, and word of a stop that covers everything.

use std::time::Duration;

use ambit_core::{Role, stop::ScopeType};
use tokio::time::timeout;

use crate::{
    pages::{PLACES, inbox, stops},
    ui::{Html, Icon, Tone, badge, html, link, notice, quoted},
    visit::Visit,
};

/// The page for making a stop must come even when the store is stuck.
const PATIENCE: Duration = Duration::from_secs(1);
/// A phone's bar has room for these, and for "More".
pub(crate) const PLACES_IN_THE_BAR: usize = 4;

pub(crate) struct Place {
    pub path: &'static str,
    pub title: &'static str,
    pub about: &'static str,
    pub icon: Icon,
    /// Empty for everyone.
    pub roles: &'static [Role],
}

pub(crate) static MORE: Place =
    Place { path: "/more", title: "More", about: "", icon: Icon::More, roles: &[] };

pub(crate) fn places(visit: &Visit) -> impl Iterator<Item = &'static Place> {
    PLACES.iter().copied().filter(|place| place.roles.is_empty() || visit.may(place.roles))
}

pub(crate) struct Item {
    pub place: &'static Place,
    pub title: Html,
    pub class: &'static str,
    pub is_current: bool,
    pub count: Html,
}

pub(crate) struct Frame {
    pub tenant: Html,
    pub items: Vec<Item>,
    pub banner: Html,
}

impl Frame {
    pub async fn around(visit: &Visit, here: Option<&'static Place>) -> Self {
        let read = async {
            tokio::try_join!(inbox::count(visit), visit.ask(Role::ALL, visit.caller.stops()))
        };
        let read = timeout(PATIENCE, read).await.ok().and_then(Result::ok);
        let (waiting, in_force) = read.unwrap_or_default();
        let in_force = in_force.unwrap_or_default();

        let is_here = |place: &Place| here.is_some_and(|here| here.path == place.path);
        let all: Vec<_> = places(visit).collect();
        let item = |(at, place): (usize, &&'static Place)| {
            let is_last = at + 1 == all.len();
            let count = match place.path {
                path if path == inbox::PLACE.path => badge(Tone::Info, waiting.clone()),
                path if path == stops::PLACE.path && !in_force.is_empty() => {
                    badge(Tone::Bad, in_force.len().to_string())
                }
                _ => Html::default(),
            };
            let class = match at {
                _ if is_last => "wide last",
                ..PLACES_IN_THE_BAR => "",
                _ => "wide",
            };
            let title = if is_last { visit.name() } else { place.title }.into();
            Item { place, title, class, is_current: is_here(place), count }
        };
        let mut items: Vec<_> = all.iter().enumerate().map(item).collect();
        let is_current =
            is_here(&MORE) || items.iter().any(|item| item.is_current && !item.class.is_empty());
        let (title, count) = (MORE.title.into(), Html::default());
        items.push(Item { place: &MORE, title, class: "narrow-only", is_current, count });

        let total = in_force.iter().find(|stop| stop.scope_type <= ScopeType::Tenant);
        let banner = total.filter(|_| !is_here(&stops::PLACE)).map(|stop| {
            let way = link(stops::PLACE.path, "See the stop");
            notice(Tone::Bad, stops::title(stop), html![" · "; quoted(stop.reason.as_ref()), way])
        });
        Self { tenant: visit.caller.tenant_name().into(), items, banner: banner.into() }
    }
}
