//! Published known answers.

use planecrypt_primitives::{Aead, Hash, Key, Stream};
use planecrypt_testkit::vectors;

use crate::{hash, hmac, kernels, open, seal, xor};

const SUNSCREEN: &[u8] =
    b"Ladies and Gentlemen of the class of '99: If I could offer you only one \
    tip for the future, sunscreen would be it.";

fn unhex(text: &str) -> Vec<u8> {
    hex::decode(text).unwrap()
}

#[test]
fn rfc_8439() {
    let counting = |first: u8| (first..first + 32).collect::<Vec<_>>();
    for &kernel in kernels() {
        // Section 2.3.2.
        let block = xor(
            kernel,
            Stream::ChaCha20,
            &counting(0),
            &unhex("000000090000004a00000000"),
            1,
            &[0; 64],
        );
        assert_eq!(
            hex::encode(block),
            "10f1e7e4d13b5915500fdd1fa32071c4c7d1f4c733c068030422aa9ac3d46c4e\
             d2826446079faa0914c2d705d98b02a2b5129cd1de164eb9cbd083e8a2503c4e"
        );
        // Section 2.5.2.
        let key = unhex("85d6be7857556d337f4452fe42d506a80103808afb0db2fd4abff6af4149f51b");
        let tag = kernel.poly1305(
            &Key::new(key.try_into().unwrap()),
            b"Cryptographic Forum Research Group",
        );
        assert_eq!(hex::encode(tag), "a8061dc1305136c6c22b8baf0c0127a9");
        // Section 2.8.2.
        let (nonce, ad) = (
            unhex("070000004041424344454647"),
            unhex("50515253c0c1c2c3c4c5c6c7"),
        );
        let sealed = seal(
            kernel,
            Aead::ChaCha20Poly1305,
            &counting(0x80),
            &nonce,
            &ad,
            SUNSCREEN,
        );
        assert_eq!(
            hex::encode(&sealed[..16]),
            "d31a8d34648e60db7b86afbc53ef7ec2"
        );
        assert_eq!(
            hex::encode(&sealed[SUNSCREEN.len()..]),
            "1ae10b594f09e26a7e902ecbd0600691"
        );
    }
}

#[test]
fn fips_180_4() {
    let two_blocks = b"abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq";
    for (message, digest) in [
        (
            &b"abc"[..],
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
        ),
        (
            two_blocks,
            "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1",
        ),
        (
            &[b'a'; 1_000_000],
            "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0",
        ),
    ] {
        for &kernel in kernels() {
            assert_eq!(
                hex::encode(hash(kernel, Hash::Sha256, message)),
                digest,
                "{kernel}"
            );
        }
    }
}

#[test]
fn rfc_4231() {
    let long_key_message = b"Test Using Larger Than Block-Size Key - Hash Key First";
    for (key, message, mac) in [
        (
            &[0x0b; 20][..],
            &b"Hi There"[..],
            "b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7",
        ),
        (
            b"Jefe",
            b"what do ya want for nothing?",
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
        ),
        (
            &[0xaa; 131],
            long_key_message,
            "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54",
        ),
    ] {
        for &kernel in kernels() {
            assert_eq!(hex::encode(hmac(kernel, key, message)), mac, "{kernel}");
        }
    }
}

#[test]
fn stream_cipher_files() {
    for (file, cipher) in [
        ("forro14", Stream::Forro14),
        ("forro14", Stream::Xote14),
        ("xforro14", Stream::XForro14),
    ] {
        for record in vectors(file) {
            let [key, nonce, stream] = ["Key", "Nonce", "Stream"].map(|name| record.bytes(name));
            for &kernel in kernels() {
                assert_eq!(
                    xor(kernel, cipher, &key, &nonce, 0, &vec![0; stream.len()]),
                    stream,
                    "{kernel}: {record:?}"
                );
            }
        }
    }
}

#[test]
fn aead_files() {
    for aead in [
        Aead::AsconAead128,
        Aead::Ascon128V12,
        Aead::Aegis128L,
        Aead::XForro14Poly1305,
    ] {
        for record in vectors(aead.name()) {
            let [key, nonce, ad, data, sealed] =
                ["Key", "Nonce", "AD", "PT", "CT"].map(|name| record.bytes(name));
            for &kernel in kernels() {
                assert_eq!(
                    seal(kernel, aead, &key, &nonce, &ad, &data),
                    sealed,
                    "{kernel}: {record:?}"
                );
                assert_eq!(
                    open(kernel, aead, &key, &nonce, &ad, &sealed).as_ref(),
                    Some(&data),
                    "{kernel}: {record:?}"
                );
            }
        }
    }
}

#[test]
fn hash_files() {
    for algorithm in [Hash::AsconHash256, Hash::AsconHashV12] {
        for record in vectors(algorithm.name()) {
            for &kernel in kernels() {
                assert_eq!(
                    hash(kernel, algorithm, &record.bytes("Msg"))[..],
                    record.bytes("MD"),
                    "{kernel}: {record:?}"
                );
            }
        }
    }
}
