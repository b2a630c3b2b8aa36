//! The fuzzers' seeds. One that is refused at the door would leave the code behind it unfuzzed.

use planecrypt_fleet::fuzzing::{api_seeds, files_seeds, readers_that_accept, statuses};

#[test]
fn every_seed_is_accepted() {
    for seed in api_seeds() {
        let requests = seed.split(|&byte| byte == 0x1e).count();
        assert_eq!(
            statuses(&seed),
            vec![200; requests],
            "{}",
            seed.escape_ascii()
        );
    }
    for seed in files_seeds() {
        assert_eq!(readers_that_accept(&seed), 1, "{}", seed.escape_ascii());
    }
}
