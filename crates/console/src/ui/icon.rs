//! Line icons, on a grid of 24. They decorate words and never replace them.

use askama::Template;

use super::Html;

#[derive(Clone, Copy)]
pub(crate) struct Icon(&'static str);

#[allow(non_upper_case_globals, reason = "they read as variants")]
impl Icon {
    pub const Home: Self = Self("M4 11l8-7 8 7v8a1 1 0 0 1-1 1h-4v-6H9v6H5a1 1 0 0 1-1-1z");
    pub const Inbox: Self =
        Self("M3 13l3-8h12l3 8v5a1 1 0 0 1-1 1H4a1 1 0 0 1-1-1zM3 13h5l1.5 2.5h5L16 13h5");
    pub const Agent: Self = Self(
        "M7 8h10a3 3 0 0 1 3 3v5a3 3 0 0 1-3 3H7a3 3 0 0 1-3-3v-5a3 3 0 0 1 3-3zM12 8V4.5M9 12.5v2M15 12.5v2",
    );
    pub const Task: Self = Self("M4 7l1.5 1.5L8 5.5M4 16.5L5.5 18 8 15M12 7h8M12 17h8M12 12h5");
    pub const Stop: Self = Self("M8.5 3.5h7l5 5v7l-5 5h-7l-5-5v-7zM8.5 12h7");
    pub const Ledger: Self = Self(
        "M5 5.5A1.5 1.5 0 0 1 6.5 4H19v13H6.5A1.5 1.5 0 0 0 5 18.5zM5 18.5A1.5 1.5 0 0 0 6.5 20H19M9 8.5h6",
    );
    pub const Change: Self = Self("M4 8h14M15 4.5L18.5 8 15 11.5M20 16H6M9 12.5L5.5 16 9 19.5");
    pub const Chart: Self = Self("M4 4v16h16M8 15l3.5-4.5 3 2.5L19 7");
    pub const Flask: Self =
        Self("M9 4h6M10 4v6l-5 8.5a1 1 0 0 0 .9 1.5h12.2a1 1 0 0 0 .9-1.5L14 10V4M7.5 15h9");
    pub const Person: Self =
        Self("M12 4.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7zM5 20c.5-3.5 3.3-5 7-5s6.5 1.5 7 5");
    pub const More: Self = Self("M4 7h16M4 12h16M4 17h16");
    pub const Call: Self = Self("M13 3.5L5.5 13.5H11l-1 7 8.5-10.5H13z");
    pub const Output: Self = Self(
        "M7 3.5h7l4.5 4.5v11.5a1 1 0 0 1-1 1H7a1 1 0 0 1-1-1v-15a1 1 0 0 1 1-1zM9.5 12.5h5.5M9.5 16h4",
    );
    pub const Plan: Self = Self("M4 19h5v-5h5V9h6V5");
    pub const Eye: Self = Self(
        "M3 12s3.2-6 9-6 9 6 9 6-3.2 6-9 6-9-6-9-6zM12 9.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z",
    );
    pub const Key: Self = Self("M8 11.5a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM11 12.5L19.5 4M16 7.5l3 3");
    pub const Play: Self = Self("M8 5.5v13l10.5-6.5z");
    pub const Alert: Self = Self("M12 4l9 15.5H3zM12 10v4.5M12 17v.01");
    pub const Info: Self = Self("M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16zM12 11.5V16M12 8.3v.01");
    pub const Check: Self = Self("M5.5 12.5l4.5 4.5 8.5-9.5");
    pub const Cross: Self = Self("M7 7l10 10M17 7L7 17");
    pub const Clock: Self = Self("M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16zM12 8v4.5l3 1.5");
    pub const Dash: Self = Self("M8 12h8");
    pub const Dot: Self = Self("M12 9a3 3 0 1 0 0 6 3 3 0 0 0 0-6z");
    pub const Next: Self = Self("M10 7l5 5-5 5");
    pub const Back: Self = Self("M14 7l-5 5 5 5");

    pub fn html(self) -> Html {
        #[derive(Template)]
        #[template(
            ext = "html",
            source = r#"<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d="{{ path }}"/></svg>"#
        )]
        struct Drawing {
            path: &'static str,
        }
        Html::of(&Drawing { path: self.0 })
    }
}
