//! What is timed: each kernel on secret keys and data, and each comparison of a tag or a proof.

use std::hint::black_box;

use planecrypt_engine::attest::{Credential, Devices, Mode, Pick};
use planecrypt_primitives::{
    Aead, AeadJob, DIGEST_LEN, Hash, HashJob, HmacKey, Kernel, Key, Nonce, Stream, StreamJob,
    TAG_LEN,
};
use planecrypt_wire::attest::{BROADCAST, Challenge, PROOF, Reply};

/// Enough packets to fill the widest vector.
const JOBS: usize = 16;
/// A key, a whole block and a partial one.
const SECRET_LEN: usize = 32 + 100;
const NONCE: Nonce = Nonce::new([1; 24]);

type Run = Box<dyn FnMut(&mut [u8])>;

/// Work whose time must be the same on `fixed` as on random bytes.
pub struct Case {
    pub name: String,
    pub fixed: Vec<u8>,
    pub run: Run,
    /// Whether it leaks on purpose.
    pub is_planted: bool,
}

pub fn all(kernel: Kernel) -> Vec<Case> {
    let mut cases = vec![
        planted(kernel),
        hmac(kernel),
        digest_check(),
        proof_check(kernel),
    ];
    cases.extend([Stream::ChaCha20, Stream::Forro14].map(|it| xor(kernel, it)));
    cases.extend(Hash::ALL.iter().map(|&it| hash(kernel, it)));
    for &aead in Aead::ALL {
        cases.extend([seal(kernel, aead), tag_check(kernel, aead)]);
    }
    cases
}

/// Zeros against random keys and data.
fn on_secrets(name: String, run: impl Fn(&[Key; JOBS], [&mut [u8]; JOBS]) + 'static) -> Case {
    let run = move |input: &mut [u8]| {
        let (keys, data) = input.split_at_mut(JOBS * 32);
        let keys = std::array::from_fn(|job| Key::new(keys.as_chunks().0[job]));
        let mut data = data.chunks_mut(SECRET_LEN - 32);
        run(
            &keys,
            std::array::from_fn(|_| data.next().expect("data for each job")),
        );
    };
    Case {
        name,
        fixed: vec![0; JOBS * SECRET_LEN],
        run: Box::new(run),
        is_planted: false,
    }
}

fn keyed<'a, T>(
    keys: &'a [Key; JOBS],
    data: [&'a mut [u8]; JOBS],
    job: impl Fn(&'a Key, &'a mut [u8]) -> T,
) -> [T; JOBS] {
    let mut keys = keys.iter();
    data.map(|data| job(keys.next().expect("a key for each job"), data))
}

fn xor(kernel: Kernel, cipher: Stream) -> Case {
    on_secrets(cipher.to_string(), move |keys, data| {
        let job = |key, data| StreamJob::new(cipher, key, &[1; 8], 0, data).expect("a short job");
        kernel.xor(cipher, &mut keyed(keys, data, job));
    })
}

fn seal(kernel: Kernel, aead: Aead) -> Case {
    on_secrets(format!("{aead} seal"), move |keys, data| {
        let mut jobs = keyed(keys, data, |key, data| AeadJob::new(key, NONCE, b"", data));
        kernel.seal(aead, black_box(&mut jobs));
    })
}

fn hash(kernel: Kernel, hash: Hash) -> Case {
    on_secrets(hash.to_string(), move |_, data| {
        kernel.hash(hash, black_box(&mut data.map(|data| HashJob::new(data))));
    })
}

fn hmac(kernel: Kernel) -> Case {
    on_secrets("hmac-sha256".into(), move |keys, data| {
        let key = HmacKey::new(keys[0].expose());
        kernel.hmac(black_box(&mut data.map(|data| (&key, HashJob::new(data)))));
    })
}

/// Guesses that are wrong only at their end, against random ones. An early exit tells them apart.
fn on_guesses(name: String, right: &[u8], run: impl FnMut(&mut [u8]) + 'static) -> Case {
    let mut guess = right.to_vec();
    guess[right.len() - 1] ^= 1;
    Case {
        name,
        fixed: guess.repeat(JOBS),
        run: Box::new(run),
        is_planted: false,
    }
}

fn right_tag(kernel: Kernel, aead: Aead, key: &Key) -> [u8; TAG_LEN] {
    let mut jobs = [AeadJob::new(key, NONCE, b"", &mut [])];
    kernel.seal(aead, &mut jobs);
    jobs[0].tag()
}

fn tag_check(kernel: Kernel, aead: Aead) -> Case {
    let key = Key::new([7; 32]);
    on_guesses(
        format!("{aead} tag check"),
        &right_tag(kernel, aead, &key),
        move |tags| {
            let mut jobs: [_; JOBS] = std::array::from_fn(|job| {
                AeadJob::new(&key, NONCE, b"", &mut []).with_tag(tags.as_chunks().0[job])
            });
            kernel.open(aead, &mut jobs);
            assert!(!jobs.iter().any(AeadJob::is_authentic));
        },
    )
}

/// A tag check, and then one of its tags compared byte by byte.
fn planted(kernel: Kernel) -> Case {
    let aead = Aead::ChaCha20Poly1305;
    let (right, mut sound) = (
        right_tag(kernel, aead, &Key::new([7; 32])),
        tag_check(kernel, aead),
    );
    let case = on_guesses("a planted early exit".into(), &right, move |tags| {
        (sound.run)(tags);
        assert!(right.iter().zip(tags).any(|(a, b)| black_box(*a) != *b));
    });
    Case {
        is_planted: true,
        ..case
    }
}

fn digest_check() -> Case {
    let mut jobs = [HashJob::new(b"")];
    Kernel::SCALAR.hash(Hash::Sha256, &mut jobs);
    on_guesses("digest check".into(), &jobs[0].digest(), move |digests| {
        for digest in digests.as_chunks::<DIGEST_LEN>().0 {
            assert!(!black_box(&jobs[0]).matches(digest));
        }
    })
}

fn proof_check(kernel: Kernel) -> Case {
    let (device, challenge) = (
        [3; 16],
        Challenge {
            request: 1,
            nonce: 2,
        },
    );
    let credential = Credential::new(Mode::Bound, &[4; 32], &device, &[5; 32]);
    let mut devices = Devices::new(Mode::Bound, kernel);
    devices.insert(device, 0, &credential, None);
    let right = Reply::frame(
        BROADCAST,
        BROADCAST,
        challenge,
        &device,
        &credential.prove(challenge),
    );
    let mut frames = [right; JOBS];
    on_guesses(
        "attestation proof check".into(),
        &right[PROOF],
        move |proofs| {
            for (frame, proof) in frames.iter_mut().zip(proofs.chunks(PROOF.len())) {
                frame[PROOF].copy_from_slice(proof);
            }
            let replies = frames
                .each_ref()
                .map(|it| Reply::parse(it).expect("a whole reply"));
            devices.check(&replies, Pick::ByRequest, |_, check| {
                black_box(check);
            });
        },
    )
}
