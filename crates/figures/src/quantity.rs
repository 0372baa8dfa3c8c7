//! Joins each number to its marks and decides whether it is a figure.

use std::ops::Range;

use crate::{
    Figure, Kind, Reading, cue,
    date::Date,
    decimal::Decimal,
    digits,
    ordinary::{self, Ordinary, prose},
    pattern::{after, before, pattern},
    unit::{self, Mark, Unit},
    words,
};

struct Quantity {
    /// The digits or words alone.
    number: Range<usize>,
    /// With the marks and the scale.
    span: Range<usize>,
    in_words: bool,
    scale: u32,
    mark: Option<Mark>,
}

/// Whether a number is a figure, which can turn on whether its sentence has another.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Figure,
    /// It reads as a label or a count, but not in "the wash is 20 and the cut 45".
    FigureInCompany,
    /// It reads as a reference, but is all that a sentence about a sum offers.
    FigureAlone,
    Ordinary,
}

pub fn find(text: &str, ordinary: &Ordinary) -> Vec<Figure> {
    let mut quantities = quantities(text);
    share_marks_in_ranges(text, &mut quantities);
    let standings: Vec<_> = quantities.iter().map(|it| it.standing(text, ordinary)).collect();
    let firm: Vec<_> = (quantities.iter().zip(&standings))
        .filter(|(it, standing)| **standing == Standing::Figure && !it.is_measure())
        .map(|(it, _)| it.number.start)
        .collect();
    let has_company = |quantity: &Quantity| {
        let sentence = prose::sentence(text, &quantity.number);
        let next = firm.partition_point(|start| *start < sentence.start);
        firm.get(next).is_some_and(|start| *start < sentence.end)
    };
    let mut figures = Vec::new();
    let mut quantities = quantities.into_iter().zip(standings).peekable();
    while let Some((quantity, standing)) = quantities.next() {
        let mut figure = match standing {
            Standing::Figure => quantity.figure(text),
            Standing::FigureInCompany if has_company(&quantity) => quantity.figure(text),
            Standing::FigureAlone if !has_company(&quantity) => quantity.figure(text),
            _ => continue,
        };
        if prose::may_be_billed(text, &quantity.number) && quantity.span == quantity.number {
            figure
                .readings
                .push(Reading::Reference(Decimal::new(&text[quantity.span.clone()], "")));
        }
        if let Some((cents, _)) = quantities.next_if(|(next, _)| quantity.goes_on_with(next, text))
        {
            figure = sum(figure, &cents.figure(text));
        }
        figures.push(figure);
    }
    figures
}

fn quantities(text: &str) -> Vec<Quantity> {
    let in_digits = digits::spans(text).into_iter().map(|number| (number, false));
    let mut numbers: Vec<_> =
        in_digits.chain(words::spans(text).map(|number| (number, true))).collect();
    numbers.sort_by_key(|(number, _)| number.start);
    let mut quantities: Vec<Quantity> = Vec::new();
    for (number, in_words) in numbers {
        let taken = quantities.last().map_or(0, |last| last.span.end);
        // The "hundred" of "5 hundred" is taken already.
        if number.start >= taken || !in_words {
            quantities.push(Quantity::new(text, number, in_words, taken));
        }
    }
    quantities
}

/// In "$50-100" and "5 to 7%", one mark serves both ends.
fn share_marks_in_ranges(text: &str, quantities: &mut [Quantity]) {
    for index in 1..quantities.len() {
        let [low, high] = &mut quantities[index - 1..=index] else { continue };
        let firm = |mark: &Mark| !mark.doubtful;
        match (text.get(low.span.end..high.span.start), low.mark, high.mark) {
            (Some("-"), Some(_), None) if low.span.start < low.number.start => {
                high.mark = low.mark.filter(firm)
            }
            (Some("-" | " to "), None, Some(_))
                if high.span.start == high.number.start && !low.in_words =>
            {
                low.mark = high.mark.filter(firm);
            }
            _ => {}
        }
    }
}

impl Quantity {
    /// Marks before `taken` belong to an earlier number.
    fn new(text: &str, number: Range<usize>, in_words: bool, taken: usize) -> Self {
        let (scale, scaled_end) =
            words::scale_after(text, number.end).filter(|_| !in_words).unwrap_or((0, number.end));
        let no_cents = pattern!("^[.,]--? ").is_match(after(text, scaled_end));
        let leading = unit::mark_before(text, number.start).filter(|&(_, start)| start >= taken);
        let trailing = unit::mark_after(text, scaled_end + if no_cents { 2 } else { 0 });
        let (mark, span) = match (leading, trailing) {
            (Some((sign, start)), Some((code, end))) if narrows(sign, code) => {
                (Some(code), start..end)
            }
            (Some((sign, _)), Some((mark, end))) if sign.doubtful => {
                (Some(mark), number.start..end)
            }
            (Some((mark, start)), _) => (Some(mark), start..scaled_end),
            (None, Some((mark, end))) => (Some(mark), number.start..end),
            (None, None) => (None, number.start..scaled_end),
        };
        Self { number, span, in_words, scale, mark }
    }

