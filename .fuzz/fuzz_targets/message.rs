#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| unitize::fuzzing::message(input));
