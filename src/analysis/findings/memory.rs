//! Findings about loads, and the waits for them.

use rgp_decoder::code::Listing;
use rgp_decoder::isa::{Class, Operation, Registers};

use super::finding::{Finding, Kind, count, percent};
use super::shader::{Costs, Executed, Shader};
use crate::analysis::bound::Cause;
use crate::analysis::code::limits::{Limiter, Limits};
use crate::analysis::lines::flow::Loop;
use crate::analysis::waves::breakdown::share;

/// Waits are exposed if they have this share of the shader's time.
const EXPOSED_WAITS: f64 = 0.2;
/// A shader is held at its occupancy limit if it achieves this part of it.
const AT_LIMIT: f64 = 0.75;
/// The least share of the shader's time for scratch traffic and for repeated loads.
const NOTABLE: f64 = 0.05;

/// The waits for memory and LDS, if they leave the SIMD idle for long.
fn exposed<'a>(shader: &Shader<'a>) -> Option<Costs<'a>> {
    let waits = shader.lines().filter(|line| line.instruction.class() == Class::Wait);
    let cost = |line| shader.cycles_of(&line, Cause::Memory) + shader.cycles_of(&line, Cause::Lds);
    let costs = Costs::new(shader, EXPOSED_WAITS, waits.map(|line| (line, cost(line))));
    costs.filter(|_| shader.leaves_simd_idle())
}

pub fn exposed_waits(shader: &Shader) -> Vec<Finding> {
    let finding = exposed(shader).and_then(|waits| {
        let worst = waits.worst();
        let links = shader.profile.blame.causes(worst.line);
        let (load, others) = links.split_first()?;
        let evidence = format!(
            "Exposed waits take {}, most of all {} ({} hidden), which waits for {}, issued {} earlier{}",
            shader.of_its_time(waits.cycles),
            shader.name(worst.line),
            percent(share(worst.time.hidden, worst.time.waited)?),
            shader.name(load.cause),
            count(load.distance.round() as u64, "cycle"),
            if others.is_empty() { String::new() } else { format!(", and {} more", others.len()) },
        );
        let remedy = match load.operation {
            Operation::VectorStore | Operation::ScalarStore => {
                "store earlier, or to drop the fence or barrier that waits for the stores"
            }
            Operation::Lds => "access LDS earlier and more widely, and to avoid bank conflicts",
            _ => "issue loads earlier and together, or to touch less memory",
        };
        Some(shader.finding(waits.head(Kind::ExposedWait), evidence, remedy))
    });
    Vec::from_iter(finding)
}

pub fn occupancy(shader: &Shader) -> Vec<Finding> {
    let finding = exposed(shader).and_then(|waits| {
        let function = shader.program.function(shader.key.function()?);
        let (limits, resources) = (Limits::of(function)?, function.resources);
        let achieved = shader.profile.verdict.load.waves_per_simd()?;
        let fewer = |shed: Option<u32>, file: &str| match shed {
            Some(shed) => {
                format!("keep fewer values live: {shed} fewer {file} would fit another wave")
            }
            None => "keep fewer values live".into(),
        };
        let (amount, remedy) = match limits.limiter {
            Limiter::Vgprs => {
                (format!("{} VGPRs", resources.vgprs?), fewer(limits.shed_vgprs, "VGPRs"))
            }
            Limiter::Sgprs => {
                (format!("{} SGPRs", resources.sgprs?), fewer(limits.shed_sgprs, "SGPRs"))
            }
            Limiter::Lds => {
                let remedy = "use less LDS in each workgroup".into();
                (format!("{} bytes of LDS", resources.lds_bytes?), remedy)
            }
            Limiter::WaveSlots | Limiter::WorkgroupSize => return None,
        };
        let evidence = format!(
            "Its {amount} allow {} of {} waves per SIMD and it achieves {achieved:.1}, while \
             exposed waits take {}",
            limits.waves,
            limits.max_waves,
            shader.of_its_time(waits.cycles),
        );
        let is_held = achieved >= AT_LIMIT * f64::from(limits.waves);
        is_held.then(|| shader.finding(waits.head(Kind::Occupancy), evidence, remedy))
    });
    Vec::from_iter(finding)
}

