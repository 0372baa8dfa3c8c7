//! One suite for both databases, and what only PostgreSQL has.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

/// Makes two tests of each function that takes a `Place`.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn sqlite() {
                super::$test(crate::place::Place::sqlite());
            }

            #[test]
            #[ignore = "needs PostgreSQL: see docs/operating.md"]
            fn postgres() {
                super::$test(crate::place::Place::postgres());
            }
        }
    )+};
}

mod connecting;
mod copies;
mod index;
mod place;
mod rows;
