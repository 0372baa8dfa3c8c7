//! The text as a reader sees it: no markup, invisible characters or accents, and ASCII digits.

use std::ops::Range;

use unicode_general_category::{GeneralCategory as Category, get_general_category as category};
use unicode_normalization::char::decompose_compatible;

use crate::pattern::{any_of, pattern};

/// Stands in for each byte of text that has been dealt with.
const BLANK: &str = "\u{1}";

const INLINE_TAGS: &str = "a b i u s em strong span font mark small big code ins del wbr";
const BLOCK_TAGS: &str =
    "p br hr div li ul ol table thead tbody tr td th h[1-6] sup sub img html body blockquote";
/// Attributes that no reader sees. A tag with any other stays in the text.
const ATTRIBUTES: &str = "href src style class id width height colspan rowspan border cellpadding
    cellspacing align valign color bgcolor size face target rel lang dir role";

pub struct Plain {
    pub text: String,
    /// For each byte of `text`, the source bytes that it came from.
    sources: Vec<Range<usize>>,
}

impl Plain {
    pub fn new(source: &str) -> Self {
        let mut plain = Self { text: String::new(), sources: Vec::with_capacity(source.len()) };
        let mut at = 0;
        while let Some(first) = source[at..].chars().next() {
            let rest = &source[at..];
            let (length, seen) =
                plain.markup(first, rest).unwrap_or((first.len_utf8(), Some(first)));
            if let Some(seen) = seen {
                plain.fold(seen, source, at..at + length);
            }
            at += length;
        }
        plain
    }

    /// The source bytes behind a span of the plain text, which must not be empty.
    pub fn source(&self, span: &Range<usize>) -> Range<usize> {
        self.sources[span.start].start..self.sources[span.end - 1].end
    }

    /// Hides spans from later searches without moving anything.
    pub fn blank(&mut self, spans: impl IntoIterator<Item = Range<usize>>) {
        for span in spans {
            self.text.replace_range(span.clone(), &BLANK.repeat(span.len()));
        }
    }

    /// The length of the markup that starts `rest`, and what a reader sees in its place.
    fn markup(&self, first: char, rest: &str) -> Option<(usize, Option<char>)> {
        match first {
            '*' => {
                let stars = rest.len() - rest.trim_start_matches('*').len();
                let masks = stars > 3 && !self.ends_in_digit();
                Some((stars, masks.then_some('•')))
            }
            '_' | '`' | '\r' => Some((1, None)),
            '\\' if rest[1..].starts_with(|c: char| c.is_ascii_punctuation()) => Some((1, None)),
            '~' if rest.starts_with("~~") => Some((2, None)),
            '<' => tag(rest),
            '&' => entity(rest),
            _ => None,
        }
    }

    fn fold(&mut self, seen: char, source: &str, from: Range<usize>) {
        let (earlier, later) = (&source[..from.start], &source[from.end..]);
        let inside_number = self.ends_in_digit() && later.starts_with(char::is_numeric);
        let mut push = |text: &str| text.chars().for_each(|c| self.push(c, &from));
        match seen {
            '\n' | '\t' | '!'..='~' | 'º' | '№' | '₨' | '\u{ac00}'..='\u{d7a3}' => {
                self.push(seen, &from)
            }
            '\u{2028}' | '\u{2029}' => push("\n"),
            '’' | '‘' | 'ʼ' | '´' => push("'"),
            '‐'..='–' | '−' => push("-"),
            '—' => push(" - "),
            '٫' => push("."),
            '·' if inside_number => push("."),
            '٬' => push(","),
            '٪' => push("%"),
            '¼'..='¾' | '⅐'..='⅞' => {
                push(" ");
                decompose_compatible(seen, |c| self.push(c, &from));
            }
            _ if seen.is_whitespace() => push(" "),
            _ => match category(seen) {
                Category::DecimalNumber => self.push(ascii_digit(seen), &from),
                // A lone raised or circled digit is a footnote or a bullet.
                Category::OtherNumber
                    if !earlier.ends_with(is_raised) && !later.starts_with(is_raised) =>
                {
                    push("†");
                }
                Category::OtherNumber if !earlier.ends_with(is_raised) => {
                    push("\t");
                    decompose_compatible(seen, |c| self.push(c, &from));
                }
                _ => decompose_compatible(seen, |c| {
                    if !is_invisible(c) {
                        self.push(c, &from);
                    }
                }),
            },
        }
    }

    fn push(&mut self, c: char, from: &Range<usize>) {
        if c == ' ' && self.text.ends_with([' ', '\t']) {
            return;
        }
        // Two spaces after a digit end a column, and do not group thousands.
        if c.is_ascii_digit() && self.ends_in_wide_gap(from.start) {
            self.text.pop();
            self.text.push('\t');
        }
        self.text.push(c);
        self.sources.resize(self.text.len(), from.clone());
    }

    fn ends_in_wide_gap(&self, next: usize) -> bool {
        matches!(self.text.as_bytes(), [.., b'0'..=b'9', b' '])
            && self.sources.last().is_some_and(|space| space.len() == 1 && space.end < next)
    }

    fn ends_in_digit(&self) -> bool {
        self.text.ends_with(|c: char| c.is_ascii_digit())
    }
}

fn tag(rest: &str) -> Option<(usize, Option<char>)> {
    let tag = pattern!(format!(
        r#"(?i)^(?:<!-- *-->|</?(?:{}|({}))(?:\s+{}=(?:"[^"<>]*"|'[^'<>]*'|[^\s<>"']+))*\s*/?>)"#,
        any_of(INLINE_TAGS),
        any_of(BLOCK_TAGS),
        any_of(ATTRIBUTES),
    ))
    .captures(rest)?;
    Some((tag[0].len(), tag.get(1).map(|_| '\n')))
}

fn entity(rest: &str) -> Option<(usize, Option<char>)> {
    let entity = pattern!("^&#?[a-zA-Z0-9]{1,8};").find(rest)?.as_str();
    let seen = match entity[1..entity.len() - 1].to_ascii_lowercase().as_str() {
        "nbsp" | "thinsp" | "ensp" | "emsp" => ' ',
        "shy" | "zwj" | "zwnj" => '\u{200b}',
        "amp" => '&',
        "apos" | "rsquo" => '\'',
        "cent" => '¢',
        "comma" => ',',
        "copy" => '©',
        "dollar" => '$',
        "euro" => '€',
        "frac12" => '½',
        "ndash" | "minus" => '-',
        "percnt" => '%',
        "period" => '.',
        "pound" => '£',
        "yen" => '¥',
        name => {
            let code = name.strip_prefix('#')?;
            let (code, radix) = code.strip_prefix('x').map_or((code, 10), |hex| (hex, 16));
            char::from_u32(u32::from_str_radix(code, radix).ok()?)?
        }
    };
    Some((entity.len(), Some(seen)))
}

/// Unicode lays out every script's digits in order from zero, in runs of whole tens.
fn ascii_digit(digit: char) -> char {
    let lower = ('\0'..digit).rev().take_while(|&c| category(c) == Category::DecimalNumber);
    char::from(b"0123456789"[lower.count() % 10])
}

fn is_raised(c: char) -> bool {
    category(c) == Category::OtherNumber
}

fn is_invisible(c: char) -> bool {
    matches!(
        category(c),
        Category::Format | Category::Control | Category::NonspacingMark | Category::EnclosingMark
    )
}
