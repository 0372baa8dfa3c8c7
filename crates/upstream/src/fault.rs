//! What went wrong with an upstream, in words that hold no secret.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    summary: String,
    detail: Option<String>,
}

impl Fault {
    /// `summary` is Ambit's own words. Anyone else's go through [`Secrets::fault`].
    ///
    /// [`Secrets::fault`]: crate::secrets::Secrets::fault
    pub(crate) fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), detail: None }
    }

    pub(crate) fn with_detail(self, detail: String) -> Self {
        Self { detail: Some(detail).filter(|detail| !detail.is_empty()), ..self }
    }

    pub(crate) fn timed_out() -> Self {
        Self::new("it did not answer in time")
    }

    pub(crate) fn shut_down() -> Self {
        Self::new("it has been shut down")
    }

    /// The fault without the upstream's own words. Those, such as the end of a child's stderr,
    /// are for operators: they may concern another caller.
    pub fn summary(&self) -> &str {
        &self.summary
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.detail {
            Some(detail) => write!(f, "{}: {detail}", self.summary),
            None => f.write_str(&self.summary),
        }
    }
}

impl std::error::Error for Fault {}