    fn standing(&self, text: &str, ordinary: &Ordinary) -> Standing {
        let is_bare = !self.in_words && self.span == self.number && self.mark.is_none();
        match self.is_figure(text, ordinary) {
            true if is_bare && prose::labels_or_counts(text, &self.number) => {
                Standing::FigureInCompany
            }
            true => Standing::Figure,
            false if is_bare && prose::may_be_billed(text, &self.number) => Standing::FigureAlone,
            false => Standing::Ordinary,
        }
    }

    fn is_measure(&self) -> bool {
        self.mark.is_some_and(|mark| matches!(mark.unit, Unit::Measure(_)))
    }

    fn is_figure(&self, text: &str, ordinary: &Ordinary) -> bool {
        if self.mark.is_some_and(|mark| !mark.doubtful) {
            return !cue::is_idiom(text, self.span.start);
        }
        if !self.in_words {
            return !ordinary.covers(text, &self.number, self.span != self.number);
        }
        let run = &text[self.number.clone()];
        let large = || words::value(run).is_none_or(|value| value.magnitude() > 1);
        (words::has_scale(run)
            || words::is_price(run)
            || cue::unit(text, &self.span).is_some() && large())
            && !ordinary::counts_something(text, self.number.end)
            && !cue::is_idiom(text, self.span.start)
    }

    fn figure(&self, text: &str) -> Figure {
        let number = &text[self.number.clone()];
        let unit = self
            .mark
            .map(|mark| mark.unit)
            .or_else(|| cue::unit(text, &self.span))
            .unwrap_or(Unit::Bare);
        let values = if self.in_words {
            Vec::from_iter(words::value(number))
        } else {
            digits::values(number, unit)
        };
        let shift = i64::from(self.scale) + self.mark.map_or(0, |mark| mark.shift);
        let mut figure =
            Figure { span: self.span.clone(), kind: unit.kind(), readings: Vec::new() };
        for value in values {
            if text[self.span.clone()].ends_with("pounds") {
                figure
                    .readings
                    .push(Reading::Quantity(value.clone().shift(shift), Unit::Measure(Some("lb"))));
            }
            if unit == Unit::Bare && cue::may_be_rate(text, self.span.start) {
                figure.readings.push(Reading::Quantity(value.clone(), Unit::Percent));
            }
            figure.readings.push(Reading::Quantity(value.shift(shift), unit));
        }
        if let (Unit::Bare, Ok(year @ 1900..=2099)) = (unit, text[self.span.clone()].parse())
            && cue::year_before(text, self.span.start)
        {
            figure.kind = Kind::Date;
            figure.readings.push(Reading::Date(Date { year: Some(year), month: None, day: None }));
        }
        if figure.kind != Kind::Date
            && pattern!(r"(?:^|[ \t\n(])-$").is_match(before(text, figure.span.start))
        {
            figure.span.start -= 1;
        }
        figure
    }

    /// Whether `next` is the "fourteen cents" of "five dollars and fourteen cents".
    fn goes_on_with(&self, next: &Self, text: &str) -> bool {
        let is_money = |mark: Option<Mark>, shift| {
            mark.is_some_and(|mark| matches!(mark.unit, Unit::Money(_)) && mark.shift == shift)
        };
        is_money(self.mark, 0)
            && is_money(next.mark, -2)
            && !text[self.number.clone()].contains('.')
            && matches!(
                text.get(self.span.end..next.span.start),
                Some(" " | " and " | " & " | ", ")
            )
    }
}

/// Whether a trailing code says which currency a leading sign means, as in "$5 CAD".
fn narrows(sign: Mark, code: Mark) -> bool {
    match (sign.unit, code.unit) {
        (Unit::Money(Some(wide)), Unit::Money(Some(narrow))) => {
            code.shift == 0 && wide.overlaps(narrow) && narrow.0.len() <= wide.0.len()
        }
        _ => false,
    }
}

fn sum(whole: Figure, cents: &Figure) -> Figure {
    let add = |reading: &Reading| match (reading, cents.readings.first()?) {
        (Reading::Quantity(whole, unit), Reading::Quantity(cents, _)) => {
            let sum = whole.millionths()?.checked_add(cents.millionths()?)?;
            Some(Reading::Quantity(Decimal::from_millionths(sum), *unit))
        }
        _ => None,
    };
    let readings = whole.readings.iter().filter_map(add).collect();
    Figure { span: whole.span.start..cents.span.end, kind: whole.kind, readings }
}
