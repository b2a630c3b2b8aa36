//! A script stands in for the compiler here. The switch crate's tests run the real one.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::lab::Lab;

fn with_script() -> Lab {
    let lab = Lab::new(&[]);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/switch/pretend-compiler");
    symlink(script, lab.path("p4c-bm2-ss")).unwrap();
    lab
}

#[test]
fn without_a_compiler_it_says_how_to_get_one() {
    let lab = Lab::new(&[]);
    lab.succeeds("p4 generate chacha8 --target tofino -o p4");
    lab.refuses(
        "p4 check p4/chacha8.p4 --compiler-dir .",
        "https://github.com/p4lang/p4c",
    );
    lab.refuses("p4 check plain", "name its switch with --target");
}

#[test]
fn the_record_holds_what_was_accepted_and_spares_a_second_run() {
    let lab = with_script();
    let command = "p4 check --all --target v1model --only chacha8,forro6 --jobs 2 --compiler-dir . --record record.json";
    let (_, said) = lab.exits(2, command);
    assert!(
        said.contains("error: too many rounds") && said.contains("did not accept v1model/forro6"),
        "{said}"
    );
    let text = fs::read_to_string(lab.path("record.json")).unwrap();
    let programs = serde_json::from_str::<Value>(&text).unwrap()["programs"].take();
    assert_eq!(
        programs.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["v1model/chacha8"]
    );
    assert_eq!(programs["v1model/chacha8"]["compiler"], "0.1 (pretend)");

    assert!(
        !lab.exits(2, command)
            .1
            .contains("compiling v1model/chacha8")
    );
    let digest = programs["v1model/chacha8"]["sha256"].as_str().unwrap();
    fs::write(
        lab.path("record.json"),
        text.replace(digest, "of another text"),
    )
    .unwrap();
    assert!(
        lab.exits(2, command)
            .1
            .contains("compiling v1model/chacha8")
    );
}

#[test]
fn the_compilers_shell_sees_only_plain_words() {
    let lab = with_script();
    lab.succeeds("p4 generate chacha8 --target v1model -o R&D");
    lab.succeeds("p4 check R&D/chacha8.p4 --compiler-dir .");
    fs::copy(lab.path("R&D/chacha8.p4"), lab.path("R&D/copy(1).p4")).unwrap();
    lab.refuses(
        "p4 check R&D/copy(1).p4 --compiler-dir .",
        "to a shell unquoted",
    );
    lab.refuses(
        "p4 check R&D/chacha8.p4 -DSIZE=(1<<4) --compiler-dir .",
        "to a shell unquoted",
    );
}
