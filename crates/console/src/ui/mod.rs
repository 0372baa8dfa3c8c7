//! The parts that pages are built from. Each renders to [`Html`], and takes nothing else for text.

mod blocks;
mod charts;
mod data;
mod diff;
mod form;
mod graph;
mod html;
mod icon;
mod inline;
mod lists;

pub(crate) use self::{
    blocks::*, charts::*, data::*, diff::*, form::*, graph::*, inline::*, lists::*,
};
pub(crate) use self::{
    html::{Html, html, rendered},
    icon::Icon,
};

/// What a colour says. Words or an icon always say it too.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Good,
    Warn,
    Bad,
    Info,
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
            Self::Info => "info",
        }
    }

    pub fn icon(self) -> Icon {
        match self {
            Self::Plain => Icon::Dash,
            Self::Good => Icon::Check,
            Self::Warn => Icon::Clock,
            Self::Bad => Icon::Cross,
            Self::Info => Icon::Dot,
        }
    }
}
