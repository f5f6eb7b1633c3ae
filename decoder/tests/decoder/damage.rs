//! Each parser on damaged copies of the fuzzer's seeds.

use rgp_decoder::testing::exercise;

#[test]
fn every_parser_survives_seeded_damage() {
    let mut random = fastrand::Rng::with_seed(1);
    for (_, run, seeds) in exercise::ALL {
        for seed in seeds() {
            run(&seed);
            for _ in 0..15 {
                let mut bytes = seed.clone();
                for _ in 0..random.usize(1..6) {
                    let at = random.usize(..bytes.len());
                    match random.u8(..8) {
                        0 => bytes.truncate(at + 1),
                        1 => bytes.insert(at, random.u8(..)),
                        2 => bytes[at] = random.u8(..),
                        _ => bytes[at] ^= 1 << random.u8(..8),
                    }
                }
                run(&bytes);
            }
        }
    }
}
