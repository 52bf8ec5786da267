//! No text makes the parser or the verifier panic, and a valid plan reads back as it prints.

#![no_main]

use vplan_core::text;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Ok(plans) = text::parse_verified(input) else { return };
    let printed = text::print(&plans);
    let again = text::parse_verified(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
    assert_eq!(text::print(&again), printed);
});
