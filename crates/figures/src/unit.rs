//! Units, the marks that give a number one, and which unit may vouch for which.

use std::{collections::HashMap, sync::LazyLock};

use crate::{
    Kind,
    currency::{self, Currency},
    pattern::{after, before, pattern},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Money(Option<Currency>),
    Percent,
    /// A dose or the like.
    Measure(Option<&'static str>),
    Bare,
}

impl Unit {
    pub fn kind(self) -> Kind {
        match self {
            Self::Money(_) => Kind::Amount,
            Self::Percent => Kind::Rate,
            Self::Measure(_) | Self::Bare => Kind::Number,
        }
    }

    /// Whether a fact in this unit supports an equal figure in the unit `stated`.
    pub fn supports(self, stated: Self) -> bool {
        match (self, stated) {
            (Self::Money(Some(fact)), Self::Money(Some(stated))) => fact.overlaps(stated),
            (Self::Measure(Some(fact)), Self::Measure(Some(stated))) => fact == stated,
            (Self::Money(_) | Self::Bare | Self::Measure(None), Self::Bare)
            | (Self::Money(_), Self::Money(_))
            | (Self::Measure(_), Self::Measure(_))
            | (Self::Percent, Self::Percent) => true,
            _ => false,
        }
    }
}

/// A sign or word beside a number.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub unit: Unit,
    /// The power of ten that turns the number into the unit: -2 for cents.
    pub shift: i64,
    /// Whether it may stand before the number.
    pub leads: bool,
    /// A letter or two that often mean something else, as in "Apt 5C".
    pub doubtful: bool,
}

const MEASURES: &[&str] = &[
    "mg milligram milligrams",
    "mcg μg ug microgram micrograms",
    "g gram grams",
    "kg kilogram kilograms kilos",
    "ml milliliter milliliters millilitre millilitres cc",
    "l liter liters litre litres",
    "iu",
    "meq",
    "mmol",
    "lb lbs",
    "oz ounce ounces",
    "kwh",
];

static MARKS: LazyLock<HashMap<String, Mark>> = LazyLock::new(|| {
    let mut marks = HashMap::new();
    let mut add = |names: &str, unit, shift, leads| {
        for name in names.split_whitespace() {
            let doubtful = matches!(name, "p" | "c" | "g" | "l" | "R" | "RM" | "pc" | "won");
            marks.insert(name.replace('_', " "), Mark { unit, shift, leads, doubtful });
        }
    };
    let money = |codes| Unit::Money(Some(Currency(codes)));
    for code in currency::COMMON_CODES.split_whitespace() {
        add(&code.to_ascii_lowercase(), money(code), 0, true);
    }
    for code in currency::OTHER_CODES.split_whitespace() {
        add(code, money(code), 0, true);
    }
    for (codes, signs, words) in currency::SPELLINGS {
        add(signs, money(codes), 0, true);
        add(words, money(codes), 0, false);
    }
    add("R", money("ZAR"), 0, true);
    add("RM", money("MYR"), 0, true);
    add("¢ c cent cents ct centimes centavos", Unit::Money(Some(currency::CENTS)), -2, false);
    add("p pence penny", Unit::Money(Some(currency::PENCE)), -2, false);
    add("paise", money("INR"), -2, false);
    add("% percent per_cent pct pc percentage_point percentage_points", Unit::Percent, 0, false);
    add(
        "prozent procent pour_cent por_ciento por_cento per_cento apr apy aer",
        Unit::Percent,
        0,
        false,
    );
    add("‰ per_mille", Unit::Percent, -1, false);
    add("bp bps basis_point basis_points", Unit::Percent, -2, false);
    for names in MEASURES {
        add(names, Unit::Measure(names.split(' ').next()), 0, false);
    }
    marks
});

const LONGEST_MARK: usize = 20;

pub fn named(name: &str) -> Option<Mark> {
    MARKS.get(name).or_else(|| MARKS.get(&name.to_ascii_lowercase())).copied()
}

/// The mark that follows a number ending at `at`, and where the mark ends.
pub fn mark_after(text: &str, at: usize) -> Option<(Mark, usize)> {
    let gap = usize::from(text[at..].starts_with([' ', '-']));
    let rest = after(text, at + gap);
    (1..=rest.len().min(LONGEST_MARK)).rev().filter(|&end| is_edge(rest, end)).find_map(|end| {
        let (name, later) = rest.split_at(end);
        let mark = named(name)?;
        let starts_next_number = mark.leads && pattern!(r"^(?:\d| [\d,]+\.\d\d\b)").is_match(later);
        let starts_a_word = later.starts_with("'t") || mark.doubtful && later.starts_with(".m");
        let is_a_letter = matches!(name, "R" | "C" | "P") || gap == 1 && name == "c";
        let full_stop = usize::from(name.ends_with('.'));
        (!starts_next_number && !starts_a_word && !is_a_letter)
            .then_some((mark, at + gap + end - full_stop))
    })
}

/// The mark that leads a number starting at `at`, and where the mark starts.
pub fn mark_before(text: &str, at: usize) -> Option<(Mark, usize)> {
    let window = before(text, at);
    let earlier = window.strip_suffix(['-', '(', '+']).unwrap_or(window);
    let earlier = earlier.strip_suffix(' ').unwrap_or(earlier);
    (earlier.len().saturating_sub(LONGEST_MARK)..earlier.len())
        .filter(|&start| is_edge(earlier, start))
        .find_map(|start| {
            let mark = named(&earlier[start..]).filter(|mark| mark.leads)?;
            let inside_code = earlier[..start].ends_with(|c: char| c.is_ascii_digit())
                && earlier.ends_with(|c: char| c.is_ascii_alphabetic());
            (!inside_code).then_some((mark, at - window.len() + start))
        })
}

/// Whether `at` is between two characters, and not inside a word.
fn is_edge(text: &str, at: usize) -> bool {
    let letter = |c: char| c.is_ascii_alphabetic();
    text.split_at_checked(at)
        .is_some_and(|(left, right)| !(left.ends_with(letter) && right.starts_with(letter)))
}
