use super::*;
use crate::digest::Rule;

fn picks(rules: &[&str], ipv6: bool) -> bool {
    let writer = writer().with_rules(rules.iter().map(|it| it.parse().unwrap()).collect());
    verdict(
        &writer,
        &Sample {
            ipv6,
            ..carrying(b"x")
        }
        .frame(),
    ) == Verdict::Digested
}

#[test]
fn a_flow_meets_every_term_of_some_rule() {
    assert!(picks(&["sport=5000"], false));
    assert!(picks(&[" SRC = 192.0.2.0/31 , dport = 5999-6000 "], false));
    assert!(picks(&["sport=1", "dst=0.0.0.0/0"], false));
    assert!(picks(&["src=2001:DB8::/32,dst=2001:db8::2"], true));
    assert!(!picks(&["sport=6000", "dport=5000"], false));
    assert!(!picks(&["sport=5000,dst=192.0.2.0/31"], false));
    assert!(!picks(&["src=::/0"], false));
    assert!(!picks(&["src=2001:db8::2"], true));
}

#[test]
fn a_bad_rule_names_its_term() {
    let cases = [
        ("", "``: expected src="),
        ("port=1", "`port=1`: expected src="),
        ("sport=65536", "`sport=65536`: expected a port"),
        ("sport=1,dport=9-8", "`dport=9-8`: expected a port"),
        ("src=10.0.0.0/33", "`src=10.0.0.0/33`: expected an IP"),
        ("dst=example", "`dst=example`: expected an IP"),
        ("sport=1,sport=2", "`sport=2`: given twice"),
        ("src=::1,dst=10.0.0.1", "`dst=10.0.0.1`: no flow has both"),
    ];
    for (text, start) in cases {
        let error = text.parse::<Rule>().unwrap_err().to_string();
        assert!(error.starts_with(start), "{error}");
    }
}
