//! A software authenticator. It answers as `passkeys.js` does, and shares no code with the server.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use ring::{
    digest::{SHA256, digest},
    rand::{SecureRandom, SystemRandom},
    signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair},
};
use serde_json::{Value, json};

use crate::office::text;

/// What comes before the point in a P-256 SubjectPublicKeyInfo.
const P256_PREFIX: &str = "MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgA";
pub const PRESENT: u8 = 0b001;
const VERIFIED: u8 = 0b100;
const ATTESTED: u8 = 0b100_0000;

pub struct Authenticator {
    key: EcdsaKeyPair,
    credential: [u8; 16],
    user_handle: Value,
    pub counter: u32,
    pub flags: u8,
}

impl Authenticator {
    pub fn new() -> Self {
        let (scheme, random) = (&ECDSA_P256_SHA256_ASN1_SIGNING, SystemRandom::new());
        let secret = EcdsaKeyPair::generate_pkcs8(scheme, &random).unwrap();
        let key = EcdsaKeyPair::from_pkcs8(scheme, secret.as_ref(), &random).unwrap();
        let mut credential = [0; 16];
        random.fill(&mut credential).unwrap();
        Self { key, credential, user_handle: Value::Null, counter: 0, flags: PRESENT | VERIFIED }
    }

    pub fn create(&mut self, asked: &Value) -> Value {
        self.user_handle = asked["userHandle"].clone();
        let (client, mut data) = self.begin("webauthn.create", asked, ATTESTED);
        data.extend([&[0; 16][..], &[0, 16], &self.credential].concat());
        let prefix = BASE64.decode(P256_PREFIX).unwrap();
        json!({
            "label": "Phone",
            "nonce": asked["nonce"],
            "credential": BASE64.encode(self.credential),
            "clientData": BASE64.encode(client),
            "authenticatorData": BASE64.encode(data),
            "publicKey": BASE64.encode([&prefix, self.key.public_key().as_ref()].concat()),
            "algorithm": -7,
        })
    }

    pub fn get(&mut self, asked: &Value) -> Value {
        let (client, data) = self.begin("webauthn.get", asked, 0);
        let message = [&data, digest(&SHA256, client.as_bytes()).as_ref()].concat();
        json!({
            "nonce": asked["nonce"],
            "credential": BASE64.encode(self.credential),
            "userHandle": self.user_handle,
            "clientData": BASE64.encode(client),
            "authenticatorData": BASE64.encode(data),
            "signature": BASE64.encode(self.key.sign(&SystemRandom::new(), &message).unwrap()),
        })
    }

    fn begin(&mut self, kind: &str, asked: &Value, more_flags: u8) -> (String, Vec<u8>) {
        self.counter += 1;
        let client =
            json!({"type": kind, "challenge": asked["challenge"], "origin": asked["origin"]});
        let party = digest(&SHA256, text(&asked["rpId"]).as_bytes());
        let data = [party.as_ref(), &[self.flags | more_flags], &self.counter.to_be_bytes()];
        (client.to_string(), data.concat())
    }
}
