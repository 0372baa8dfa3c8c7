//! Names with `*`, which stands for any run of characters.

pub fn is_pattern(name: &str) -> bool {
    name.contains('*')
}

pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(first).and_then(|name| name.strip_suffix(last));
    between.is_some_and(|between| {
        let after = |left, part| str::split_once(left, part).map(|(_, after)| after);
        middle.split('*').try_fold(between, after).is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_is_any_run_and_nothing_else_is_special() {
        for (pattern, name, want) in [
            ("crm_get", "crm_get", true),
            ("crm_get", "crm_get_order", false),
            ("crm_*", "crm_", true),
            ("*_order", "crm_get_order", true),
            ("a*b*c", "a-c-b-c", true),
            ("a*b*c", "a-c", false),
            ("ab*ba", "aba", false),
            ("a.?", "abc", false),
        ] {
            assert_eq!(matches(pattern, name), want, "{pattern} on {name}");
        }
    }
}