pub fn scratch(shader: &Shader) -> Vec<Finding> {
    let resources = |line: &Executed| shader.program.function(line.function).resources;
    // SGPRs spill into the lanes of a VGPR.
    let moves_spill = |line: &Executed| {
        ["v_writelane_b32", "v_readlane_b32"].contains(&line.mnemonic())
            && resources(line).sgpr_spills.is_some_and(|spills| spills > 0)
    };
    let lines =
        shader.lines().filter(|it| it.mnemonic().starts_with("scratch_") || moves_spill(it));
    let costs = Costs::new(shader, NOTABLE, lines.map(|it| (it, shader.cycles_with_waits(&it))));
    Vec::from_iter(costs.map(|costs| {
        let resources = resources(costs.worst());
        let spills = [(resources.vgpr_spills, "VGPR spill"), (resources.sgpr_spills, "SGPR spill")];
        let spills = spills.into_iter().filter_map(|(spills, noun)| {
            spills.filter(|&spills| spills > 0).map(|spills| count(spills.into(), noun))
        });
        let spills = spills.collect::<Vec<_>>().join(" and ");
        let evidence = format!(
            "Scratch and spill instructions, with the waits for them, take {}, most of all {}{}",
            shader.of_its_time(costs.cycles),
            shader.name(costs.worst().line),
            if spills.is_empty() { spills } else { format!(", and the compiler reports {spills}") },
        );
        let remedy = "keep fewer values live, and to index local arrays only with constants";
        shader.finding(costs.head(Kind::Scratch), evidence, remedy)
    }))
}

pub fn repeated_scalar_loads(shader: &Shader) -> Vec<Finding> {
    let is_load = |line: &Executed| {
        ["s_load_", "s_buffer_load_"].iter().any(|prefix| line.mnemonic().starts_with(prefix))
            && line.time.hits >= 2 * shader.profile.waves.len() as u64
    };
    // How often a load ran each time that a wave entered its loop, if it always loaded the same.
    let repeats = |line: &Executed| {
        let listing = shader.program.listing(line.function);
        let around = shader.loop_around(line).filter(|it| is_invariant(listing, it, line))?;
        let entries = shader.trips(line.function, around)?.count();
        share(line.time.hits, entries).filter(|&repeats| repeats >= 2.0)
    };
    let loads = shader.lines().filter(|line| is_load(line) && repeats(line).is_some());
    let costs = Costs::new(shader, NOTABLE, loads.map(|it| (it, shader.cycles_with_waits(&it))));
    Vec::from_iter(costs.and_then(|costs| {
        let evidence = format!(
            "{} loads the same address {:.0} times in its loop, and such loads, with the waits for \
             them, take {}",
            shader.name(costs.worst().line),
            repeats(costs.worst())?,
            shader.of_its_time(costs.cycles),
        );
        let remedy = "read the value once, before the loop";
        Some(shader.finding(costs.head(Kind::RepeatedScalarLoad), evidence, remedy))
    }))
}

/// Whether nothing in a loop can change a load's address. A load that bypasses the cache polls for
/// another wave's store, and must be repeated.
fn is_invariant(listing: &Listing, around: &Loop, load: &Executed) -> bool {
    let mut text = String::new();
    listing.write_text(load.index, &mut text);
    let overlap = |a: Registers, b: Registers| {
        a.file == b.file && a.first < b.first + b.count && b.first < a.first + a.count
    };
    let may_change = listing.instructions()[around.lines.clone()].iter().any(|other| {
        let writes_address = |written| load.instruction.reads().any(|read| overlap(read, written));
        other.is_raw() || other.class() == Class::Jump || other.writes().any(writes_address)
    });
    !may_change && ![" glc", " dlc", " scope:"].iter().any(|flag| text.contains(flag))
}
