//! Divides a frame's waves by the code that they run, so that each part is ranked by itself.

use std::collections::{HashMap, HashSet};

use rgp_decoder::code::{FunctionId, Program};
use rgp_decoder::trace::{Trace, Wave};
use rgp_decoder::{HwStage, WaveSize};

use crate::analysis::code::per_line::PerLine;
use crate::analysis::waves::breakdown::Breakdown;
use crate::analysis::waves::sample::Sample;

/// Shaders are measured together until they have this much code, so that the figures fit the cache.
const BATCH_BYTES: u32 = 1 << 15;

/// What the copies of a function have in common.
pub type Code = (u64, WaveSize, Option<HwStage>);

pub fn code(program: &Program, function: FunctionId) -> Code {
    let function = program.function(function);
    (function.code_hash, function.wave_size, function.hw_stage)
}

/// Divides the waves that count so that no two batches run the same code.
pub fn batches(program: &Program, trace: &Trace, waves: &[u32], all: &Breakdown) -> Vec<Vec<u32>> {
    let wave = |number: u32| &trace.waves[number as usize];
    let calls = all.called.iter().flat_map(|(&function, totals)| {
        totals.waves.iter().filter_map(|&number| wave(number).shader).chain([function])
    });
    let shared: HashSet<Code> = calls.map(|function| code(program, function)).collect();
    // Whatever calls or is called is in the first batch, with the waves of no known shader.
    let (mut batches, mut places, mut bytes) = (vec![Vec::new()], HashMap::new(), BATCH_BYTES);
    for &number in waves {
        let own = wave(number).shader.filter(|&shader| !shared.contains(&code(program, shader)));
        let place = own.map_or(0, |shader| {
            *places.entry(code(program, shader)).or_insert_with(|| {
                if bytes >= BATCH_BYTES {
                    bytes = 0;
                    batches.push(Vec::new());
                }
                bytes = bytes.saturating_add(program.function(shader).size);
                batches.len() - 1
            })
        });
        if waves.len() == 1 || wave(number).verdict.enters_statistics() {
            batches[place].push(number);
        }
    }
    batches
}

/// How many of the waves ran any copy of each code.
pub fn waves_by_code(program: &Program, trace: &Trace, waves: &[u32]) -> HashMap<Code, u32> {
    let lines = PerLine::new(program, |_, _| ());
    let gather = |waves: &[&Wave]| {
        // With each count goes the last wave that was counted.
        let mut counts = HashMap::<Code, (u32, Option<usize>)>::new();
        for (number, wave) in waves.iter().enumerate() {
            let mut cursor = lines.cursor();
            for &line in trace.records(wave).lines() {
                if cursor.here(line).is_none()
                    && let Some(function) = cursor.get(line).and(cursor.function())
                {
                    let (count, last) = counts.entry(code(program, function)).or_default();
                    *count += u32::from(last.replace(number) != Some(number));
                }
            }
        }
        counts.into_iter().map(|(code, (count, _))| (code, count)).collect::<HashMap<_, _>>()
    };
    Sample::new(trace, waves).fold(gather, |all, more| {
        more.into_iter().for_each(|(code, count)| *all.entry(code).or_default() += count);
    })
}
