//! Passkeys: what is enrolled, what is signed, and the one check of it that the server and an
//! auditor both run (WebAuthn Level 3, sections 7.1 and 7.2, without attestation).
//!
//! WebAuthn libraries choose the challenge themselves. Here it is derived from what is approved.

mod audit;

use std::{fmt, str::FromStr};

pub use audit::{Approval, Audited, Auditor, audit};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use rustls_pki_types::{SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer};
use serde::{Deserialize, Serialize};

use crate::{Digest, Name, PasskeyId, Time, Via, words::written_as_text};

pub const MOST_PASSKEYS: usize = 10;
const LONGEST_BYTES: usize = 2048;
const USER_PRESENT_AND_VERIFIED: u8 = 0b101;
/// The hash of the relying party's id, the flags and the counter.
const AUTHENTICATOR_HEADER: usize = 37;
const AAGUID_BYTES: usize = 16;

/// Written as base64url.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bytes(pub Vec<u8>);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE64.encode(&self.0))
    }
}

impl FromStr for Bytes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = BASE64.decode(text).ok().filter(|bytes| bytes.len() <= LONGEST_BYTES);
        bytes.map(Self).ok_or("expected base64url of at most 2048 bytes")
    }
}

written_as_text!(Bytes);

/// What a passkey is asked to sign for.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "purpose", rename_all = "snake_case")]
pub enum Purpose {
    SignIn,
    Enrol,
    /// `about` is the id of a call, change or plan.
    Approve {
        about: String,
        digest: Digest,
    },
}

impl Purpose {
    pub fn challenge(&self, nonce: &str) -> Digest {
        let text = match self {
            Self::SignIn => format!("ambit sign-in\n{nonce}"),
            Self::Enrol => format!("ambit enrol\n{nonce}"),
            Self::Approve { about, digest } => format!("ambit approve\n{about}\n{digest}\n{nonce}"),
        };
        Digest::of(&[text.as_bytes()])
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PublicKey {
    /// A DER SubjectPublicKeyInfo.
    pub public_key: Bytes,
    /// As COSE numbers it.
    pub algorithm: i32,
    /// The public URL that it was enrolled at. It signs for no other.
    pub origin: String,
}

/// One of a person's passkeys.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Passkey {
    pub credential: Bytes,
    pub key: PublicKey,
    pub label: String,
    pub counter: u32,
    pub enrolled_at: Time,
    pub last_used_at: Option<Time>,
}

/// What an authenticator signed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Assertion {
    pub nonce: String,
    pub client_data: Bytes,
    pub authenticator_data: Bytes,
    pub signature: Bytes,
}

/// A person's signed yes, as the ledger keeps it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signed {
    pub passkey: PasskeyId,
    pub person: Name,
    pub via: Via,
    pub about: String,
    pub digest: Digest,
    #[serde(flatten)]
    pub assertion: Assertion,
}

