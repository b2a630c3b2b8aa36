//! Where keys may be, and what may depend on a tag.

use aya::Pod;
use aya::maps::PerCpuArray;
use aya_obj::generated::bpf_insn;
use planecrypt_primitives::TAG_LEN;
use planecrypt_wire::attest::Proof;
use planecrypt_wire::digest::DIGEST_LEN;

use super::rig::Rig;
use super::sealing::{SUITES, key, open, seal, seal_on_cpu};
use super::{frames, instructions, load};
use crate::layout::{KEY_SLOTS, STREAM_LEN, Sender};
use crate::maps::{Maps, bytes_of};
use crate::program::object;
use crate::{Options, attach, detach, keys};

/// `struct work`.
type Work = [u64; 2161];

/// The names of the arrays that are not all zeros.
fn in_use(maps: &Maps) -> Vec<&'static str> {
    fn per_cpu<V: Pod>(maps: &Maps, name: &'static str) -> Option<&'static str> {
        let array: PerCpuArray<_, V> = maps.has(name).then(|| maps.get(name).unwrap())?;
        let values = array.get(&0, 0).unwrap();
        let mut bytes = values.iter().flat_map(bytes_of);
        bytes.any(|&byte| byte != 0).then_some(name)
    }
    let has_key = (0..KEY_SLOTS).any(|slot| keys::installed(maps, slot).unwrap().words != [0; 16]);
    let names = [
        has_key.then_some("keys"),
        per_cpu::<Work>(maps, "work"),
        per_cpu::<Sender>(maps, "senders"),
        per_cpu::<[u8; STREAM_LEN]>(maps, "new_stream"),
    ];
    names.into_iter().flatten().collect()
}

#[test]
fn replacing_or_detaching_a_program_wipes_its_keys() {
    let Some(rig) = Rig::new(1500, 1558) else {
        return;
    };
    let sealing = rig.attach(&seal(SUITES[0]));
    rig.carry(&frames([60]));
    assert_eq!(in_use(&sealing.maps), ["keys", "work", "senders"]);

    let opening = rig.attach(&open());
    assert_eq!(in_use(&sealing.maps), [""; 0]);
    rig.carry(&seal_on_cpu(key(SUITES[0]), &frames([60])));
    assert_eq!(in_use(&opening.maps), ["keys", "work", "new_stream"]);
    rig.middle.enter(|| detach("in")).unwrap();
    assert_eq!(in_use(&opening.maps), [""; 0]);
}

#[test]
fn dropping_an_unattached_program_wipes_its_keys() {
    let Some(program) = load(&seal(SUITES[0])) else {
        return;
    };
    let is_it = |info: &aya::programs::ProgramInfo| info.id() == program.id().unwrap();
    let info = aya::programs::loaded_programs().flatten().find(is_it);
    let maps = Maps::of(&info.unwrap()).unwrap();
    assert_eq!(in_use(&maps), ["keys", "senders"]);
    drop(program);
    assert_eq!(in_use(&maps), [""; 0]);
}

#[test]
fn no_report_shows_a_key_and_one_key_both_ways_is_warned_of() {
    let Some(rig) = Rig::new(1500, 1558) else {
        return;
    };
    let function = seal(SUITES[0]);
    let sealing = rig.attach(&function);
    let status = || rig.middle.enter(|| sealing.status()).unwrap();
    assert_eq!(status().warnings, [""; 0]);
    let opening = rig
        .middle
        .enter(|| attach("out", &open(), &Options::default()));
    let warnings = rig.middle.enter(|| opening.unwrap().warnings());
    assert!(warnings.concat().contains("out and in seal and open"));
    assert!(status().warnings.concat().contains("--direction"));

    let shown = format!("{function:?} {:?} {:?}", open(), status());
    let bytes = *key(SUITES[0]).key.expose();
    let first_word = u32::from_le_bytes(*bytes.first_chunk().unwrap());
    let list = format!("{:?}", &bytes[..4]).replace(['[', ']'], "");
    for spelling in [hex::encode(&bytes[..4]), first_word.to_string(), list] {
        assert!(!shown.contains(&spelling));
    }
}

/// The most words that `code` compares with no jump between them: it XORs each pair, ORs the
/// differences together, and only then decides.
fn words_compared_at_once(code: &[bpf_insn]) -> usize {
    const XOR: u8 = 0xac;
    const OR: u8 = 0x4c;
    let is_jump = |code: u8| matches!(code & 7, 5 | 6);
    let runs = code.split_inclusive(|step| is_jump(step.code));
    // A run that jumps back may be a cipher's round.
    let forward = runs.filter(|run| run.last().is_some_and(|jump| jump.off > 0));
    let words = forward.map(|run| {
        let count = |code| run.iter().filter(|step| step.code == code).count();
        count(XOR).min(count(OR) + 1)
    });
    words.max().unwrap()
}

#[test]
fn the_object_code_compares_whole_tags_without_a_branch() {
    for (object, function, len) in [
        (object!("open"), "authenticate", TAG_LEN),
        (object!("link"), "authenticate", TAG_LEN),
        (object!("digest"), "planecrypt", DIGEST_LEN),
        (object!("attest"), "planecrypt", size_of::<Proof>()),
    ] {
        let Some(code) = instructions(object, function) else {
            return;
        };
        let words = words_compared_at_once(&code);
        assert!(4 * words >= len, "{words} words of {len} bytes");
    }
}
