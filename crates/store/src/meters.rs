//! The rows that count what is spent on models.

use ambit_core::{
    Key, Name,
    limit::Window,
    model::{Meter, Spending},
};

use crate::{
    Reader, Result,
    cached::{Stored, documents},
};

documents! {
    Meter, in METERS "meters", by "name" |name: Name| &**name, |meter| [];
    Spending, in SPENDING "spending", by "agent" |agent: Name| &**agent, |spending| [];
}

impl Reader<'_> {
    pub fn meter(&mut self, name: &Name) -> Result<Meter> {
        Ok(Meter::load(self.sql, self.tenant, name)?.unwrap_or_default())
    }

    pub fn spending(&mut self, agent: &Name) -> Result<Spending> {
        Ok(Spending::load(self.sql, self.tenant, agent)?.unwrap_or_default())
    }

    pub fn spend_window(&mut self, key: Key) -> Result<Window> {
        Ok(Window::load(self.sql, self.tenant, &key)?.unwrap_or_default())
    }
}
