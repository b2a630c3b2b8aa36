use std::path::Path;

use planecrypt_switch::check::{Record, Subject};

const ADVICE: &str = "run `planecrypt p4 check --all --record`";

#[test]
fn every_program_is_the_one_that_the_real_compiler_accepted() {
    let record = Record::read(Path::new("compiled.json")).unwrap();
    let subjects = Subject::all().unwrap();
    let unproven: Vec<_> = subjects
        .iter()
        .filter(|subject| record.current(subject).is_none())
        .map(Subject::name)
        .collect();
    assert!(
        unproven.is_empty(),
        "{unproven:?} are new or changed: {ADVICE}"
    );
    assert_eq!(
        record.programs.len(),
        subjects.len(),
        "some are gone: {ADVICE}"
    );
}
