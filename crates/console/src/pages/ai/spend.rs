//! What an agent has spent on models.

use ambit_runtime::api::SpendView;

use crate::{
    ui::*,
    words::{label, listed, number, spoken},
};

pub(super) fn panel_of(spend: &SpendView) -> Panel {
    let periods = [("Today", &spend.today), ("30 days", &spend.last_30_days)];
    let totals = figures(periods.map(|(title, it)| (title, format!("${:.2}", it.usd.roughly()))));
    let about = fields()
        .with("Models", listed(&spend.models))
        .with("Tokens", format!("{} today", number(spend.today.tokens)));
    let about = spend.limits.iter().fold(about, |all, it| {
        let unit = spoken(it.unit).to_lowercase();
        let used = format!("{} of {} {unit} in {}", it.used, it.max, it.window);
        all.with(label(&it.name), meter(Tone::Info, it.used.roughly() / it.max.roughly(), used))
    });
    panel("Spend", html![totals, about])
}
