//! One tenant's cryptography: sealing content, keyed hashes and signing keys.

use ambit_core::{Digest, Key, event::Sealed};
use ambit_ledger::{SigningKey, VerifierKey};
use parking_lot::RwLock;
use ring::{
    aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey},
    hmac,
    signature::{Ed25519KeyPair, KeyPair},
};

use crate::{Keyring, Result, fault};

/// A sealed item is: key generation, nonce, then the salt and content encrypted, then the tag.
const GENERATION_BYTES: usize = 2;
const NONCE_BYTES: usize = 16;
const SALT_BYTES: usize = 16;
const HEADER_BYTES: usize = GENERATION_BYTES + NONCE_BYTES;

pub struct Vault {
    tenant: String,
    /// The generation that seals and signs: the newest when the node started.
    generation: u16,
    /// One for each generation known, oldest first.
    sealing: RwLock<Vec<hmac::Key>>,
    /// Never rotated, since a `once` value must hash the same for good.
    hashing: hmac::Key,
    signing: SigningKey,
    verifiers: RwLock<Vec<VerifierKey>>,
    packet_signing: Ed25519KeyPair,
    packet_keys: RwLock<Vec<Vec<u8>>>,
}

impl Vault {
    pub fn new(keyring: &Keyring, tenant: &str) -> Result<Self> {
        let vault = Self {
            tenant: tenant.into(),
            generation: u16::try_from(keyring.generations() - 1).map_err(fault)?,
            sealing: RwLock::default(),
            hashing: hmac_key(&keyring.derive_lasting("hashes", tenant)),
            signing: signing_keys(keyring, tenant)?
                .pop()
                .ok_or_else(|| fault("there are no keys"))?,
            verifiers: RwLock::default(),
            packet_signing: packet_keys(keyring, tenant)?
                .pop()
                .ok_or_else(|| fault("there are no keys"))?,
            packet_keys: RwLock::default(),
        };
        vault.learn(keyring).map(|()| vault)
    }

    /// Takes on a rotated keyring, to read what nodes that have restarted with it write.
    pub fn learn(&self, keyring: &Keyring) -> Result<()> {
        *self.verifiers.write() =
            signing_keys(keyring, &self.tenant)?.iter().map(SigningKey::verifier).collect();
        *self.packet_keys.write() = packet_keys(keyring, &self.tenant)?
            .iter()
            .map(|pair| pair.public_key().as_ref().to_vec())
            .collect();
        *self.sealing.write() =
            keyring.derive_each("vault", &self.tenant).iter().map(hmac_key).collect();
        Ok(())
    }

    pub fn sign_packet(&self, message: &[u8]) -> Vec<u8> {
        self.packet_signing.sign(message).as_ref().to_vec()
    }

    /// The Ed25519 public key that packets are signed with now.
    pub fn packet_key(&self) -> &[u8] {
        self.packet_signing.public_key().as_ref()
    }

    /// Oldest first.
    pub fn packet_keys(&self) -> Vec<Vec<u8>> {
        self.packet_keys.read().clone()
    }

    pub fn signing_key(&self) -> &SigningKey {
        &self.signing
    }

    /// Oldest first.
    pub fn verifier_keys(&self) -> Vec<VerifierKey> {
        self.verifiers.read().clone()
    }

    /// A hash that only this tenant's keys can make. The parts cannot run into each other.
    pub fn digest(&self, purpose: &str, parts: &[&[u8]]) -> Digest {
        let mut context = hmac::Context::with_key(&self.hashing);
        for part in [purpose.as_bytes()].iter().chain(parts) {
            context.update(&(part.len() as u64).to_be_bytes());
            context.update(part);
        }
        Digest::from_prefix(context.sign().as_ref())
    }

    pub fn key(&self, purpose: &str, parts: &[&[u8]]) -> Key {
        self.digest(purpose, parts).into()
    }

