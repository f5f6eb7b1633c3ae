//! Measures the release binary against each of its speed and memory goals.

mod game;
mod inputs;
mod measure;
mod process;
mod scan;
mod viewer;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use inputs::Input;
use measure::{Goal, Samples, row, sample};
use process::{Cores, DECODE, Program};

#[derive(clap::Args)]
pub struct Options {
    /// The folder with compute-gfx1100.rgp and frame-gfx1100.rgp
    #[arg(long, default_value = "../shared/corpus/modelled")]
    captures: PathBuf,
    /// Compare with this copy of librocprof-trace-decoder.so, as well as with a bare scan
    #[arg(long)]
    decoder_lib: Option<PathBuf>,
    /// Keep the inputs that it makes in this folder, for a profiler
    #[arg(long)]
    keep: Option<PathBuf>,
    /// Runs of each measure, of which the median counts
    #[arg(long, default_value_t = 31, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
}

pub fn run(options: &Options) -> Result<()> {
    let built = Command::new(env!("CARGO"))
        .args(["build", "--release", "--package", "rgp-tui"])
        .status()?;
    ensure!(built.success(), "the release build failed");
    let program = Program(std::env::current_exe()?.with_file_name("rgp-tui"));
    let open = |name| {
        let path = options.captures.join(name);
        Input::open(&path)
            .with_context(|| format!("{}; name its folder with --captures", path.display()))
    };
    let (compute, frame) = (open("compute-gfx1100.rgp")?, open("frame-gfx1100.rgp")?);
    let temporary = tempfile::tempdir()?;
    let folder = options.keep.as_deref().unwrap_or(temporary.path());
    let long = frame.repeated(10, &folder.join("long.rgp"))?;

    println!("| Measure | Result | Goal |\n|---|---|---|");
    decoding(&program, &compute, &frame, options)?;
    game::run(&program, options.decoder_lib.as_deref(), folder, options.runs)?;
    analysis(&program, [("compute", &compute), ("frame", &frame)], options.runs)?;
    surprises(&program, &frame, folder, options.runs)?;
    after_a_pause(&program, &compute, &frame, options)?;
    for (name, input) in [("compute", &compute), ("frame", &frame)] {
        let summary = program.json(&["summary", "--json"], &input.path)?;
        let count =
            |key| summary[key].as_f64().with_context(|| format!("the summary has no {key}"));
        let (records, launches) = (count("records")?, count("waves_launched")?);
        let beyond = program.peak_bytes(&["summary"], &input.path)? - input.size as f64;
        let measure = format!(
            "Peak memory beyond the file, {name}: {:.0} MB; per record and launch",
            beyond / 1e6
        );
        row(&measure, beyond / (records + launches), " bytes", Goal::AtMost(16.0));
        let export = || program.seconds(&["export", "--wave", "all"], &input.path, Cores::Two);
        let [seconds] = sample(options.runs.min(3), [&export])?;
        row(
            &format!("`export --wave all`, {name}"),
            records / seconds.median() / 1e6,
            " million rows/s",
            Goal::AtLeast(3.0),
        );
    }
    scaling(&program, &frame, &long, folder, options.runs)?;
    for (name, input) in [("frame", &frame), ("ten frames", &long)] {
        let [seconds] = sample(options.runs, [&|| viewer::first_screen(&program, &input.path)])?;
        row(&format!("First screen, {name}"), seconds.median() * 1e3, " ms", Goal::AtMost(50.0));
    }
    keys(&program, &frame, options.runs)
}

fn keys(program: &Program, frame: &Input, runs: u16) -> Result<()> {
    let mut presses = BTreeMap::<(usize, char), Vec<f64>>::new();
    for _ in 0..runs.min(5) {
        for (place, (key, seconds)) in viewer::keys(program, &frame.path)?.into_iter().enumerate() {
            if let Some(seconds) = seconds {
                presses.entry((place, key)).or_default().push(seconds * 1e3);
            }
        }
    }
    let all = Samples(presses.values().flatten().copied().collect());
    row(&format!("Median of {} keys on the frame", presses.len()), all.median(), " ms", Goal::None);
    let medians = presses.into_iter().map(|((_, key), times)| (key, Samples(times).median()));
    let (key, slowest) = medians.max_by(|a, b| a.1.total_cmp(&b.1)).context("no key redrew")?;
    row(&format!("Slowest key, `{}`", key.escape_debug()), slowest, " ms", Goal::AtMost(16.0));
    let worst = all.0.iter().copied().fold(0.0, f64::max);
    row(&format!("Slowest of all {} presses", all.0.len()), worst, " ms", Goal::None);
    Ok(())
}

fn decoding(program: &Program, compute: &Input, frame: &Input, options: &Options) -> Result<()> {
    let library = || program.warm_library_seconds(options.decoder_lib.as_deref(), &compute.path);
    let decode = |input: &Input, cores| program.warm_seconds(DECODE, &input.path, cores);
    let [one, two, of_frame, scan, library] = sample(
        options.runs,
        [
            &|| decode(compute, Cores::One),
            &|| decode(compute, Cores::Two),
            &|| decode(frame, Cores::Two),
            &|| Ok(scan::seconds(&compute.streams()?)),
            &library,
        ],
    )?;
    row("Decoding, compute, two cores", two.median() * 1e3, " ms", Goal::None);
    row("Decoding, compute, one core", one.median() * 1e3, " ms", Goal::None);
    row("Decoding, frame, two cores", of_frame.median() * 1e3, " ms", Goal::None);
    if options.decoder_lib.is_some() {
        row("AMD's library, parsing alone", library.median() * 1e3, " ms", Goal::None);
        row("Speed against the library, two cores", library.over(&two), "x", Goal::AtLeast(8.0));
        row("Speed against the library, one core", library.over(&one), "x", Goal::AtLeast(4.0));
    }
    row("Bare scan of the tokens, one core", scan.median() * 1e3, " ms", Goal::None);
    row("Time against the scan, two cores", two.over(&scan), "x", Goal::AtMost(2.7));
    row("Time against the scan, one core", one.over(&scan), "x", Goal::AtMost(5.4));
    row("Decoding, frame against compute", of_frame.over(&two), "x", Goal::AtMost(2.0));
    Ok(())
}

