//! What other pages ask of `ai`, in a build that has no agents: nothing to show.

use ambit_core::CallId;
use ambit_runtime::{
    Code, Error, Result,
    api::{CallView, LicenseView, OutputView},
};

use crate::{
    page::Page,
    serve::{Screen, Then},
    ui::{Html, Panel},
    visit::{Pairs, Visit},
};

pub(super) fn screens() -> Vec<(&'static str, Screen)> {
    Vec::new()
}

fn left_out<T>() -> Result<T> {
    Err(Error::new(Code::NotFound, "this build of Ambit has no such page"))
}

pub(super) mod agents {
    use super::*;

    pub(crate) async fn fleet(_: &Visit) -> Result<Option<Panel>> {
        Ok(None)
    }
}

pub(super) mod watches {
    pub(crate) use super::agents::fleet as panel_of;
}

pub(super) mod licenses {
    use super::*;

    pub(crate) fn evidence(_: &[LicenseView]) -> Html {
        Html::default()
    }
}

pub(super) mod outputs {
    use super::*;

    pub(crate) fn summary(_: &OutputView) -> (Html, Html) {
        Default::default()
    }
}

pub(super) mod quality {
    use super::*;

    pub(crate) async fn routing(_: &Visit, _: Page) -> Result<Page> {
        left_out()
    }
}

pub(super) mod reviews {
    use super::*;

    pub(crate) fn of_call(_: &Visit, _: &CallView) -> Option<Panel> {
        None
    }

    pub(crate) async fn review_call(_: &Visit, _: CallId, _: &Pairs) -> Result<Then> {
        left_out()
    }
}
