//! The goals for captures that are shaped as a game's are: one stream, waves that all differ, and
//! thousands of pipelines.

use std::path::Path;

use anyhow::Result;

use super::inputs::Input;
use super::measure::{Goal, Samples, row, sample};
use super::process::{Cores, DECODE, Program};
use super::viewer::{self, Step};

/// Each with its name. A search for text that no row has must look at them all.
const HOT: [(&str, Step); 11] = [
    ("open", ("2", "by frame time ·")),
    ("sort by hits", (":sort hits\r", "")),
    ("sort by instruction", (":sort instruction\r", "")),
    ("search for a word", ("/v_none\r", "No match")),
    ("search for a number", ("/98765432\r", "No match")),
    ("back to rank", (":sort #\r", "")),
    ("latency", ("m", "by latency ·")),
    ("stall", ("m", "by stall ·")),
    ("idle", ("m", "by idle ·")),
    ("uncovered", ("m", "by uncovered ·")),
    ("blamed", ("m", "by blamed ·")),
];

/// Each with its name and its most seconds.
const WAVE: [(&str, Step, Option<f64>); 6] = [
    ("open", ("3", " records"), None),
    ("`y`", ("y", "Copied"), Some(0.25)),
    ("search for a word", ("/v_rcp\r", "v_rcp"), Some(1.0)),
    ("search for a number", ("/98765432\r", "No match"), Some(1.0)),
    ("filter by a word", ("&v_mul\r", ""), Some(1.0)),
    ("filter by a number", ("&12345\r", ""), Some(1.0)),
];

pub fn run(program: &Program, library: Option<&Path>, folder: &Path, runs: u16) -> Result<()> {
    let varied = Input::varied(&folder.join("varied.rgp"))?;
    let decode = || program.warm_seconds(DECODE, &varied.path, Cores::Two);
    let [own, theirs] =
        sample(runs, [&decode, &|| program.warm_library_seconds(library, &varied.path)])?;
    row("Decoding, varied", own.median() * 1e3, " ms", Goal::None);
    if library.is_some() {
        row("Speed against the library, varied", theirs.over(&own), "x", Goal::AtLeast(6.0));
    }

    let wide = Input::wide(&folder.join("wide.rgp"))?;
    let decoding = reports(program, &wide, runs.min(5))?;
    let hot = medians(program, &wide, &HOT.map(|it| it.1), runs)?;
    for ((name, _), seconds) in HOT.into_iter().zip(hot) {
        let measure = format!("Hot on wide, {name}: {:.0} ms; against decoding", seconds * 1e3);
        row(&measure, seconds / decoding, "x", Goal::AtMost(2.0));
    }

    let long = Input::long_wave(&folder.join("wave.rgp"))?;
    let wave = medians(program, &long, &WAVE.map(|it| it.1), runs)?;
    for ((name, _, most), seconds) in WAVE.into_iter().zip(wave) {
        let goal = most.map_or(Goal::None, Goal::AtMost);
        row(&format!("A wave of 4 million records, {name}"), seconds, " s", goal);
    }
    Ok(())
}

/// Returns the seconds that decoding takes.
fn reports(program: &Program, wide: &Input, runs: u16) -> Result<f64> {
    let time = |arguments: &[&str]| program.warm_seconds(arguments, &wide.path, Cores::Two);
    let (path, decoded) = (wide.path.to_string_lossy(), program.peak_bytes(DECODE, &wide.path)?);
    let mut decoding = Samples(Vec::new());
    for (arguments, most_time, most_memory) in [
        (&["top"][..], 2.5, 1.5),
        (&["summary"], 3.0, 1.5),
        (&["findings"], 3.0, 1.5),
        (&["diff", &path], 4.0, 2.5),
        (&["annotate"], 6.0, 1.5),
    ] {
        let [decode, own] = sample(runs, [&|| time(DECODE), &|| time(arguments)])?;
        let name = format!("`{}` of wide, against decoding", arguments[0]);
        row(&format!("{name}: time"), own.over(&decode), "x", Goal::AtMost(most_time));
        let memory = program.peak_bytes(arguments, &wide.path)? / decoded;
        row(&format!("{name}: memory"), memory, "x", Goal::AtMost(most_memory));
        decoding.0.extend(decode.0);
    }
    row("Decoding, wide", decoding.median() * 1e3, " ms", Goal::None);
    row("Decoding, wide: peak memory", decoded / 1e6, " MB", Goal::None);
    Ok(decoding.median())
}

/// The median seconds of each step.
fn medians(program: &Program, input: &Input, steps: &[Step], runs: u16) -> Result<Vec<f64>> {
    let turns = (0..runs.min(5)).map(|_| viewer::steps(program, &input.path, steps));
    let turns = turns.collect::<Result<Vec<_>>>()?;
    let of_step = |step: usize| Samples(turns.iter().map(|turn| turn[step]).collect()).median();
    Ok((0..steps.len()).map(of_step).collect())
}
