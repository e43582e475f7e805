//! This module lists the tests in the folder `c-tests`. The build script generates the list.
#![allow(unsafe_code)]

include!(concat!(env!("OUT_DIR"), "/c_tests.rs"));
