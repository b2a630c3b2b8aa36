use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::programs::{PLAIN, Parts, bytes, forward, words};

type Meaning = fn(u32, u32) -> u32;

#[test]
fn operators_agree_with_rust() {
    let cases: &[(&str, Meaning)] = &[
        ("a + b", u32::wrapping_add),
        ("a - b", u32::wrapping_sub),
        ("a * b", u32::wrapping_mul),
        ("a |+| b", u32::saturating_add),
        ("a |-| b", u32::saturating_sub),
        ("a / 7 + b % 5", |a, b| a / 7 + b % 5),
        ("-a ^ ~b", |a, b| a.wrapping_neg() ^ !b),
        ("a | b ^ a & 0xff00", |a, b| a | (b ^ (a & 0xff00))),
        ("a << b[5:0]", |a, b| a.checked_shl(b & 63).unwrap_or(0)),
        ("a >> b[5:0]", |a, b| a.checked_shr(b & 63).unwrap_or(0)),
        ("a >> 1 + 2", |a, _| a >> 3),
        ("a[24:0] ++ a[31:25]", |a, _| a.rotate_left(7)),
        ("a & 1 == 1 ? a : b", |a, b| if a & 1 == 1 { a } else { b }),
        ("a < b || a == 0 && b >= 1 ? 32w1 : 0", |a, b| {
            (a < b).into()
        }),
        (
            "(bit<32>)(bit<1>)(a <= b) + (bit<32>)(bit<1>)!(a > b)",
            |a, b| 2 * u32::from(a <= b),
        ),
        ("(bit<32>)(bit<8>)a", |a, _| a & 0xff),
        ("(bit<32>)(int<32>)(int<8>)a[7:0]", |a, _| a as i8 as u32),
        ("(bit<32>)((int<32>)a >> b[4:0])", |a, b| {
            (a as i32 >> (b & 31)) as u32
        }),
        ("(bit<32>)((int<32>)a |+| (int<32>)b)", |a, b| {
            (a as i32).saturating_add(b as i32) as u32
        }),
        ("(bit<32>)((int<32>)a |-| (int<32>)b)", |a, b| {
            (a as i32).saturating_sub(b as i32) as u32
        }),
        ("(int<32>)a < (int<32>)b ? a : b", |a, b| {
            (a as i32).min(b as i32) as u32
        }),
        ("max(a, b) - min(a, b)", u32::abs_diff),
        ("a + (0xffff_ffff + 2) + 0b11 + 0o17 + 010", |a, _| {
            a.wrapping_add(29)
        }),
        ("((a ++ 120w0 ++ b) << 100)[131:100]", |_, b| b),
        ("((a ++ 120w0 ++ b) >> 150)[33:2]", |a, _| a),
    ];
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let edges = [0, 1, 32, 0x7fff_ffff, 0x8000_0000, u32::MAX];
    let mut inputs: Vec<_> = edges.iter().flat_map(|&a| edges.map(|b| (a, b))).collect();
    inputs.extend((0..50).map(|_| rng.random::<(u32, u32)>()));
    for (text, meaning) in cases {
        let apply = format!("bit<32> a = hdr.h.a; bit<32> b = hdr.h.b; hdr.h.a = {text};");
        let mut switch = Parts {
            apply: &apply,
            ..PLAIN
        }
        .tofino();
        for &(a, b) in &inputs {
            assert_eq!(
                words(&mut switch, a, b).0,
                meaning(a, b),
                "{text} of {a:#x} and {b:#x}"
            );
        }
    }
}

#[test]
fn a_field_can_be_wider_than_128_bits() {
    let mut switch = Parts {
        globals: "header wide_t { bit<4> before; bit<264> w; bit<4> after; }",
        headers: "wide_t wide;",
        parser: "state first { pkt.extract(hdr.wide); transition accept; }",
        apply: "hdr.wide.w = hdr.wide.w[255:0] ++ hdr.wide.w[263:256];
                hdr.wide.w[135:120] = ~hdr.wide.w[135:120];
                if (hdr.wide.w != 0) { hdr.wide.w = hdr.wide.w ^ (1 << 263); }",
        ..PLAIN
    }
    .v1model();
    let mut field: Vec<u8> = (1..=33).collect();
    let input = bytes(&format!("a{}b", hex::encode(&field)));
    field.rotate_left(1);
    (field[0], field[16], field[17]) = (field[0] ^ 0x80, !field[16], !field[17]);
    assert_eq!(
        forward(&mut switch, &input),
        bytes(&format!("a{}b", hex::encode(field)))
    );
}

#[test]
fn side_effects_happen_from_left_to_right_and_only_when_reached() {
    let parts = Parts {
        globals: "bit<32> bump(inout bit<32> x) { x = x + 1; return x; }",
        ..PLAIN
    };
    let run = |apply| words(&mut Parts { apply, ..parts }.v1model(), 10, 0);
    assert_eq!(
        run("hdr.h.b = hdr.h.a + bump(hdr.h.a) * bump(hdr.h.a);"),
        (12, 10 + 11 * 12)
    );
    assert_eq!(
        run("if (hdr.h.b == 1 && bump(hdr.h.a) > 0) { hdr.h.b = 7; }"),
        (10, 0)
    );
    assert_eq!(
        run("if (hdr.h.b == 1 || bump(hdr.h.a) > 0) { hdr.h.b = 7; }"),
        (11, 7)
    );
    assert_eq!(
        run("hdr.h.b = hdr.h.a == 10 ? bump(hdr.h.a) : bump(hdr.h.b);"),
        (11, 11)
    );
}

#[test]
fn hashes_give_their_catalogued_check_values() {
    let custom =
        "CRCPolynomial<bit<32>>(0x1edc6f41, true, false, false, 0xffffffff, 0xffffffff) poly;";
    for (width, algorithm, check) in [
        (32, "CRC32", 0xcbf4_3926),
        (16, "CRC16", 0xbb3d),
        (8, "CRC8", 0xf4),
        (12, "CRC32", 0x926),
        (32, "CUSTOM, poly", 0xe306_9283),
        (24, "IDENTITY", 0x37_3839),
    ] {
        let locals = format!("{custom} Hash<bit<{width}>>(HashAlgorithm_t.{algorithm}) hash;");
        let apply = "hdr.h.a = (bit<32>)hash.get({ hdr.h.a, hdr.h.b, 8w0x39 });";
        let mut switch = Parts {
            locals: &locals,
            apply,
            ..PLAIN
        }
        .tofino();
        assert_eq!(
            words(&mut switch, 0x3132_3334, 0x3536_3738).0,
            check,
            "{algorithm}"
        );
    }
}
