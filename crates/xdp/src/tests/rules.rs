//! The text of steering rules.

use crate::{DEFAULT_CROSSOVER, Path, Rule};

#[test]
fn a_rule_reads_back_as_it_is_shown() {
    for text in [
        "drop",
        "in=eth0,src=10.0.0.0/8,sport=5000-5009,dport=53 software",
        "src=2001:db8::/32 auto=300",
        "src=0.0.0.0/0 forward",
    ] {
        assert_eq!(text.parse::<Rule>().unwrap().to_string(), text);
    }
    assert_eq!(
        "auto".parse::<Rule>().unwrap(),
        Rule::all(Path::Auto(DEFAULT_CROSSOVER))
    );
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = Rule::parse_file("src=10.0.0.0/8,sport=7 hash\nauto=99\n").unwrap();
    assert_eq!(clean.len(), 2);
    for text in [
        "\u{feff}Version 1\r\n\r\n SRC = 10.1.2.3/8, Sport 7\tHASH # why\r\n# none\r\nauto 99",
        "hash,sport=7,src=10.0.0.0/8\rauto=99\r",
    ] {
        assert_eq!(Rule::parse_file(text).unwrap(), clean);
    }
}

#[test]
fn an_error_names_the_line_and_the_cause() {
    for (line, cause) in [
        ("sport=5000", "needs a path"),
        ("sport=0 hash", "from 1 to 65535"),
        ("dport=9-8 hash", "from 1 to 65535"),
        ("src=10.0.0.0/33 hash", "an IP address"),
        ("dst=10.0.0.1 hash", "`dst`: expected in="),
        ("sport=1,sport=2 hash", "given twice"),
        ("hash drop", "a path already"),
        ("auto=70000", "a length"),
        ("drop src", "needs a value"),
        ("version 2", "only version 1"),
    ] {
        let error = Rule::parse_file(&format!("hash\r\n{line}"))
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("line 2: ") && error.contains(cause),
            "{error}"
        );
    }
}
