/// The nearest-rank quantile of ascending values: the least one with a share `q` at or below it.
/// `None` if there are no values or `q` is not from 0 to 1.
pub fn quantile(sorted: &[u64], q: f64) -> Option<u64> {
    if !(0.0..=1.0).contains(&q) {
        return None;
    }
    let count = sorted.len() as f64;
    let rank = (q * count).ceil();
    // 0.07 * 100 comes out just over 7, which would take the eighth value.
    let rank = if (rank - 1.0) / count >= q { rank - 1.0 } else { rank };
    sorted.get((rank as usize).saturating_sub(1)).copied()
}