/// What frame time, verdicts and findings add to decoding.
fn analysis(program: &Program, inputs: [(&str, &Input); 2], runs: u16) -> Result<()> {
    for (name, input) in inputs {
        let command = |arguments| program.seconds(arguments, &input.path, Cores::Two);
        let listing = || viewer::first_listing(program, &input.path);
        let [decode, summary, listing] =
            sample(runs, [&|| command(DECODE), &|| command(&["summary"]), &listing])?;
        row(&format!("`summary`, {name}"), summary.median() * 1e3, " ms", Goal::None);
        row(
            &format!("`summary` against decoding, {name}"),
            summary.over(&decode),
            "x",
            Goal::AtMost(2.5),
        );
        row(&format!("First listing, {name}"), listing.median() * 1e3, " ms", Goal::None);
        row(
            &format!("First listing against decoding, {name}"),
            listing.over(&decode),
            "x",
            Goal::None,
        );
    }
    Ok(())
}

/// The frame from a GPU that breaks one rule in every pixel shader, and from one that fits no rule.
fn surprises(program: &Program, frame: &Input, folder: &Path, runs: u16) -> Result<()> {
    const SCALAR: u8 = 0;
    const EXPORT: u8 = 21;
    /// Scalar arithmetic and loads, both ways of a branch, a message, a transcendental, LDS and a buffer load.
    const COMMON: [u8; 8] = [SCALAR, 1, 3, 4, 9, 11, 41, 47];
    let one_rule =
        frame.with_kinds(&folder.join("one.rgp"), |it| if it == EXPORT { SCALAR } else { it })?;
    let mut random = fastrand::Rng::with_seed(1);
    let scramble = |it| {
        if it == EXPORT || COMMON.contains(&it) { COMMON[random.usize(..COMMON.len())] } else { it }
    };
    let no_rule = frame.with_kinds(&folder.join("none.rgp"), scramble)?;
    let decode = |input: &Input| program.warm_seconds(DECODE, &input.path, Cores::Two);
    let [clean, one, none] =
        sample(runs.min(9), [&|| decode(frame), &|| decode(&one_rule), &|| decode(&no_rule)])?;
    for (name, input, seconds, ceiling) in
        [("One wrong rule", one_rule, one, 4.0), ("Nothing fits", no_rule, none, 10.0)]
    {
        let summary = program.json(&["summary", "--json"], &input.path)?;
        let [resolved, records] =
            ["resolved", "records"].map(|key| summary[key].as_f64().unwrap_or(0.0));
        let measure = format!(
            "{name} ({:.1}% resolved), against the clean frame",
            100.0 * resolved / records
        );
        row(&measure, seconds.over(&clean), "x", Goal::AtMost(ceiling));
    }
    Ok(())
}

/// As a user meets it: on a machine that has been idle.
fn after_a_pause(
    program: &Program,
    compute: &Input,
    frame: &Input,
    options: &Options,
) -> Result<()> {
    let pause = || std::thread::sleep(Duration::from_secs(3));
    let decode = |input: &Input| {
        pause();
        program.seconds(DECODE, &input.path, Cores::Two)
    };
    let library = || {
        options.decoder_lib.iter().for_each(|_| pause());
        program.library_seconds(options.decoder_lib.as_deref(), &compute.path)
    };
    let [compute, frame, library] =
        sample(options.runs.min(7), [&|| decode(compute), &|| decode(frame), &library])?;
    row("Decoding after a pause, compute", compute.median() * 1e3, " ms", Goal::None);
    row("Decoding after a pause, frame", frame.median() * 1e3, " ms", Goal::None);
    if options.decoder_lib.is_some() {
        row("Speed against the library after a pause", library.over(&compute), "x", Goal::None);
    }
    Ok(())
}

fn scaling(program: &Program, frame: &Input, long: &Input, folder: &Path, runs: u16) -> Result<()> {
    let few = frame.with_pipelines(500, &folder.join("few.rgp"))?;
    let many = frame.with_pipelines(5000, &folder.join("many.rgp"))?;
    for (name, small, large) in
        [("Ten times the records", frame, long), ("5,000 pipelines against 500", &few, &many)]
    {
        let decode = |input: &Input| program.seconds(DECODE, &input.path, Cores::Two);
        let [before, after] = sample(runs.min(5), [&|| decode(small), &|| decode(large)])?;
        row(&format!("{name}: time"), after.over(&before), "x", Goal::AtMost(12.0));
        let peak = |input: &Input| program.peak_bytes(&["summary"], &input.path);
        let memory = peak(large)? / peak(small)?;
        row(&format!("{name}: memory"), memory, "x", Goal::AtMost(12.0));
    }
    Ok(())
}
