//! Protocol revisions.

pub const MODERN: &str = "2026-07-28";
pub const LATEST_LEGACY: &str = "2025-11-25";
/// Newest first.
pub const SUPPORTED: [&str; 5] = [MODERN, LATEST_LEGACY, "2025-06-18", "2025-03-26", "2024-11-05"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Era {
    /// Opens with `initialize`, may keep a session, and lets the server send requests.
    Legacy,
    /// Stateless: each request carries its version and capabilities.
    Modern,
}

impl Era {
    /// `None` for a revision that is not supported.
    pub fn of(version: &str) -> Option<Era> {
        supported(version).map(|version| if version == MODERN { Era::Modern } else { Era::Legacy })
    }
}

pub fn supported(version: &str) -> Option<&'static str> {
    SUPPORTED.into_iter().find(|known| *known == version)
}

/// The revision with which to answer an `initialize` that asked for `requested`.
pub fn negotiate_legacy(requested: &str) -> &'static str {
    supported(requested).filter(|version| *version != MODERN).unwrap_or(LATEST_LEGACY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn initialize_only_ever_settles_on_a_legacy_revision() {
        assert_eq!(negotiate_legacy("2025-03-26"), "2025-03-26");
        assert_eq!(negotiate_legacy(MODERN), LATEST_LEGACY);
        assert_eq!(negotiate_legacy("1999-01-01"), LATEST_LEGACY);
        assert_eq!(Era::of("1999-01-01"), None);
    }
}
