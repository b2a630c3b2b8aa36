//! `calc`: one input through the real code of one target.

use anyhow::{Context, ensure};
use planecrypt_primitives::{
    Aead, AeadJob, Algorithm, HashJob, HmacKey, Stream, StreamJob, TAG_LEN,
};
use zeroize::Zeroizing;

use crate::outcome::{Outcome, print};
use crate::target::Target;
use crate::values;

#[derive(clap::Args)]
pub struct Arguments {
    /// The algorithm
    #[arg(value_name = "ALG", ignore_case = true, value_parser = values::algorithm())]
    algorithm: Algorithm,
    /// The key. Other users can see a command line, so give only test keys
    #[arg(long, value_name = "HEX")]
    key: Option<String>,
    /// The nonce
    #[arg(long, value_name = "HEX")]
    nonce: Option<String>,
    /// The number of a stream cipher's first block [default: 0]
    #[arg(long, value_name = "N")]
    counter: Option<u64>,
    /// An AEAD's associated data
    #[arg(long, value_name = "HEX")]
    ad: Option<String>,
    /// The input, which may be empty (''). To decrypt with an AEAD: the ciphertext, then the tag
    #[arg(long, value_name = "HEX")]
    data: String,
    /// Decrypt instead
    #[arg(long)]
    decrypt: bool,
    /// Where the cryptography runs
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    target: Target,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<Outcome> {
        self.refuse_unused_flags()?;
        let data = values::hex("--data", &self.data)?.to_vec();
        let output = match self.algorithm {
            Algorithm::Stream(cipher) => Some(self.xor(cipher, data)?),
            Algorithm::Aead(aead) => self.aead(aead, data)?,
            _ => Some(self.digest(&data)?),
        };
        let Some(output) = output.map(hex::encode) else {
            eprintln!(
                "planecrypt: the tag is wrong for this key, nonce, associated data and ciphertext"
            );
            return Ok(Outcome::Rejected);
        };
        match self.json {
            true => print(serde_json::json!({
                "version": 1,
                "algorithm": self.algorithm.name(),
                "target": self.target.to_string(),
                "output": output,
            }))?,
            false => print(output)?,
        }
        Ok(Outcome::Success)
    }

    /// A flag that has no effect would let a wrong result pass for a right one.
    fn refuse_unused_flags(&self) -> anyhow::Result<()> {
        let stream = matches!(self.algorithm, Algorithm::Stream(_));
        let aead = matches!(self.algorithm, Algorithm::Aead(_));
        for (flag, given, used) in [
            (
                "--key",
                self.key.is_some(),
                !matches!(self.algorithm, Algorithm::Hash(_)),
            ),
            ("--nonce", self.nonce.is_some(), stream || aead),
            ("--counter", self.counter.is_some(), stream),
            ("--ad", self.ad.is_some(), aead),
            ("--decrypt", self.decrypt, stream || aead),
        ] {
            ensure!(used || !given, "{} takes no {flag}", self.algorithm);
        }
        Ok(())
    }

    fn required(&self, flag: &str, text: &Option<String>) -> anyhow::Result<Zeroizing<Vec<u8>>> {
        values::hex(
            flag,
            text.as_ref()
                .with_context(|| format!("{} needs {flag}", self.algorithm))?,
        )
    }

    fn xor(&self, cipher: Stream, mut data: Vec<u8>) -> anyhow::Result<Vec<u8>> {
        let key = cipher
            .key(&self.required("--key", &self.key)?)
            .context(cipher)?;
        let (nonce, counter) = (
            self.required("--nonce", &self.nonce)?,
            self.counter.unwrap_or(0),
        );
        #[cfg(feature = "switch")]
        if let Some(target) = crate::p4::switch_target(self.target) {
            planecrypt_switch::xor_stream(target, cipher, &key, &nonce, counter, &mut data)?;
            return Ok(data);
        }
        let job = StreamJob::new(cipher, &key, &nonce, counter, &mut data).context(cipher)?;
        self.target.kernel()?.xor(cipher, &mut [job]);
        Ok(data)
    }

    /// The ciphertext and tag, or the plaintext if it is authentic.
    fn aead(&self, aead: Aead, mut data: Vec<u8>) -> anyhow::Result<Option<Vec<u8>>> {
        let key = aead
            .key(&self.required("--key", &self.key)?)
            .context(aead)?;
        let nonce = aead
            .nonce(&self.required("--nonce", &self.nonce)?)
            .context(aead)?;
        let ad = values::hex("--ad", self.ad.as_deref().unwrap_or_default())?;
        let kernel = self.target.kernel()?;
        if self.decrypt {
            let too_short = || format!("--data must end with a tag of {TAG_LEN} bytes");
            let (ciphertext, tag) = data.split_last_chunk_mut().with_context(too_short)?;
            let mut jobs = [AeadJob::new(&key, nonce, &ad, ciphertext).with_tag(*tag)];
            kernel.open(aead, &mut jobs);
            Ok(jobs[0].is_authentic().then(|| ciphertext.to_vec()))
        } else {
            let mut jobs = [AeadJob::new(&key, nonce, &ad, &mut data)];
            kernel.seal(aead, &mut jobs);
            let tag = jobs[0].tag();
            data.extend(tag);
            Ok(Some(data))
        }
    }

    fn digest(&self, data: &[u8]) -> anyhow::Result<Vec<u8>> {
        let kernel = self.target.kernel()?;
        if let Algorithm::Hash(hash) = self.algorithm {
            let mut jobs = [HashJob::new(data)];
            kernel.hash(hash, &mut jobs);
            return Ok(jobs[0].digest().to_vec());
        }
        let key = HmacKey::new(&self.required("--key", &self.key)?);
        let mut jobs = [(&key, HashJob::new(data))];
        kernel.hmac(&mut jobs);
        Ok(jobs[0].1.digest().to_vec())
    }
}
