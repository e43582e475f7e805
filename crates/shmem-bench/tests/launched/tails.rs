//! These tests cover `--tails`.

use crate::BINARY;
use test_support::tails::assert_a_rare_stall_shows;

#[test]
fn a_rare_stall_shows_at_p999() {
    for command in ["latency --op put,get", "put-rate --threads 1", "atomics --op fetch_add,add"] {
        assert_a_rare_stall_shows(BINARY, 2, command);
    }
}

#[test]
fn a_rare_stall_shows_with_several_targets() {
    assert_a_rare_stall_shows(BINARY, 3, "bw --pattern one-to-many");
}
