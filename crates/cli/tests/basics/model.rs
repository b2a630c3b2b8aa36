//! `p4 model` and `report`.

use serde_json::Value;

use crate::planecrypt;

fn json(line: &str) -> Value {
    let (status, output, errors) = planecrypt(line);
    assert_eq!(status, 0, "{line}: {errors}");
    serde_json::from_str(&output).unwrap()
}

#[test]
fn the_ports_that_the_model_asks_for_carry_the_wanted_rate() {
    let needs = &json("p4 model forro6 --size 64 --want-gbps 40 --json")["sizes"][0]["needs"];
    let carried = |ports: u64| {
        let model = json(&format!("p4 model forro6 --size 64 --ports {ports} --json"));
        model["sizes"][0]["payload_gbps"].as_f64().unwrap()
    };
    let ports = needs["ports"].as_u64().unwrap();
    assert!(carried(ports) >= 40.0 && carried(ports - 1) < 40.0);
}

#[test]
fn the_model_refuses_what_no_chip_does() {
    for (options, message) in [
        ("--target v1model", "software switch"),
        ("--size 385", "1 to 384 bytes"),
        ("--ports 100", "fewer than 100"),
        ("--ports 2 --pipes 3", "1 to 2 pipes"),
        ("--port-gbps nan", "above 0"),
    ] {
        let (status, _, errors) = planecrypt(&format!("p4 model forro6 {options}"));
        assert!(
            status == 2 && errors.contains(message),
            "{options}: {errors}"
        );
    }
}

#[test]
fn the_report_stands_alone_and_marks_every_figure() {
    let (status, page, errors) = planecrypt("report -o -");
    assert_eq!(status, 0, "{errors}");
    assert!(
        !["src=", "href=", "<script", "NaN"]
            .iter()
            .any(|text| page.contains(text))
    );
    let (ours, checks) = page.split_once("The model beside the papers").unwrap();
    assert_eq!(
        ours.matches("<tr><td>").count(),
        ours.matches("<td><span class=\"tag ").count()
    );
    assert_eq!(
        (ours.matches("<h2>").count(), checks.matches("<svg").count()),
        (6, 26)
    );
}
