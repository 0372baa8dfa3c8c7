//! Changes the white space of valid JSON and nothing else.

/// Splits valid JSON into strings, punctuation and bare words, leaving out white space.
pub(super) fn tokens(json: &str) -> impl Iterator<Item = &str> {
    let mut rest = json;
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let length = match rest.as_bytes().first()? {
            b'"' => string_length(rest),
            b'{' | b'}' | b'[' | b']' | b',' | b':' => 1,
            _ => rest.find([',', '}', ']', ' ', '\n', '\r', '\t']).unwrap_or(rest.len()),
        };
        let (token, after) = rest.split_at_checked(length)?;
        rest = after;
        Some(token)
    })
}

fn string_length(text: &str) -> usize {
    let closes = |quote: &usize| {
        let backslashes = text.as_bytes()[..*quote].iter().rev().take_while(|b| **b == b'\\');
        backslashes.count() % 2 == 0
    };
    text.match_indices('"').skip(1).map(|(at, _)| at).find(closes).map_or(text.len(), |at| at + 1)
}

pub fn compact(json: &str) -> String {
    tokens(json).collect()
}

pub fn indented(json: &str) -> String {
    let mut text = String::with_capacity(json.len() * 2);
    let (mut depth, mut previous) = (0usize, "");
    for token in tokens(json) {
        let (opened, closes) = (matches!(previous, "{" | "["), matches!(token, "}" | "]"));
        depth = (depth + usize::from(opened)).saturating_sub(usize::from(closes));
        if opened != closes || previous == "," {
            text.push('\n');
            text.extend(std::iter::repeat_n("  ", depth));
        } else if previous == ":" {
            text.push(' ');
        }
        text.push_str(token);
        previous = token;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_keeps_every_digit_and_escape() {
        let json = r#"{"a":[1.10,{}],"b \\":"x\", {y}","c":1234567890123456789012345}"#;
        let want = "{\n  \"a\": [\n    1.10,\n    {}\n  ],\n  \"b \\\\\": \"x\\\", {y}\",\n  \
                    \"c\": 1234567890123456789012345\n}";
        assert_eq!(indented(json), want);
        assert_eq!(compact(want), json);
    }
}
