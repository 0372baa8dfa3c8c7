//! Writing messages straight to bytes.

use serde::Serialize;
use serde_json::value::RawValue;

/// The members of an object that is being written.
pub struct Members<'a> {
    out: &'a mut Vec<u8>,
    empty: bool,
}

impl Members<'_> {
    /// Starts a member. The caller writes exactly one JSON value to the buffer.
    pub fn key(&mut self, key: &str) -> &mut Vec<u8> {
        if !std::mem::take(&mut self.empty) {
            self.out.push(b',');
        }
        value(self.out, key);
        self.out.push(b':');
        self.out
    }

    pub fn raw(&mut self, key: &str, raw: &RawValue) -> &mut Self {
        self.key(key).extend_from_slice(raw.get().as_bytes());
        self
    }

    /// A string, number, boolean or anything else that serde can write.
    pub fn value<T: Serialize + ?Sized>(&mut self, key: &str, member: &T) -> &mut Self {
        value(self.key(key), member);
        self
    }

    pub fn object(&mut self, key: &str, fill: impl FnOnce(&mut Members)) -> &mut Self {
        object(self.key(key), fill);
        self
    }
}

/// A value that JSON cannot express is written as `null`.
pub fn value<T: Serialize + ?Sized>(out: &mut Vec<u8>, value: &T) {
    let start = out.len();
    if serde_json::to_writer(&mut *out, value).is_err() {
        out.truncate(start);
        out.extend_from_slice(b"null");
    }
}

pub fn object(out: &mut Vec<u8>, fill: impl FnOnce(&mut Members)) {
    out.push(b'{');
    fill(&mut Members { out, empty: true });
    out.push(b'}');
}

/// Builds an object as a value of its own. This scans it once more, so keep it for small ones.
pub fn boxed(fill: impl FnOnce(&mut Members)) -> Box<RawValue> {
    let mut out = Vec::new();
    object(&mut out, fill);
    serde_json::from_slice(&out).unwrap_or_default()
}

fn message(out: &mut Vec<u8>, fill: impl FnOnce(&mut Members)) {
    out.extend_from_slice(br#"{"jsonrpc":"2.0""#);
    fill(&mut Members { out, empty: false });
    out.push(b'}');
}

pub fn request<Id: Serialize + ?Sized>(
    out: &mut Vec<u8>,
    id: &Id,
    method: &str,
    params: impl FnOnce(&mut Members),
) {
    message(out, |message| {
        message.value("id", id).value("method", method).object("params", params);
    });
}

pub fn notification(out: &mut Vec<u8>, method: &str, params: impl FnOnce(&mut Members)) {
    message(out, |message| {
        message.value("method", method).object("params", params);
    });
}

/// `outcome` writes the one member `result` or `error`.
pub fn response(out: &mut Vec<u8>, id: &RawValue, outcome: impl FnOnce(&mut Members)) {
    message(out, |message| outcome(message.raw("id", id)));
}

pub fn result(out: &mut Vec<u8>, id: &RawValue, result: impl FnOnce(&mut Members)) {
    message(out, |message| {
        message.raw("id", id).object("result", result);
    });
}

pub fn raw_result(out: &mut Vec<u8>, id: &RawValue, result: &RawValue) {
    message(out, |message| {
        message.raw("id", id).raw("result", result);
    });
}

/// `id` is `None` when the request's could not be read.
pub fn error(
    out: &mut Vec<u8>,
    id: Option<&RawValue>,
    code: i64,
    text: &str,
    data: Option<&RawValue>,
) {
    message(out, |message| {
        message.value("id", &id).object("error", |error| {
            error.value("code", &code).value("message", text);
            if let Some(data) = data {
                error.raw("data", data);
            }
        });
    });
}

pub fn raw_error(out: &mut Vec<u8>, id: &RawValue, error: &RawValue) {
    message(out, |message| {
        message.raw("id", id).raw("error", error);
    });
}

/// Puts JSON on one line. Raw line breaks occur only between tokens, so no value changes.
pub fn flatten(json: &mut [u8]) {
    if memchr::memchr2(b'\n', b'\r', json).is_some() {
        json.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut out = Vec::new();
        write(&mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn messages_take_the_plainest_form() {
        let raw: &RawValue = serde_json::from_str("1.50").unwrap();
        assert_eq!(
            written(|out| request(out, &7, "m", |params| {
                params.value("a\"", "\n").raw("b", raw);
            })),
            r#"{"jsonrpc":"2.0","id":7,"method":"m","params":{"a\"":"\n","b":1.50}}"#
        );
        assert_eq!(
            written(|out| result(out, raw, |_| {})),
            r#"{"jsonrpc":"2.0","id":1.50,"result":{}}"#
        );
        assert_eq!(
            written(|out| error(out, None, -1, "no", Some(raw))),
            r#"{"jsonrpc":"2.0","id":null,"error":{"code":-1,"message":"no","data":1.50}}"#
        );
    }
}