impl Signed {
    pub fn purpose(&self) -> Purpose {
        Purpose::Approve { about: self.about.clone(), digest: self.digest }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PasskeyError {
    #[error("the passkey's answer cannot be read")]
    Malformed,
    #[error("the passkey was used on another site than this server's public URL")]
    OtherSite,
    #[error("the passkey signed for something else")]
    OtherChallenge,
    #[error("the passkey did not verify its user, with a PIN, a fingerprint or a face")]
    Unverified,
    #[error("a passkey uses ES256, Ed25519 or RS256")]
    Algorithm,
    #[error("the passkey's signature is not valid")]
    BadSignature,
    #[error("that passkey is not enrolled for you here")]
    Unknown,
    #[error("the passkey's answer is too old or has been used; try again")]
    Stale,
    #[error("the passkey's counter went backwards, as a copy's would")]
    Cloned,
    #[error("that passkey is enrolled already")]
    Enrolled,
    #[error("a person has at most {MOST_PASSKEYS} passkeys; remove one first")]
    TooMany,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClientData {
    #[serde(rename = "type")]
    kind: String,
    challenge: Bytes,
    origin: String,
    #[serde(default)]
    cross_origin: bool,
}

/// The relying party's id: an origin's host name.
pub fn relying_party(origin: &str) -> &str {
    let authority = origin.split_once("://").map_or(origin, |(_, rest)| rest);
    authority.split(':').next().unwrap_or_default()
}

impl PublicKey {
    /// The start of the key's hash, so that a person can tell an auditor which keys are theirs.
    pub fn id(&self) -> PasskeyId {
        let hash = Digest::of(&[&self.public_key.0]);
        PasskeyId(u64::from_be_bytes(std::array::from_fn(|at| hash.0[at])))
    }

    /// Gives the authenticator's counter.
    pub fn verify(&self, purpose: &Purpose, assertion: &Assertion) -> Result<u32, PasskeyError> {
        let Assertion { nonce, client_data, authenticator_data, signature } = assertion;
        let challenge = purpose.challenge(nonce);
        let counter = self.check("webauthn.get", challenge, client_data, authenticator_data)?;
        let message = [&authenticator_data.0[..], &Digest::of(&[&client_data.0]).0].concat();
        let (der, scheme) = (SubjectPublicKeyInfoDer::from(&self.public_key.0[..]), self.scheme()?);
        webpki::RawPublicKeyEntity::try_from(&der)
            .and_then(|key| key.verify_signature(scheme, &message, &signature.0))
            .map_err(|_| PasskeyError::BadSignature)?;
        Ok(counter)
    }

    /// Checks the answer that made this key. Gives the authenticator's counter.
    pub fn check_creation(
        &self,
        nonce: &str,
        credential: &Bytes,
        client_data: &Bytes,
        authenticator_data: &Bytes,
    ) -> Result<u32, PasskeyError> {
        let challenge = Purpose::Enrol.challenge(nonce);
        let counter = self.check("webauthn.create", challenge, client_data, authenticator_data)?;
        self.scheme()?;
        let der = SubjectPublicKeyInfoDer::from(&self.public_key.0[..]);
        webpki::RawPublicKeyEntity::try_from(&der).map_err(|_| PasskeyError::Malformed)?;
        let made = authenticator_data.0.get(AUTHENTICATOR_HEADER + AAGUID_BYTES..);
        let made = made.and_then(<[u8]>::split_first_chunk);
        let made = made.and_then(|(length, id)| id.get(..usize::from(u16::from_be_bytes(*length))));
        let is_it = made.is_some_and(|id| !id.is_empty() && id == credential.0);
        if is_it { Ok(counter) } else { Err(PasskeyError::Malformed) }
    }

    fn check(
        &self,
        kind: &str,
        challenge: Digest,
        client_data: &Bytes,
        authenticator_data: &Bytes,
    ) -> Result<u32, PasskeyError> {
        let client: ClientData =
            serde_json::from_slice(&client_data.0).map_err(|_| PasskeyError::Malformed)?;
        let header = authenticator_data.0.first_chunk::<AUTHENTICATOR_HEADER>();
        let &[ref party @ .., flags, c0, c1, c2, c3] = header.ok_or(PasskeyError::Malformed)?;
        if client.kind != kind || client.challenge.0 != challenge.0 {
            return Err(PasskeyError::OtherChallenge);
        }
        let own_party = Digest::of(&[relying_party(&self.origin).as_bytes()]);
        if client.origin != self.origin || client.cross_origin || *party != own_party.0 {
            return Err(PasskeyError::OtherSite);
        }
        if flags & USER_PRESENT_AND_VERIFIED != USER_PRESENT_AND_VERIFIED {
            return Err(PasskeyError::Unverified);
        }
        Ok(u32::from_be_bytes([c0, c1, c2, c3]))
    }

    fn scheme(&self) -> Result<&'static dyn SignatureVerificationAlgorithm, PasskeyError> {
        match self.algorithm {
            -7 => Ok(webpki::ring::ECDSA_P256_SHA256),
            -8 => Ok(webpki::ring::ED25519),
            -257 => Ok(webpki::ring::RSA_PKCS1_2048_8192_SHA256),
            _ => Err(PasskeyError::Algorithm),
        }
    }
}
