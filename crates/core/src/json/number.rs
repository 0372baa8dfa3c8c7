//! Tells whether a machine number says exactly what the JSON text said.

/// One spelling for each value: `1.50`, `15e-1` and `0.15E1` all give `15e-1`.
pub(super) fn normal_form(number: &str) -> String {
    let (sign, unsigned) = number.strip_prefix('-').map_or(("", number), |rest| ("-", rest));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all_digits = format!("{whole}{fraction}");
    let significant = all_digits.trim_end_matches('0');
    let digits = significant.trim_start_matches('0');
    if digits.is_empty() {
        return "0".into();
    }
    let Ok(exponent) = exponent.parse::<i64>() else { return number.into() };
    let exponent = i128::from(exponent) + whole.len() as i128 - significant.len() as i128;
    format!("{sign}{digits}e{exponent}")
}

/// True when no other decimal that JSON could hold would be mistaken for this one.
pub(super) fn is_exact(number: &str, parsed: f64) -> bool {
    normal_form(number) == normal_form(&format!("{parsed:e}"))
}
