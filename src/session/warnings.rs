//! What a user must know before trusting a capture's figures.

use indicatif::HumanCount;
use rgp_decoder::{Problem, ProblemKind};

use super::Session;
use crate::analysis::decoding::repairs::Repairs;
use crate::analysis::decoding::unresolved::{self, Apart};
use crate::analysis::waves::counts::WaveCounts;
use crate::analysis::waves::shaders::ShaderKey;

/// If a larger share of the records is missing from the figures, every report warns of it.
const MAX_MISSING_PERCENT: u64 = 1;

impl Session {
    /// Everything that is damaged or missing: first how much, and then why, outermost layer first.
    pub fn warnings(&self) -> Vec<String> {
        let capture = self.capture.iter();
        let errors = capture.clone().flat_map(|capture| &capture.driver_errors);
        let problems = (capture.flat_map(|capture| &capture.problems))
            .chain(self.program.problems())
            .chain(&self.trace.problems);
        (self.shortfall().into_iter())
            .chain(self.patches.warnings())
            .chain(self.file_warnings.iter().cloned())
            .chain(errors.map(|error| format!("the driver reported an error: {error}")))
            .chain(problems.map(|problem| self.with_advice(problem)))
            .collect()
    }

    /// The warning that too many records are unresolved or left out, with its main cause.
    pub fn shortfall(&self) -> Option<String> {
        let &WaveCounts { records: total, cut_off, .. } = self.wave_counts();
        let missing = total.unresolved + cut_off;
        if 100 * missing <= MAX_MISSING_PERCENT * total.all() {
            return None;
        }
        let causes = unresolved::records_by_cause(&self.trace, self.scope());
        let (cause, advice) = match causes.into_iter().max_by_key(|it| it.1) {
            Some((cause, records)) if records >= cut_off => (cause.name(), self.advice(cause)),
            _ => (Apart::CutOffWaves.name(), Apart::CutOffWaves.advice().into()),
        };
        // Rounded up, so that it is never 1.0.
        let percent = (1000 * missing).div_ceil(total.all()) as f64 / 10.0;
        Some(format!(
            "{percent}% of the records are unresolved or left out, mainly as {cause}. {advice}"
        ))
    }

    /// One line on the learned rules and the repairs, if the capture needed any.
    pub fn note(&self) -> Option<String> {
        let count = |count: usize, noun: &str| {
            format!("{} {noun}{}", HumanCount(count as u64), if count == 1 { "" } else { "s" })
        };
        let (learned, repaired) = (self.trace.learned.len(), self.wave_counts().repaired_waves);
        let learned = (learned > 0)
            .then(|| format!("learned {} about this GPU's tokens", count(learned, "rule")));
        let repaired = (repaired > 0).then(|| {
            format!(
                "repaired {} ({})",
                count(repaired, "wave"),
                Repairs::within(&self.trace, self.scope()).in_words()
            )
        });
        learned.into_iter().chain(repaired).reduce(|a, b| format!("{a}, and {b}"))
    }

    /// The decoder knows no command and no label, so the words that name one are added here.
    fn with_advice(&self, problem: &Problem) -> String {
        match problem.kind {
            ProblemKind::StageBits => format!("{problem}; `unresolved --evidence` has the counts"),
            ProblemKind::ShaderMisfit(shader) => {
                let label =
                    self.shader(ShaderKey::Code(shader)).and_then(|row| row.label.as_deref());
                let label = label.map(|label| format!("{label}: ")).unwrap_or_default();
                format!(
                    "{label}{problem}; its recorded code may not be what ran, so capture again, or see \
                     `rgp-tui unresolved`"
                )
            }
            _ => problem.to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rgp_decoder::HwStage;
    use rgp_decoder::testing::Scenario;

    use super::*;

    #[test]
    fn a_pass_is_not_warned_of_another_s_missing_records() {
        let script = "push Whole; draw ps=a; run ps valu valu; drain; pop
            push Cut; draw ps=a; start ps; valu; valu; pop";
        let scenario = Scenario::new("gfx1100").shader("a", HwStage::Ps, "v_nop; v_nop; s_endpgm");
        let whole = Arc::new(Session::from_bytes(scenario.script(script).bytes()));
        let warning = |pass| whole.narrow(whole.find_pass(pass).unwrap()).shortfall();
        assert_eq!(warning("Whole"), None);
        assert!(warning("Cut").unwrap().starts_with("100% of the records"));
    }
}
