//! Ambit's words, policy, judge and admit. No I/O, clock or async.
