//! Fills a draft's variables from its packet's facts: `{{past_due | money}}`, `{{loan.due_date}}`.

use rust_decimal::Decimal;
use serde_json::Value;

use super::{Cited, day_of};
use crate::near;

/// A short draft must not swell past what could have been sent.
const MOST_FILLED_BYTES: usize = 1 << 20;

/// Gives the filled content and the facts that went into it. What is filled in is never read as
/// a variable itself.
pub fn fill(written: &Value, facts: &[Cited]) -> Result<(Value, Vec<Cited>), String> {
    let mut filler = Filler { facts, used: vec![false; facts.len()], bytes: 0 };
    let mut content = written.clone();
    filler.value(&mut content)?;
    let used = facts.iter().zip(filler.used).filter(|(_, used)| *used);
    Ok((content, used.map(|(fact, _)| fact.clone()).collect()))
}

struct Filler<'a> {
    facts: &'a [Cited],
    used: Vec<bool>,
    bytes: usize,
}

impl Filler<'_> {
    fn value(&mut self, value: &mut Value) -> Result<(), String> {
        match value {
            Value::String(text) => self.text(text).map(|filled| *text = filled),
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.value(item)),
            Value::Object(members) => members.values_mut().try_for_each(|item| self.value(item)),
            _ => Ok(()),
        }
    }

    fn text(&mut self, mut rest: &str) -> Result<String, String> {
        let mut filled = String::new();
        while let Some((before, opened)) = rest.split_once("{{") {
            let (variable, after) = opened.split_once("}}").ok_or("a `{{` is never closed")?;
            let shown = |why| format!("`{{{{{variable:.80}}}}}`: {why}");
            let text = self.variable(variable).map_err(shown)?;
            self.bytes += text.len();
            if self.bytes > MOST_FILLED_BYTES {
                return Err("its variables would fill in more than 1 MiB".into());
            }
            filled.extend([before, &text]);
            rest = after;
        }
        Ok(filled + rest)
    }

    fn variable(&mut self, variable: &str) -> Result<String, String> {
        let (path, format) = variable.split_once('|').unwrap_or((variable, ""));
        let mut steps = path.trim().split('.');
        let name = steps.next().unwrap_or_default();
        let mut facts = self.facts.iter().zip(&mut self.used);
        let Some((fact, used)) = facts.find(|(it, _)| it.fact.as_deref() == Some(name)) else {
            let known = self.facts.iter().filter_map(|it| it.fact.as_ref());
            return Err(format!("the packet has no such fact{}", near::hint(name, known)));
        };
        *used = true;
        let value = steps.try_fold(&fact.value, |value, step| {
            value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?))
        });
        let text = match value.ok_or("the fact has no such field")? {
            Value::String(text) => text.clone(),
            scalar @ (Value::Number(_) | Value::Bool(_)) => scalar.to_string(),
            _ => return Err("it is neither text nor a number".into()),
        };
        formatted(text, format.trim())
    }
}

/// No format rounds, so what is written is the fact.
fn formatted(text: String, format: &str) -> Result<String, String> {
    let number = || Decimal::from_str_exact(&text).map(|it| it.normalize());
    match format {
        "" => Ok(text),
        "money" => number().map(money).map_err(|_| "it is not a number".into()),
        "percent" => number()
            .ok()
            .and_then(|share| share.checked_mul(Decimal::ONE_HUNDRED))
            .map(|percent| format!("{}%", percent.normalize()))
            .ok_or("it is not a number".into()),
        "date" => day_of(&text)
            .map(|day| day.strftime("%-d %B %Y").to_string())
            .ok_or("it is not a date".into()),
        other => Err(near::not_one_of(other, &["money", "percent", "date"])),
    }
}

fn money(amount: Decimal) -> String {
    let digits = amount.abs().to_string();
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    let sign = if amount.is_sign_negative() { "-" } else { "" };
    format!("{sign}{}.{fraction:0<2}", groups.join(","))
}
