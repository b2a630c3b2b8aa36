//! Lists of devices, as people save them.

use planecrypt_engine::attest::{Credential, Mode};
use planecrypt_fleet::Hex;
use planecrypt_fleet::import::{Defaults, List, write_tickets};
use planecrypt_fleet::store::Ticket;
use planecrypt_wire::attest::Challenge;

use crate::rig::{NEW, OLD};

const ID: &str = "00112233445566778899aabbccddeeff";
const KEY: &str = "abababababababababababababababababababababababababababababababab";

fn defaults(mode: Mode) -> Defaults {
    Defaults {
        mode,
        measurement: Some(OLD),
        verifier: "default".into(),
        challenge: None,
    }
}

fn read(bytes: impl AsRef<[u8]>, defaults: &Defaults) -> Result<Vec<String>, String> {
    let describe = |device: planecrypt_fleet::store::NewDevice| {
        let key = device.key.map(|key| key.expose()[0]);
        format!(
            "{} {:?} {key:?} {} {} {:?}",
            device.name, device.id, device.measurement, device.verifier, device.mac
        )
    };
    let devices = List::decode(bytes.as_ref()).and_then(|list| {
        list.devices(defaults)?
            .map(|device| device.map(describe))
            .collect()
    });
    devices.map_err(|error| format!("{error:#}"))
}

#[test]
fn a_spreadsheets_csv_reads_like_a_clean_one() {
    let clean = format!(
        "name,id,key,measurement,verifier,mac\nsão,{ID},{KEY},{NEW},west,02:00:00:00:00:0a\ndb,,,,,\n"
    );
    let expected = vec![
        format!("são Some({ID}) Some(171) {NEW} west Some([2, 0, 0, 0, 0, 10])"),
        format!("db None None {OLD} default None"),
    ];
    let utf16 = format!("\u{feff}{}", clean.replace(',', "\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let variants: [Vec<u8>; 8] = [
        clean.clone().into(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
        clean.replace('\n', "\r").into(),
        format!("sep=;\nOur fleet;;\n\n{};;;;;\n", clean.replace(',', ";")).into(),
        clean
            .replace("name,id", "Host Name,Device_ID")
            .replace(',', " , ")
            .into(),
        clean
            .replace(ID, &format!("0x{}", ID.to_uppercase()))
            .replace(':', "-")
            .into(),
        clean
            .replace("mac\n", "mac,notes\n")
            .replace("db,,,,,", "\"db\",,,,,,\"a,\nb\"")
            .into(),
        utf16,
    ];
    for (number, variant) in variants.iter().enumerate() {
        assert_eq!(
            read(variant, &defaults(Mode::Bound)),
            Ok(expected.clone()),
            "variant {number}"
        );
    }
}

#[test]
fn an_error_names_the_line_and_never_the_key() {
    let cases: [(Vec<u8>, &str); 11] = [
        (
            format!("id,key\r\n\r\n\r\n{ID},{KEY}0\r\n").into(),
            "line 4: key: expected 64 hexadecimal digits, found 65",
        ),
        (
            "name,id\na,3.03031E+31\n".into(),
            "format the column as text",
        ),
        (
            format!("name,key\na,{KEY}\n").into(),
            "line 2: a device that has a key must have an id",
        ),
        (
            "name,verifier\nrack 1, left,west\n".into(),
            "line 2: the row has more cells",
        ),
        ("name,id,Name\n".into(), "column 3 of the header repeats"),
        (
            "name,notes\na,\"x\nb,y\n".into(),
            "line 2: a quotation mark is never closed",
        ),
        (
            format!("name{}", ",".repeat(16_384)).into(),
            "at most 16384 columns",
        ),
        (b"n\0a\0m\0e\0".into(), "line 1: the text is not UTF-8"),
        ("a,b\n".into(), "no header row"),
        (b"name\ns\xe3o\n".into(), "line 2: the text is not UTF-8"),
        ("\n".into(), "empty"),
    ];
    for (text, expected) in cases {
        let error = read(text, &defaults(Mode::Bound)).unwrap_err();
        assert!(
            error.contains(expected) && !error.contains("abab"),
            "{error}"
        );
    }
}

#[test]
fn a_p4dra_list_needs_its_mode_and_a_measurement_and_can_be_checked() {
    let challenge = Challenge {
        request: 1,
        nonce: 2,
    };
    let id = ID.parse::<Hex<16>>().unwrap();
    let proof = Credential::new(Mode::P4dra, &[0xab; 32], &id.0, &OLD.0).prove(challenge);
    let list = format!(
        "\n{ID}:{KEY}:{}:\n",
        hex::encode(proof.map(u32::to_le_bytes).as_flattened())
    );
    let with = |measurement| Defaults {
        measurement,
        challenge: Some(challenge),
        ..defaults(Mode::P4dra)
    };
    assert_eq!(
        read(&list, &with(Some(OLD))),
        Ok(vec![format!(
            "{ID} Some({ID}) Some(171) {OLD} default None"
        )])
    );
    assert!(
        read(&list, &with(Some(NEW)))
            .unwrap_err()
            .starts_with("line 2: the proof does not fit")
    );
    assert!(
        read(&list, &with(None))
            .unwrap_err()
            .contains("give --measurement")
    );
    assert!(
        read(&list, &defaults(Mode::Bound))
            .unwrap_err()
            .contains("serve p4dra mode")
    );
}

#[test]
fn a_name_is_no_formula_in_the_file_of_tokens() {
    let mut out = Vec::new();
    write_tickets(
        &[Ticket {
            name: "=1+1,2".into(),
            id: ID.parse().unwrap(),
            token: Hex([0xab; 32]).into(),
        }],
        &mut out,
    )
    .unwrap();
    assert_eq!(
        String::from_utf8(out).unwrap(),
        format!("name,id,token\n\"'=1+1,2\",{ID},{KEY}\n")
    );
}
