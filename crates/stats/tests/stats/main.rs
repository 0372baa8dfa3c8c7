mod edges;
mod reference;
mod surge;

fn rate(hits: u64, of: u64) -> ambit_stats::Rate {
    ambit_stats::Rate { hits, of }
}
