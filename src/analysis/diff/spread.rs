//! Whether one set of waves is slower than another by more than chance.

use crate::analysis::lines::distribution::Distribution;
use statrs::distribution::{ContinuousCDF, StudentsT};
use std::str::FromStr;

/// With fewer waves on either side, a shader is not judged.
pub const MIN_WAVES: usize = 10;
/// A change never counts unless it is more than this many standard errors.
const STANDARD_ERRORS: f64 = 3.0;
/// In one of this many comparisons of equal work, chance makes some shader `slower`.
pub const RUNS_PER_FALSE_ALARM: u32 = 100;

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
        let (count, all) = (cycles.len(), Distribution::from_iter(cycles.clone()));
        let mean = all.mean()?;
        let squares: f64 = cycles.map(|cycles| (f64::from(cycles) - mean).powi(2)).sum();
        let deviation = (count > 1).then(|| (squares / (count - 1) as f64).sqrt());
        let (median, p95) = (all.quantile(50)?, all.quantile(95)?);
        Some(Self { count, mean, deviation, min: all.min()?, median, p95, max: all.max()? })
    }
}

/// Whether the means differ by more than chance can explain, if `shaders` are tested at once.
///
/// This is Welch's t-test, one-sided, with Bonferroni's correction. Each side has at least two waves.
fn is_significant(sides: [&Sample; 2], shaders: usize) -> bool {
    let size = (sides[1].mean - sides[0].mean).abs();
    let [m, n] = sides.map(|side| side.count as f64);
    let [u, v] = sides.map(|side| side.deviation.unwrap_or(0.0).powi(2));
    let welch = u / m + v / n;
    if welch == 0.0 {
        return size > 0.0;
    }
    let degrees_of_freedom =
        welch.powi(2) / ((u / m).powi(2) / (m - 1.0) + (v / n).powi(2) / (n - 1.0));
    // Lifetimes have a long tail. A small sample often misses it, and then seems both fast and
    // steady beside a large one. The pooled variance knows of the tail.
    let pooled = ((m - 1.0) * u + (n - 1.0) * v) / (m + n - 2.0) * (1.0 / m + 1.0 / n);
    let t = size / welch.max(pooled).sqrt();
    let level = 1.0 / (f64::from(RUNS_PER_FALSE_ALARM) * shaders as f64);
    t > STANDARD_ERRORS
        && StudentsT::new(0.0, 1.0, degrees_of_freedom).is_ok_and(|chance| chance.sf(t) < level)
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

    pub fn is_passed_by(self, change: f64, before: f64) -> bool {
        change * 100.0 > self.0 * before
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
    /// A wave has another number of lanes, and so does another amount of work.
    WaveSize,
}

impl Outcome {
    /// In the order of `outcome as usize`.
    pub const ALL: [Self; 9] = [
        Self::Slower,
        Self::Faster,
        Self::Steady,
        Self::InNoise,
        Self::FewWaves,
        Self::Added,
        Self::Removed,
        Self::Called,
        Self::WaveSize,
    ];

    /// `shaders` is how many are judged in the same comparison.
    pub(super) fn judge(
        samples: [Option<Sample>; 2],
        threshold: Threshold,
        shaders: usize,
    ) -> Self {
        let [Some(before), Some(after)] = samples.map(|side| side.filter(|s| s.count >= MIN_WAVES))
        else {
            return Self::FewWaves;
        };
        let change = Change::between(&before, &after);
        if !threshold.is_passed_by(change.cycles.abs(), before.mean) {
            Self::Steady
        } else if !is_significant([&before, &after], shaders) {
            Self::InNoise
        } else if change.cycles > 0.0 {
            Self::Slower
        } else {
            Self::Faster
        }
    }

    /// Whether a regression of the shader's waves would have been seen.
    pub fn is_judged(self) -> bool {
        matches!(self, Self::Slower | Self::Faster | Self::Steady | Self::InNoise)
    }

    pub fn name(self) -> &'static str {
        [
            "slower",
            "faster",
            "steady",
            "in-noise",
            "few-waves",
            "added",
            "removed",
            "called",
            "wave-size",
        ][self as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(before: &[u64], after: &[u64], threshold: &str) -> Outcome {
        let samples = [before, after].map(Sample::of);
        Outcome::judge(samples, threshold.parse().unwrap(), 1)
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
    fn the_more_shaders_are_judged_the_larger_a_change_must_be() {
        // The standard error is 10 cycles, with 9 degrees of freedom. Tables of Student's t give
        // 4.297 for one chance in 1,000, and 6.010 for one in 10,000.
        let samples = |after| [&[70, 130].repeat(5)[..], &[after; 10]].map(Sample::of);
        let judge = |after, shaders| Outcome::judge(samples(after), Threshold(5.0), shaders);
        assert_eq!([judge(142, 10), judge(143, 10)], [Outcome::InNoise, Outcome::Slower]);
        assert_eq!([judge(160, 100), judge(161, 100)], [Outcome::InNoise, Outcome::Slower]);
    }

    /// Draws the lifetime of a wave.
    type Lifetimes = fn(&mut fastrand::Rng) -> f64;

    const BELL: Lifetimes = |random| 1000.0 + 200.0 * normal(random);
    const LONG_TAIL: Lifetimes = |random| 1000.0 * (0.5 * normal(random)).exp();
    /// A third of the waves leave early.
    const TWO_PATHS: Lifetimes =
        |random| BELL(random) * if random.u8(..3) == 0 { 0.3 } else { 1.0 };

    fn normal(random: &mut fastrand::Rng) -> f64 {
        (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
    }

    /// Of `runs` comparisons of 300 shaders, those that fail at 5%. The first shader's waves take
    /// `slowdown` times as long after, and all others are drawn alike on both sides.
    fn failures(runs: usize, lifetimes: Lifetimes, waves: [usize; 2], slowdown: f64) -> usize {
        const SHADERS: usize = 300;
        let mut random = fastrand::Rng::with_seed(17);
        let mut sample = |waves: usize, factor: f64| {
            let cycles = (0..waves).map(|_| (factor * lifetimes(&mut random)) as u64);
            Sample::of(&cycles.collect::<Vec<_>>())
        };
        let mut is_slower = |shader: usize| {
            let factor = if shader == 0 { slowdown } else { 1.0 };
            let samples = [sample(waves[0], 1.0), sample(waves[1], factor)];
            Outcome::judge(samples, Threshold(5.0), SHADERS) == Outcome::Slower
        };
        (0..runs).filter(|_| (0..SHADERS).any(&mut is_slower)).count()
    }

    #[test]
    fn equal_shaders_fail_about_one_comparison_in_a_hundred() {
        let failed = [BELL, LONG_TAIL, TWO_PATHS].map(|it| failures(200, it, [10, 10], 1.0));
        // Six are expected, and this leaves room for chance.
        assert!(failed.iter().sum::<usize>() <= 14, "{failed:?}, each of 200");
    }

    #[test]
    fn a_small_sample_that_misses_the_long_tail_is_no_alarm() {
        let failed = failures(40, LONG_TAIL, [10, 60], 1.0);
        assert!(failed <= 1, "{failed} of 40");
    }

    #[test]
    fn one_slower_shader_among_three_hundred_is_still_found() {
        for (waves, slowdown) in [(10, 2.2), (50, 1.3), (300, 1.12)] {
            let failed = failures(40, BELL, [waves; 2], slowdown);
            assert!(failed >= 38, "{waves} waves: {failed} of 40");
        }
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
