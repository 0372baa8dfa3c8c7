//! The headers of Standard Webhooks.

use base64::{Engine, prelude::BASE64_STANDARD};
use ring::hmac;

use crate::SetupError;

const KEY_BYTES: std::ops::RangeInclusive<usize> = 24..=64;

/// It signs with every key that it has, so that a receiver can change its own without a gap.
pub(super) struct Signer(Vec<hmac::Key>);

impl Signer {
    pub fn new(secrets: &str) -> Result<Self, SetupError> {
        let key = |secret: &str| {
            let bytes = BASE64_STANDARD.decode(secret.strip_prefix("whsec_")?).ok()?;
            KEY_BYTES.contains(&bytes.len()).then(|| hmac::Key::new(hmac::HMAC_SHA256, &bytes))
        };
        let keys: Option<Vec<_>> = secrets.split_whitespace().map(key).collect();
        let why = "its secret must be `whsec_` and then 24 to 64 bytes in base64";
        keys.filter(|keys| !keys.is_empty()).map(Self).ok_or(SetupError::Unusable(why))
    }

    pub fn headers(&self, id: &str, body: &str) -> Vec<(&'static str, String)> {
        let timestamp = jiff::Timestamp::now().as_second();
        vec![
            ("webhook-id", id.into()),
            ("webhook-timestamp", timestamp.to_string()),
            ("webhook-signature", self.signatures(id, timestamp, body)),
        ]
    }

    fn signatures(&self, id: &str, timestamp: i64, body: &str) -> String {
        let signed = format!("{id}.{timestamp}.{body}");
        let tags = self.0.iter().map(|key| hmac::sign(key, signed.as_bytes()));
        let tags: Vec<_> = tags.map(|tag| format!("v1,{}", BASE64_STANDARD.encode(tag))).collect();
        tags.join(" ")
    }
}
