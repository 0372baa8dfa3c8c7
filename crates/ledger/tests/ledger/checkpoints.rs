use ambit_ledger::{Checkpoint, KeyError, SignatureError, SigningKey, VerifierKey};

use crate::fixture::{ORIGIN, checkpoint, key, tree_of};

#[test]
fn a_checkpoint_survives_being_saved_carelessly() {
    let note = checkpoint(3).to_string();
    let windows = format!("\u{feff}\n{note}\n\n").replace('\n', "\r\n");
    for text in [&note, note.trim_end(), &windows] {
        assert_eq!(text.parse(), Ok(checkpoint(3)));
    }
}

#[test]
fn malformed_checkpoints_are_refused() {
    let note = checkpoint(3).to_string();
    for (from, to) in [
        ("\n3\n", "\n03\n"),
        ("\n3\n", "\n+3\n"),
        ("=\n\n", "\n\n"),
        ("\n\n", "\n"),
        ("—", "-"),
        ("acme", "\0"),
    ] {
        assert!(note.replace(from, to).parse::<Checkpoint>().is_err(), "{to:?}");
    }
    assert!("".parse::<Checkpoint>().is_err());
}

#[test]
fn unknown_signers_are_ignored_but_prove_nothing() {
    let cosigned: Checkpoint = format!("{}— witness AAAAAAAA\n", checkpoint(3)).parse().unwrap();
    assert_eq!(cosigned.verify(&[key(2).verifier(), key(1).verifier()]), Ok(()));
    assert!(matches!(cosigned.verify(&[key(2).verifier()]), Err(SignatureError::UnknownSigner(_))));
    assert!(cosigned.verify(&[]).is_err());
    let altered: Checkpoint = cosigned.to_string().replace("\n3\n", "\n4\n").parse().unwrap();
    assert!(matches!(altered.verify(&[key(1).verifier()]), Err(SignatureError::Invalid(_))));
}

#[test]
fn no_origin_can_add_lines_to_a_checkpoint() {
    for origin in [ORIGIN, "", " ", "a\n9\nb", "\u{feff}a", " a b\r"] {
        let signed = key(1).sign(origin, &tree_of(3));
        assert_eq!(signed.to_string().parse(), Ok(signed));
    }
}

#[test]
fn verifier_keys_round_trip_and_notice_typos() {
    let text = key(1).verifier().to_string();
    assert_eq!(format!("\u{feff}{text}\r\n").parse(), Ok(key(1).verifier()));
    assert_eq!(text.replace("ambit", "ambix").parse::<VerifierKey>(), Err(KeyError::Id));
    assert_eq!("ambit".parse::<VerifierKey>(), Err(KeyError::Form));
    for name in ["", "a b", "a+b"] {
        assert_eq!(SigningKey::from_seed(name, &[1; 32]).unwrap_err(), KeyError::Name);
    }
}
