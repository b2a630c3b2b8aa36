//! What the API refuses, and what it keeps to itself.

use planecrypt_primitives::{Aead, Algorithm, Error, HmacKey, Kernel, Key, Stream, StreamJob};

#[test]
fn a_counter_may_reach_its_last_block_but_not_wrap() {
    let key = Key::new([1; 32]);
    let refusal = |nonce: &[u8], counter, len| {
        StreamJob::new(Stream::ChaCha20, &key, nonce, counter, &mut vec![0; len]).err()
    };
    assert_eq!(refusal(&[0; 12], u32::MAX.into(), 64), None);
    assert_eq!(
        refusal(&[0; 12], u32::MAX.into(), 65),
        Some(Error::CounterOverflow(32))
    );
    assert_eq!(
        refusal(&[0; 12], 1 << 32, 0),
        Some(Error::CounterOverflow(32))
    );
    assert_eq!(refusal(&[0; 8], u64::MAX, 64), None);
    assert_eq!(
        refusal(&[0; 8], u64::MAX, 65),
        Some(Error::CounterOverflow(64))
    );
}

#[test]
fn wrong_lengths_are_named() {
    let key = Key::new([1; 32]);
    let error = StreamJob::new(Stream::Forro14, &key, &[0; 12], 0, &mut [])
        .err()
        .unwrap();
    assert_eq!(error.to_string(), "the nonce must be 8 bytes, not 12");
    let error = Aead::AsconAead128.key(&[0; 32]).unwrap_err();
    assert_eq!(error.to_string(), "the key must be 16 bytes, not 32");
}

#[test]
fn names_are_read_in_any_case() {
    for algorithm in Algorithm::all() {
        assert_eq!(
            Algorithm::named(&algorithm.name().to_uppercase()),
            Some(algorithm)
        );
    }
    assert!(
        "aes"
            .parse::<Aead>()
            .unwrap_err()
            .to_string()
            .contains("ascon-aead128, ascon128-v12")
    );
}

#[test]
fn keys_do_not_print() {
    assert_eq!(
        format!("{:?} {:?}", Key::new([1; 32]), HmacKey::new(b"key")),
        "Key(..) HmacKey(..)"
    );
}

#[test]
#[should_panic(expected = "a job is not for chacha20")]
fn a_job_runs_only_under_its_own_cipher() {
    let (key, mut data) = (Key::new([1; 32]), [0; 8]);
    let job = StreamJob::new(Stream::XChaCha20, &key, &[2; 24], 0, &mut data).unwrap();
    Kernel::best().xor(Stream::ChaCha20, &mut [job]);
}
