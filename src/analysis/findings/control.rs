//! Findings about lanes that disagree: branches that run both sides, and waterfall loops.

use rgp_decoder::code::Listing;
use rgp_decoder::isa::{Instruction, Registers};

use super::finding::{Finding, Kind, percent};
use super::shader::{Executed, Shader};

/// The least share of the shader's time.
const NOTABLE: f64 = 0.05;
/// A branch diverges if more than this part of its executions run both sides.
const MOST: f64 = 0.5;
/// With fewer trips on average, a waterfall loop's value is nearly uniform.
const WATERFALL_TRIPS: f64 = 1.5;

/// Compilers skip each side of an `if` with `s_cbranch_execz`, so the two branches' counts give a
/// lower bound for the executions that skipped neither.
pub fn divergence(shader: &Shader) -> Vec<Finding> {
    let finding = |first: Executed| {
        let listing = shader.program.listing(first.function);
        let (second, end) = else_side(listing, first.index)?;
        let other = shader.profile.times.line(shader.program.line(first.function, second))?;
        let hits = Some(first.time.hits).filter(|&hits| hits == other.hits)?;
        let both = hits.saturating_sub(first.time.taken + other.taken) as f64 / hits as f64;
        let sides = [first.index + 1..second, second + 1..end];
        let [then, otherwise] = sides.map(|side| shader.cycles_in(first.function, side));
        let cycles = then.min(otherwise);
        let evidence = format!(
            "At least {} of the executions of {} run both sides, and the cheaper side takes {}",
            percent(both),
            shader.name(first.line),
            shader.of_its_time(cycles),
        );
        let remedy =
            "group the work so that a wave's lanes agree, or to move shared work out of the sides";
        (both > MOST && shader.share(cycles) >= NOTABLE)
            .then(|| shader.finding((Kind::Divergence, cycles, first.line), evidence, remedy))
    };
    shader.lines().filter_map(finding).collect()
}

/// For the branch that skips the first side of an `if`, the one that skips its `else`, and the index
/// after that side.
fn else_side(listing: &Listing, first: usize) -> Option<(usize, usize)> {
    let skip = |index: usize| {
        let is_skip = listing.instructions()[index].mnemonic() == Some("s_cbranch_execz");
        is_skip.then(|| listing.branch_target(index)).flatten().filter(|&target| target > index)
    };
    let between = &listing.blocks()[listing.block_of(skip(first)?)].range;
    let second = between.end - 1;
    let end = skip(second)?;
    let texts =
        between.clone().filter(|&index| writes_exec(&listing.instructions()[index])).map(|index| {
            let mut text = String::new();
            listing.write_text(index, &mut text);
            text.replace("and_not1", "andn2").replace("exec_lo", "exec")
        });
    let inverts_exec = match &texts.collect::<Vec<_>>()[..] {
        // ACO takes the saved lanes less those that ran. LLVM has two ways of its own.
        [only] if only.starts_with("s_andn2_b") => only.ends_with(", exec"),
        [only] => only.starts_with("s_andn2_saveexec"),
        [first, second] => first.starts_with("s_or_saveexec") && second.starts_with("s_xor_b"),
        _ => false,
    };
    inverts_exec.then_some((second, end))
}

fn writes_exec(instruction: &Instruction) -> bool {
    instruction.writes().any(|registers| registers.to_string().starts_with("exec"))
}

/// A waterfall loop reads one lane's value, runs the lanes that have the same, and goes round again.
pub fn waterfalls(shader: &Shader) -> Vec<Finding> {
    let mut headers = Vec::new();
    let finding = |read: Executed| {
        let around = shader.loop_around(&read)?;
        let body = &shader.program.listing(read.function).instructions()[around.lines.clone()];
        let is_waterfall = body.iter().any(|it| compares_with_first_lane(it, read.instruction));
        if !is_waterfall || headers.contains(&(read.function, around.header)) {
            return None;
        }
        let trips = shader.trips(read.function, around)?.mean();
        let trips = trips.filter(|&trips| trips >= WATERFALL_TRIPS)?;
        headers.push((read.function, around.header));
        let cycles = shader.cycles_in(read.function, around.lines.clone());
        let evidence = format!(
            "The waterfall loop around {} makes {trips:.1} trips on average, one for each value \
             among a wave's lanes, and takes {}",
            shader.name(read.line),
            shader.of_its_time(cycles),
        );
        let remedy =
            "make the descriptor or index the same across a wave, as by sorting draws by material";
        (shader.share(cycles) >= NOTABLE)
            .then(|| shader.finding((Kind::Waterfall, cycles, read.line), evidence, remedy))
    };
    shader.lines().filter(|it| it.mnemonic() == "v_readfirstlane_b32").filter_map(finding).collect()
}

/// Whether `compare` tests each lane's value for equality with the one that `read` took from it.
fn compares_with_first_lane(compare: &Instruction, read: &Instruction) -> bool {
    let is_read = |one: Registers| {
        compare
            .reads()
            .any(|it| it.file == one.file && (it.first..it.first + it.count).contains(&one.first))
    };
    let name = compare.mnemonic().unwrap_or_default();
    (name.starts_with("v_cmp_eq_") || name.starts_with("v_cmpx_eq_"))
        && read.writes().chain(read.reads()).all(is_read)
}
