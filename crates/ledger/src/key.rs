//! Named Ed25519 keys, as C2SP signed notes define them.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};

use crate::tree::sha256;
use crate::{BYTE_ORDER_MARK, Checkpoint, Tree};

const ED25519_TYPE: u8 = 1;

type KeyId = [u8; 4];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    #[error("a key's name cannot be empty or contain spaces, control characters or `+`")]
    Name,
    #[error("a verifier key has the form NAME+ID+KEY, with ID in hex and KEY in base64")]
    Form,
    #[error("the key is not an Ed25519 key")]
    NotEd25519,
    #[error("the key's id does not match its name and value; copy the whole key again")]
    Id,
}

pub struct SigningKey {
    pair: Ed25519KeyPair,
    verifier: VerifierKey,
}

impl SigningKey {
    pub fn from_seed(name: &str, seed: &[u8; 32]) -> Result<Self, KeyError> {
        let pair = Ed25519KeyPair::from_seed_unchecked(seed).map_err(|_| KeyError::NotEd25519)?;
        let verifier = VerifierKey::new(name, pair.public_key().as_ref())?;
        Ok(SigningKey { pair, verifier })
    }

    pub fn verifier(&self) -> VerifierKey {
        self.verifier.clone()
    }

    /// An origin must be one line of text, so control characters in it are escaped and a blank one
    /// becomes the key's name.
    pub fn sign(&self, origin: &str, tree: &Tree) -> Checkpoint {
        let origin = if origin.trim().is_empty() { &self.verifier.name } else { origin };
        Checkpoint::signed(origin, tree, |text| self.sign_text(text))
    }

    pub(crate) fn sign_text(&self, text: &str) -> Signature {
        let bytes = self.pair.sign(text.as_bytes()).as_ref().to_vec();
        Signature { name: self.verifier.name.clone(), key_id: self.verifier.id, bytes }
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SigningKey").field("name", &self.verifier.name).finish_non_exhaustive()
    }
}

/// The public half of a key, written `NAME+ID+KEY`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifierKey {
    name: String,
    id: KeyId,
    public: [u8; 32],
}

impl VerifierKey {
    fn new(name: &str, public: &[u8]) -> Result<Self, KeyError> {
        if !is_key_name(name) {
            return Err(KeyError::Name);
        }
        let [a, b, c, d, ..] = sha256(&[name.as_bytes(), &[b'\n', ED25519_TYPE], public]);
        let public = public.try_into().map_err(|_| KeyError::NotEd25519)?;
        Ok(VerifierKey { name: name.to_owned(), id: [a, b, c, d], public })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn is_named_by(&self, signature: &Signature) -> bool {
        self.name == signature.name && self.id == signature.key_id
    }

    pub(crate) fn accepts(&self, text: &str, signature: &Signature) -> bool {
        let key = UnparsedPublicKey::new(&ED25519, self.public);
        key.verify(text.as_bytes(), &signature.bytes).is_ok()
    }
}

impl fmt::Display for VerifierKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = STANDARD.encode([&[ED25519_TYPE][..], &self.public].concat());
        write!(f, "{}+{}+{key}", self.name, hex::encode(self.id))
    }
}

impl FromStr for VerifierKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let text = text.trim_start_matches(BYTE_ORDER_MARK).trim();
        let (name, rest) = text.split_once('+').ok_or(KeyError::Form)?;
        let (id, key) = rest.split_once('+').ok_or(KeyError::Form)?;
        let id = hex::decode(id).map_err(|_| KeyError::Form)?;
        let key = STANDARD.decode(key).map_err(|_| KeyError::Form)?;
        let public = key.strip_prefix(&[ED25519_TYPE]).ok_or(KeyError::NotEd25519)?;
        let key = VerifierKey::new(name, public)?;
        if id == key.id { Ok(key) } else { Err(KeyError::Id) }
    }
}

/// One signature line of a note. Another signer's may use any algorithm.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Signature {
    name: String,
    key_id: KeyId,
    bytes: Vec<u8>,
}

impl Signature {
    pub fn parse(line: &str) -> Option<Signature> {
        let (name, encoded) = line.strip_prefix("— ")?.split_once(' ')?;
        let decoded = STANDARD.decode(encoded).ok()?;
        let (key_id, bytes) = decoded.split_first_chunk()?;
        is_key_name(name).then(|| Signature {
            name: name.to_owned(),
            key_id: *key_id,
            bytes: bytes.to_vec(),
        })
    }

    /// The start of the signer's verifier key.
    pub fn signer(&self) -> String {
        format!("{}+{}", self.name, hex::encode(self.key_id))
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "— {} {}", self.name, STANDARD.encode([&self.key_id[..], &self.bytes].concat()))
    }
}

fn is_key_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c.is_control() || c == '+')
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The example in the documentation of golang.org/x/mod/sumdb/note.
    #[test]
    fn reproduces_the_published_signed_note() {
        let secret = STANDARD.decode("AYEKFALVFGyNhPJEMzD1QIDr+Y7hfZx09iUvxdXHKDFz").unwrap();
        let public = "PeterNeumann+c74f20a3+ARpc2QcUPDhMQegwxbzhKqiBfsVkmqq/LDE4izWy10TW";
        let text = "If you think cryptography is the answer to your problem,\n\
                    then you don't know what your problem is.\n";
        let line = "— PeterNeumann x08go/ZJkuBS9UG/SffcvIAQxVBtiFupLLr8pAcElZInNIuGUgYN1FFYC2pZSNX\
                    gKvqfqdngotpRZb6KE6RyyBwJnAM=";

        let key = SigningKey::from_seed("PeterNeumann", secret[1..].try_into().unwrap()).unwrap();
        assert_eq!(key.verifier().to_string(), public);
        assert_eq!(key.sign_text(text).to_string(), line);
        let verifier: VerifierKey = public.parse().unwrap();
        assert!(verifier.accepts(text, &Signature::parse(line).unwrap()));
    }
}
