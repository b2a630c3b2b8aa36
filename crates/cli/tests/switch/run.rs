use std::fs;

use serde_json::json;

use crate::lab::Lab;

fn generated(payloads: &[usize], options: &str) -> Lab {
    let lab = Lab::new(payloads);
    lab.succeeds(&format!("p4 generate chacha8 -o p4 {options}"));
    lab
}

#[test]
fn a_capture_is_encrypted_and_decrypted_on_every_target() {
    for target in ["tofino --recirculation-ports 12,140", "tofino2", "v1model"] {
        let lab = generated(&[1, 64, 300], &format!("--target {target}"));
        lab.succeeds("p4 run p4/chacha8.p4 plain secret --key key --wrap");
        assert_ne!(lab.frames("secret"), lab.frames("plain"));
        lab.succeeds("cipher --decrypt --key key secret by-cpu");
        lab.succeeds("p4 run p4/chacha8.p4 secret by-switch --key key --wrap");
        assert_eq!(
            [lab.frames("by-cpu"), lab.frames("by-switch")],
            [lab.frames("plain"), lab.frames("plain")]
        );
    }
}

#[test]
fn the_summary_names_drops_and_agrees_with_the_report() {
    let lab = Lab::new(&[64, 1000, 1000]);
    let report = lab.json("p4 generate chacha8 --target tofino -o p4");
    let modelled = report["passes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|size| size["bytes"] == 64)
        .unwrap();
    let summary = lab.json("p4 run p4/chacha8.p4 plain --key key --wrap");
    assert_eq!(
        (&summary["frames_in"], &summary["drops"]),
        (&json!(3), &json!({ "bad_length": 2 }))
    );
    assert_eq!(summary["recirculations"], modelled["recirculations"]);
    assert_eq!(
        summary["recirculated_bytes"],
        modelled["recirculated_bytes"]
    );
    let text = lab.succeeds("p4 run p4/chacha8.p4 plain --key key --wrap --trace 2");
    assert!(
        text.contains("dropped: bad_length") && text.contains("3 in, 1 out, 2 dropped"),
        "{text}"
    );
}

#[test]
fn a_trace_has_every_pass_and_shows_fields_only_when_asked() {
    let lab = generated(&[20, 100], "--target tofino");
    let command = "p4 run p4/chacha8.p4 plain --key key --wrap --trace 2";
    let trace = &lab.json(command)["trace"];
    let passes = trace["passes"].as_array().unwrap();
    let last = |pass: &serde_json::Value| {
        pass["steps"].as_array().unwrap().last().unwrap()["step"].clone()
    };
    assert_eq!(
        [last(&passes[0]), last(passes.last().unwrap())],
        ["recirculated", "sent"]
    );
    assert!(!trace.to_string().contains("0x") && !lab.succeeds(command).contains("0x"));
    assert!(
        lab.succeeds(&format!("{command} --show-secrets"))
            .contains("=0x88b6")
    );
}

#[test]
fn entries_come_from_the_named_file_however_it_was_saved() {
    let lab = generated(&[46], "--target v1model");
    let entries =
        r#"{"version": 1, "entries": [{"table": "forward", "action": "send", "args": [33]}]}"#;
    let windows = format!("\u{feff}{entries}\r\n");
    for saved in [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into_bytes(),
    ] {
        fs::write(lab.path("mine.json"), saved).unwrap();
        let summary = lab.json("p4 run p4/chacha8.p4 plain out --entries mine.json --out-port 33");
        assert_eq!(summary["frames_out"], json!({ "33": 1 }));
        assert_eq!(lab.frames("out"), lab.frames("plain"));
    }
    lab.succeeds("p4 run p4/chacha8.p4 plain out --entries mine.json --out-port 34");
    assert!(lab.frames("out").is_empty());
    fs::write(lab.path("mine.json"), entries.replace("33", "512")).unwrap();
    lab.refuses(
        "p4 run p4/chacha8.p4 plain --entries mine.json",
        "mine.json: entry 1: the argument does not fit the 9 bits",
    );
}

#[test]
fn bad_input_is_named_and_leaves_no_output() {
    let lab = generated(&[46], "--target v1model");
    fs::write(
        lab.path("bad.p4"),
        "#include <v1model.p4>\nheader h { varbit<8> v; }\n",
    )
    .unwrap();
    let plain = fs::read(lab.path("plain")).unwrap();
    fs::write(lab.path("cut"), &plain[..plain.len() - 1]).unwrap();
    for (arguments, cause) in [
        (
            "bad.p4 plain out",
            "bad.p4:2: `varbit` is outside the simulator's subset",
        ),
        ("absent.p4 plain out", "absent.p4: No such file"),
        ("p4/chacha8.p4 key out", "key: "),
        ("p4/chacha8.p4 cut out", "cut: "),
        (
            "p4/chacha8.p4 plain out --target tofino",
            "v1model.p4 is for v1model",
        ),
        ("p4/chacha8.p4 plain out --trace 2", "no frame 2 to trace"),
        ("p4/chacha8.p4 plain out --port 600", "there is no port 600"),
        ("p4/chacha8.p4 plain plain", "is one of the inputs"),
        ("p4/chacha8.p4 plain key --key key", "is one of the inputs"),
        (
            "p4/chacha8.p4 plain p4/entries.json",
            "is one of the inputs",
        ),
    ] {
        lab.refuses(&format!("p4 run {arguments}"), cause);
    }
    assert!(!lab.path("out").exists());
}