    /// Encrypts the parts as one item. Its digest is salted, and the salt lives and dies with it.
    pub fn seal(&self, parts: &[&[u8]]) -> Result<Sealed> {
        let length: usize = parts.iter().map(|part| part.len()).sum();
        let mut item =
            Vec::with_capacity(HEADER_BYTES + SALT_BYTES + length + AES_256_GCM.tag_len());
        item.extend(self.generation.to_be_bytes());
        item.extend(rand::random::<[u8; NONCE_BYTES + SALT_BYTES]>());
        parts.iter().for_each(|part| item.extend_from_slice(part));
        let (header, plain) = item.split_at_mut(HEADER_BYTES);
        let digest = Digest::of(&[plain]);
        let tag =
            self.item_key(header)?.seal_in_place_separate_tag(only_nonce(), Aad::empty(), plain);
        item.extend_from_slice(
            tag.map_err(|_| fault("the content is too large to seal"))?.as_ref(),
        );
        Ok(Sealed { digest, bytes: item.into() })
    }

    /// Decrypts an item, and refuses it unless it is the one that the ledger's digest names.
    pub fn open(&self, item: Vec<u8>, expected: Option<Digest>) -> Result<Vec<u8>> {
        self.open_with_salt(item, expected).map(|(_, content)| content)
    }

    /// With the salt, anyone can check the content against the ledger's digest.
    pub fn open_with_salt(
        &self,
        mut item: Vec<u8>,
        expected: Option<Digest>,
    ) -> Result<([u8; SALT_BYTES], Vec<u8>)> {
        let damaged = || fault("a vault item is damaged, or is not the one that the ledger names");
        let (header, sealed) = item.split_at_mut_checked(HEADER_BYTES).ok_or_else(damaged)?;
        let plain = self.item_key(header)?.open_in_place(only_nonce(), Aad::empty(), sealed);
        let plain = plain.map_err(|_| damaged())?;
        if expected.is_some_and(|expected| expected != Digest::of(&[plain])) {
            return Err(damaged());
        }
        plain
            .split_first_chunk()
            .map(|(salt, content)| (*salt, content.to_vec()))
            .ok_or_else(damaged)
    }

    /// Each item has a key of its own: one AES-GCM key is good for only four billion random nonces.
    fn item_key(&self, header: &[u8]) -> Result<LessSafeKey> {
        let generation = header.first_chunk().map(|bytes| usize::from(u16::from_be_bytes(*bytes)));
        let known = self.sealing.read();
        let sealing = generation.and_then(|generation| known.get(generation));
        let sealing = sealing
            .ok_or_else(|| fault("this node lacks a newer key; give it the rotated keys"))?;
        let key = UnboundKey::new(&AES_256_GCM, hmac::sign(sealing, header).as_ref());
        key.map(LessSafeKey::new).map_err(|_| fault("a vault key could not be made"))
    }
}

fn hmac_key(bytes: &[u8; 32]) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, bytes)
}

fn signing_keys(keyring: &Keyring, tenant: &str) -> Result<Vec<SigningKey>> {
    let signing_key = |seed| SigningKey::from_seed(&format!("ambit/{tenant}"), seed).map_err(fault);
    keyring.derive_each("checkpoints", tenant).iter().map(signing_key).collect()
}

fn packet_keys(keyring: &Keyring, tenant: &str) -> Result<Vec<Ed25519KeyPair>> {
    keyring
        .derive_each("packets", tenant)
        .iter()
        .map(|seed| Ed25519KeyPair::from_seed_unchecked(seed).map_err(fault))
        .collect()
}

fn only_nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; 12])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_opens_only_for_its_tenant_and_its_digest_also_after_rotation() {
        let mut keyring = Keyring::generate();
        let before = Vault::new(&keyring, "acme").unwrap();
        let [sealed, twin] = [(); 2].map(|()| before.seal(&[b"card ", b"4111"]).unwrap());
        assert_ne!(sealed.digest, twin.digest, "equal content must not show in the ledger");

        keyring.rotate();
        let keyring: Keyring = keyring.to_text().replace('\n', "\r\n").parse().unwrap();
        let after = Vault::new(&keyring, "acme").unwrap();
        assert_eq!(after.open(sealed.bytes.to_vec(), Some(sealed.digest)).unwrap(), b"card 4111");
        assert_eq!(after.key("once", &[b"7"]), before.key("once", &[b"7"]));
        assert!(after.open(twin.bytes.to_vec(), Some(sealed.digest)).is_err());
        assert!(Vault::new(&keyring, "other").unwrap().open(sealed.bytes.to_vec(), None).is_err());
        assert!(before.open(after.seal(&[b"new"]).unwrap().bytes.to_vec(), None).is_err());
    }
}
