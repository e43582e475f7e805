//! These tests run the `farside` program as a user does.

mod analysis;
mod released;
