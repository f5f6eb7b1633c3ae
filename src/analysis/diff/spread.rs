//! Whether one set of waves is slower than another by more than chance.

use crate::analysis::lines::distribution::Tally;
use std::str::FromStr;

/// With fewer waves on either side, a shader is not judged.
pub const MIN_WAVES: usize = 10;
/// A change counts only if it is more than this many standard errors.
pub const STANDARD_ERRORS: f64 = 3.0;

/// The cycles of each of a shader's waves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub count: usize,
    pub mean: f64,
    /// The sample standard deviation. `None` for one wave.
    pub deviation: Option<f64>,
    pub min: u32,
    pub median: u32,
    pub p95: u32,
    pub max: u32,
}

impl Sample {
    /// `None` if there are no waves.
    pub fn of(cycles: &[u64]) -> Option<Self> {
        let cycles = cycles.iter().map(|&cycles| u32::try_from(cycles).unwrap_or(u32::MAX));
        let mut tally = Tally::default();
        cycles.clone().for_each(|cycles| tally.add(cycles));
        let (count, all) = (cycles.len(), tally.finish());
        let mean = all.mean()?;
        let squares: f64 = cycles.map(|cycles| (f64::from(cycles) - mean).powi(2)).sum();
        let deviation = (count > 1).then(|| (squares / (count - 1) as f64).sqrt());
        let (median, p95) = (all.quantile(50)?, all.quantile(95)?);
        Some(Self { count, mean, deviation, min: all.min()?, median, p95, max: all.max()? })
    }
}

/// How the mean changed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Change {
    /// After less before.
    pub cycles: f64,
    /// Of the mean before, so 1 is twice as slow. `None` if that was 0.
    pub share: Option<f64>,
    /// Of `cycles`, with each side's own variance (Welch). `None` if a side has one wave.
    pub standard_error: Option<f64>,
}

impl Change {
    pub fn between(before: &Sample, after: &Sample) -> Self {
        let cycles = after.mean - before.mean;
        let variance = |side: &Sample| Some(side.deviation?.powi(2) / side.count as f64);
        Self {
            cycles,
            share: (before.mean > 0.0).then(|| cycles / before.mean),
            standard_error: variance(before).zip(variance(after)).map(|(a, b)| (a + b).sqrt()),
        }
    }
}

/// The percentage that a change must pass to count.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Threshold(f64);

impl Threshold {
    pub fn percent(self) -> f64 {
        self.0
    }
}

impl FromStr for Threshold {
    type Err = &'static str;

    /// The sign is required, since `0.05` could mean either 5% or 0.05%.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let percent = text.trim().strip_suffix('%').and_then(|n| n.trim_end().parse::<f64>().ok());
        let percent = percent.filter(|percent| percent.is_finite() && percent.is_sign_positive());
        percent.map(Self).ok_or("expected a percentage that is not negative, such as 5% or 2.5%")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Slower,
    Faster,
    /// Within the threshold.
    Steady,
    /// Past the threshold, but by no more than chance can explain.
    InNoise,
    FewWaves,
    Added,
    Removed,
    /// A called function. Inlining moves cycles in and out of it, so only its callers are judged.
    Called,
}

impl Outcome {
    /// In the order of `outcome as usize`.
    pub const ALL: [Self; 8] = [
        Self::Slower,
        Self::Faster,
        Self::Steady,
        Self::InNoise,
        Self::FewWaves,
        Self::Added,
        Self::Removed,
        Self::Called,
    ];

    pub(super) fn judge(samples: [Option<Sample>; 2], threshold: Threshold) -> Self {
        let [Some(before), Some(after)] = samples.map(|side| side.filter(|s| s.count >= MIN_WAVES))
        else {
            return Self::FewWaves;
        };
        let change = Change::between(&before, &after);
        let noise = STANDARD_ERRORS * change.standard_error.unwrap_or(f64::INFINITY);
        let size = change.cycles.abs();
        if size * 100.0 <= threshold.0 * before.mean {
            Self::Steady
        } else if size <= noise {
            Self::InNoise
        } else if change.cycles > 0.0 {
            Self::Slower
        } else {
            Self::Faster
        }
    }

    pub fn name(self) -> &'static str {
        ["slower", "faster", "steady", "in-noise", "few-waves", "added", "removed", "called"]
            [self as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(before: &[u64], after: &[u64], threshold: &str) -> Outcome {
        let samples = [before, after].map(Sample::of);
        Outcome::judge(samples, threshold.parse().unwrap())
    }

    #[test]
    fn the_spread_and_the_standard_error_match_a_worked_case() {
        let before = Sample::of(&[996, 1, 1, 1, 1]).unwrap();
        assert_eq!((before.min, before.median, before.mean, before.max), (1, 1, 200.0, 996));
        // (4 * 199² + 796²) / 4
        assert_eq!(before.deviation, Some(198_005_f64.sqrt()));
        let change = Change::between(&before, &Sample::of(&[280, 320]).unwrap());
        assert_eq!((change.cycles, change.share), (100.0, Some(0.5)));
        assert!((change.standard_error.unwrap() - 40_001_f64.sqrt()).abs() < 1e-9);
        assert_eq!(Change::between(&before, &Sample::of(&[7]).unwrap()).standard_error, None);
    }

    #[test]
    fn a_change_must_pass_the_threshold() {
        assert_eq!(judge(&[100; 10], &[105; 10], "5%"), Outcome::Steady);
        assert_eq!(judge(&[100; 10], &[106; 10], "5%"), Outcome::Slower);
        assert_eq!(judge(&[100; 10], &[94; 10], "5%"), Outcome::Faster);
        assert_eq!(judge(&[100; 10], &[100; 10], "0%"), Outcome::Steady);
    }

    #[test]
    fn a_change_must_pass_three_standard_errors() {
        // Three standard errors are 30 cycles.
        let before = [70, 130].repeat(5);
        assert_eq!(judge(&before, &[129; 10], "5%"), Outcome::InNoise);
        assert_eq!(judge(&before, &[131; 10], "5%"), Outcome::Slower);
    }

    #[test]
    fn fewer_than_ten_waves_on_either_side_are_not_judged() {
        assert_eq!(judge(&[100; 9], &[900; 50], "5%"), Outcome::FewWaves);
        assert_eq!(judge(&[100; 50], &[900; 9], "5%"), Outcome::FewWaves);
        assert_eq!(judge(&[], &[900; 50], "5%"), Outcome::FewWaves);
    }

    #[test]
    fn a_threshold_is_a_percentage() {
        assert_eq!(" 2.5 %".parse(), Ok(Threshold(2.5)));
        for wrong in ["0.05", "", "%", "-1%", "nan%", "inf%", "5%%"] {
            assert!(wrong.parse::<Threshold>().is_err(), "{wrong}");
        }
    }
}
