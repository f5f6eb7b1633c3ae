#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| rgp_fuzz::run("offload", bytes));
