//! A call's place in its caller's trace, as W3C Trace Context writes it.

/// One span of Ambit's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trace {
    pub(super) trace: u128,
    pub(super) span: u64,
    pub(super) parent: Option<u64>,
    pub(super) is_sampled: bool,
}

impl Trace {
    /// Without a parent that can be read, it starts a trace, of which this share is sampled.
    pub(super) fn under(traceparent: Option<&str>, share: f64) -> Self {
        let span = rand::random::<u64>().max(1);
        match traceparent.and_then(read) {
            Some((trace, parent, is_sampled)) => {
                Self { trace, span, parent: Some(parent), is_sampled }
            }
            None => {
                let is_sampled = rand::random::<f64>() < share;
                Self { trace: rand::random::<u128>().max(1), span, parent: None, is_sampled }
            }
        }
    }

    pub(super) fn id(&self) -> String {
        format!("{:032x}", self.trace)
    }

    /// For the upstream, whose work is a child of this span.
    pub fn traceparent(&self) -> String {
        format!("00-{:032x}-{:016x}-{:02x}", self.trace, self.span, u8::from(self.is_sampled))
    }
}

fn read(traceparent: &str) -> Option<(u128, u64, bool)> {
    let mut fields = traceparent.trim().split('-');
    let mut next = |digits: usize| {
        let is_hex = |field: &&str| field.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
        u128::from_str_radix(fields.next().filter(|it| it.len() == digits).filter(is_hex)?, 16).ok()
    };
    let (version, trace, parent, flags) = (next(2)?, next(32)?, next(16)?, next(2)?);
    // Later versions may add fields.
    let is_valid =
        version != 0xff && trace != 0 && parent != 0 && (version > 0 || fields.next().is_none());
    is_valid.then_some((trace, parent.try_into().ok()?, flags & 1 == 1))
}
