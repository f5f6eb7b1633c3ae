//! The limits that make `diff` fail, and the words for what they could not see.

use crate::analysis::diff::{BEFORE, Outcome, Threshold};
use crate::session::{Comparison, Session};

/// Shaders that the message of a failure names. The report has them all.
const MAX_NAMED: usize = 5;
/// Shaders that are named for each reason why time was not judged.
const MAX_EXAMPLES: usize = 2;

#[derive(Clone, Copy)]
pub struct Gates {
    /// On each shader's cycles per wave.
    pub fail_above: Option<Threshold>,
    /// On the elapsed time of the frame or the pass.
    pub fail_elapsed_above: Option<Threshold>,
    /// The percentage of frame time that must be judged.
    pub require_judged: Option<f64>,
}

impl Gates {
    /// `None` if there is no gate.
    pub fn first_flag(self) -> Option<&'static str> {
        (self.fail_above.and(Some("--fail-above")))
            .or(self.fail_elapsed_above.and(Some("--fail-elapsed-above")))
            .or(self.require_judged.and(Some("--require-judged")))
    }

    /// A message for each gate that fails.
    pub fn failures(self, comparison: &Comparison<&Session>) -> Vec<String> {
        let failures = [
            self.fail_above.and_then(|threshold| slower_shaders(comparison, threshold)),
            self.fail_elapsed_above.and_then(|threshold| longer_elapsed(comparison, threshold)),
            self.require_judged.and_then(|least| too_little_judged(comparison, least)),
        ];
        failures.into_iter().flatten().collect()
    }
}

fn slower_shaders(comparison: &Comparison<&Session>, threshold: Threshold) -> Option<String> {
    let slower = comparison.pairs.iter().filter(|it| it.outcome(threshold) == Outcome::Slower);
    let slower: Vec<_> = slower.collect();
    let mut message = format!("slower by more than {}%:", threshold.percent());
    for pair in slower.iter().take(MAX_NAMED) {
        let share = pair.change().and_then(|change| change.share).unwrap_or(f64::INFINITY);
        message += &format!("\n  {} {:+.1}%", comparison.name(pair), 100.0 * share);
    }
    if let Some(more @ 1..) = slower.len().checked_sub(MAX_NAMED) {
        message += &format!("\n  and {more} more");
    }
    (!slower.is_empty()).then_some(message)
}

fn longer_elapsed(comparison: &Comparison<&Session>, threshold: Threshold) -> Option<String> {
    let elapsed = &comparison.overall;
    let (change, before) = (elapsed.change()?, elapsed.cycles()[BEFORE]? as f64);
    let name = elapsed.label.as_ref().map_or("the frame".into(), |it| format!("the pass \"{it}\""));
    threshold.is_passed_by(change, before).then(|| {
        let (grown, most) = (100.0 * change / before, threshold.percent());
        format!("{name} took longer by more than {most}%: {grown:+.1}%, or {change} cycles")
    })
}

fn too_little_judged(comparison: &Comparison<&Session>, least: f64) -> Option<String> {
    let judged = 100.0 * comparison.unjudged.judged;
    // Rounded down, so that it never reads as much as was required.
    let shown = (10.0 * judged).floor() / 10.0;
    (judged < least)
        .then(|| format!("only {shown}% of the frame time was judged, and {least}% is required"))
}

/// How much of AFTER's frame time was not judged, and then a line for each reason.
pub fn coverage(comparison: &Comparison<&Session>) -> String {
    let percent = |share: f64| match 100.0 * share {
        ..0.05 => "under 0.1%".into(),
        percent => format!("{percent:.1}%"),
    };
    let unjudged = &comparison.unjudged;
    let mut text = match unjudged.parts[..] {
        [] if unjudged.judged > 0.0 => return "All of the shaders' frame time was judged.".into(),
        [] => return "No frame time was judged.".into(),
        _ => format!("Not judged: {} of the shaders' frame time.", percent(1.0 - unjudged.judged)),
    };
    for part in &unjudged.parts {
        text += &format!("\n  {} because {}", percent(part.share), part.reason.description());
        for (&pair, mark) in part.pairs.iter().zip([':', ',']).take(MAX_EXAMPLES) {
            text += &format!("{mark} {}", comparison.name(&comparison.pairs[pair]));
        }
        if let Some(more @ 1..) = part.pairs.len().checked_sub(MAX_EXAMPLES) {
            text += &format!(" and {more} more");
        }
    }
    text
}
