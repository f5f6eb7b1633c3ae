//! The instruction mix and unit utilisation of a set of waves.

use rgp_decoder::code::Program;
use rgp_decoder::trace::{Record, Token, Trace, Wave};

use crate::analysis::code::category::Category;
use crate::analysis::code::per_line::PerLine;
use crate::analysis::simd::busy;
use crate::analysis::simd::matrix::MatrixLines;
use crate::analysis::waves::sample::Sample;
use crate::cancel;

const UNITS: [Category; 5] =
    [Category::Valu, Category::Salu, Category::Vmem, Category::Smem, Category::Lds];
/// Matrix instructions have the category `valu`, but a unit of their own, which follows [`UNITS`].
const MATRIX: usize = UNITS.len();

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mix {
    /// Executed instructions of each category that has any. They add up to `total`.
    pub counts: Vec<(Category, u64)>,
    pub total: u64,
    /// For each unit, the part of `resident` in which it executed an instruction of these waves,
    /// from 0 to 1. Empty if there are no waves, and without `matrix` if they did not use that.
    pub utilisation: Vec<(&'static str, f64)>,
    /// Cycles in which at least one of the waves was on its SIMD, summed over the SIMDs.
    pub resident: u64,
}

impl Mix {
    pub fn new(program: &Program, trace: &Trace, waves: &[u32]) -> Self {
        let sample = Sample::new(trace, waves);
        let counts = Category::ALL.into_iter().zip(count(program, trace, &sample));
        let counts: Vec<_> = counts.filter(|&(_, count)| count > 0).collect();
        let residence = busy::residence(trace, &sample.waves);
        let resident: u64 = residence.values().flatten().map(|span| span.end - span.start).sum();
        let matrix = MatrixLines::new(program, &sample.waves);
        let unit_of = |record: &Record| {
            let of_token = || Some((unit_of(record.token)?, busy::executing(record)));
            matrix.busy(record).map(|cycles| (MATRIX, cycles)).or_else(of_token)
        };
        let work = busy::work::<{ MATRIX + 1 }>(trace, sample.waves.iter().copied(), unit_of);
        let names = UNITS.into_iter().map(Category::name).chain(["matrix"]);
        let utilisation = names.enumerate().filter_map(|(unit, name)| {
            let words = work.values().flatten();
            let busy: u64 = words.map(|word| u64::from(word.any[unit].count_ones())).sum();
            // A last instruction can still be executing when its wave ends.
            (unit != MATRIX || busy > 0)
                .then(|| (name, busy.min(resident) as f64 / resident as f64))
        });
        let utilisation = utilisation.filter(|_| resident > 0).collect();
        Self { total: counts.iter().map(|(_, count)| count).sum(), counts, utilisation, resident }
    }
}

/// A place in [`UNITS`]. A skipped instruction has an immediate token, and so occupies none.
fn unit_of(token: Token) -> Option<usize> {
    let category = Category::of(None, token);
    UNITS.iter().position(|&unit| unit == category)
}

fn count(program: &Program, trace: &Trace, sample: &Sample) -> [u64; Category::ALL.len()] {
    let categories = PerLine::new(program, |listing, index| {
        Category::of_class(listing.instructions()[index].class())
    });
    let gather = |waves: &[&Wave]| {
        let (mut counts, mut cursor) = ([0; Category::ALL.len()], categories.cursor());
        for wave in waves {
            cancel::check();
            for record in trace.records(wave).iter() {
                let category = cursor.get(record.line).copied();
                let category = category.unwrap_or_else(|| Category::of(None, record.token));
                counts[category as usize] += u64::from(record.token != Token::ContextSwitch);
            }
        }
        counts
    };
    sample.fold(gather, |all, more| all.iter_mut().zip(more).for_each(|(sum, more)| *sum += more))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixture::Run;

    #[test]
    fn waves_that_overlap_are_resident_once_and_a_skipped_instruction_keeps_no_unit_busy() {
        let script = "start ps slot=0; valu64; start ps slot=1; +8 valu64; imm; slot=0; valu; +8 end; slot=1; +20 end
            +500 start ps; valu64; +2 imm; +7 end";
        let run = Run::new("gfx1100", "v_nop; v_nop", script);
        let mix = Mix::new(&run.program, &run.trace, &run.waves);
        assert_eq!((mix.counts, mix.total), (vec![(Category::Valu, 6), (Category::Other, 3)], 9));
        assert_eq!(mix.resident, 50);
        assert_eq!(mix.utilisation[..2], [("valu", 7.0 / 50.0), ("salu", 0.0)]);
        assert_eq!(mix.utilisation.len(), UNITS.len());
    }

    #[test]
    fn a_matrix_instruction_is_counted_as_valu_and_keeps_its_own_unit_busy_after_its_issue() {
        let source = "v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]; v_nop";
        let run = Run::new("gfx942", source, "start ps; valu; valu; +32 end");
        let mix = Mix::new(&run.program, &run.trace, &run.waves);
        assert_eq!((mix.counts[0], mix.resident), ((Category::Valu, 2), 44));
        let [valu, .., matrix] = mix.utilisation[..] else { panic!() };
        assert_eq!([valu, matrix], [("valu", 4.0 / 44.0), ("matrix", 16.0 / 44.0)]);
    }
}
