use std::fs;

use crate::lab::Lab;

#[test]
fn each_target_opens_what_the_one_before_sealed() {
    let lab = Lab::new(&[0, 46, 65, 114]);
    let targets = ["cpu", "tofino", "tofino2", "v1model", "cpu"];
    for (pair, suite) in targets
        .windows(2)
        .zip(["ascon-aead128", "ascon128-v12"].iter().cycle())
    {
        lab.succeeds(&format!(
            "seal --key key --suite {suite} --target {} plain sealed",
            pair[0]
        ));
        lab.succeeds(&format!("open --key key --target {} sealed back", pair[1]));
        assert_eq!(
            fs::read(lab.path("back")).unwrap(),
            fs::read(lab.path("plain")).unwrap()
        );
    }
}

#[test]
fn what_a_switch_cannot_seal_or_open_is_named() {
    let lab = Lab::new(&[46, 1400]);
    lab.refuses(
        "seal --key key --target tofino plain sealed",
        "ascon-aead128",
    );
    lab.refuses(
        "seal --key key --suite ascon-aead128 --target tofino plain sealed",
        "frames of 14 to",
    );
    assert!(!lab.path("sealed").exists());
    lab.succeeds("seal --key key --suite ascon-aead128 plain sealed");
    let (summary, _) = lab.exits(1, "open --key key --target tofino sealed back");
    assert!(summary.contains("1 too_long"), "{summary}");
    lab.refuses(
        "p4 generate ascon-aead128 --target tofino --rounds-per-pass 4 -o out",
        "from 1 to 3",
    );
    lab.refuses(
        "p4 generate chacha20 --target tofino --rounds-per-pass 1 -o out",
        "only Ascon",
    );
}

#[test]
fn the_cache_study_plots_three_runs() {
    let lab = Lab::new(&[]);
    let study = lab.json("p4 cache-study --shifts 1 --sweeps 1 -o plot.svg");
    assert_eq!(study["runs"][2]["control"], "sealed_in_band");
    assert_eq!(
        fs::read_to_string(lab.path("plot.svg"))
            .unwrap()
            .matches("<polyline")
            .count(),
        3
    );
}
