//! The stdio server that this crate's tests start.

fn main() {
    ambit_testkit::stdio_main();
}
