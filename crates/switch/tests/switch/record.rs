use std::path::Path;

use planecrypt_switch::check::{Record, Subject};
use planecrypt_testkit::skip;

/// The programs that the docs list as not yet accepted. Any other must be in the record.
const UNPROVEN: &[&str] = &[
    "tofino/ascon-hash-v12",
    "tofino/in-band",
    "tofino/cache",
    "tofino2/ascon-aead128",
    "tofino2/ascon128-v12",
    "tofino2/ascon-hash256",
    "tofino2/ascon-hash-v12",
    "tofino2/in-band",
    "tofino2/cache",
];

const ADVICE: &str = "run `planecrypt p4 check --all --record`";

#[test]
fn every_program_is_the_one_that_the_real_compiler_accepted() {
    let (record, subjects) = (
        Record::read(Path::new("compiled.json")).unwrap(),
        Subject::all().unwrap(),
    );
    assert!(!record.programs.is_empty(), "there is no record: {ADVICE}");
    for name in record.programs.keys() {
        let subject = subjects.iter().find(|subject| subject.name() == *name);
        assert!(
            subject
                .and_then(|subject| record.current(subject))
                .is_some(),
            "{name} has changed since it was compiled: {ADVICE}"
        );
    }
    let missing: Vec<_> = subjects
        .iter()
        .map(Subject::name)
        .filter(|name| !record.programs.contains_key(name))
        .collect();
    assert_eq!(missing, UNPROVEN, "these are not in the record: {ADVICE}");
    skip(&format!("the real compiler has not accepted {UNPROVEN:?}"));
}
