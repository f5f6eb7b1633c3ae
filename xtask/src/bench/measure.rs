//! Samples, and the rows of the table of results.

use anyhow::Result;

#[derive(Clone, Copy)]
pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
    None,
}

pub fn row(measure: &str, value: f64, unit: &str, goal: Goal) {
    let (goal, is_met) = match goal {
        Goal::AtLeast(floor) => (format!("at least {floor}"), value >= floor),
        Goal::AtMost(ceiling) => (format!("at most {ceiling}"), value <= ceiling),
        Goal::None => (String::new(), true),
    };
    println!("| {measure} | {value:.2}{unit} | {goal}{} |", if is_met { "" } else { ": MISSED" });
}

/// One measure's seconds, a sample for each turn.
pub struct Samples(pub Vec<f64>);

impl Samples {
    pub fn median(&self) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[sorted.len() / 2]
    }

    /// The median of each turn's own ratio, since a shared machine's speed drifts between turns.
    pub fn over(&self, other: &Self) -> f64 {
        Self(self.0.iter().zip(&other.0).map(|(own, other)| own / other).collect()).median()
    }
}

/// Takes the measures in turn, so that a busy moment harms them all alike.
pub fn sample<const N: usize>(
    runs: u16,
    measures: [&dyn Fn() -> Result<f64>; N],
) -> Result<[Samples; N]> {
    let mut samples = [const { Samples(Vec::new()) }; N];
    for _ in 0..runs {
        for (measure, samples) in measures.iter().zip(&mut samples) {
            samples.0.push(measure()?);
        }
    }
    Ok(samples)
}
