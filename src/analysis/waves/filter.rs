//! Sets of waves, and the spread of their lifetimes.

use std::fmt;
use std::str::FromStr;

use rgp_decoder::trace::{Trace, Wave};

/// Narrows a set of waves: first to an event, then by `pick`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WaveFilter {
    pub event: Option<u32>,
    pub pick: Pick,
}

/// Parsed from, and shown as, `all`, `fastest`, `median`, `slowest`, `812`, `p95..` or `100..200`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pick {
    /// Whatever their verdict.
    #[default]
    All,
    Fastest,
    Median,
    Slowest,
    /// Both ends are included.
    Lifetimes(Option<Bound>, Option<Bound>),
    /// By its number.
    One(u32),
}

/// What a report's `--wave` takes: a [`Pick`], or a list such as `1,2,3`.
#[derive(Clone, Debug, PartialEq)]
pub enum WaveChoice {
    Pick(Pick),
    /// Two or more, in rising order.
    Numbers(Vec<u32>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    Cycles(u64),
    /// From 0 to 100.
    Percentile(f64),
}

impl WaveFilter {
    /// Keeps the order of `waves`. Only waves that enter statistics are picked by their lifetime.
    pub fn apply(&self, trace: &Trace, waves: &[u32]) -> Vec<u32> {
        let wave = |number: u32| &trace.waves[number as usize];
        let in_event = |&number: &u32| self.event.is_none() || wave(number).event == self.event;
        let mut waves: Vec<u32> = waves.iter().copied().filter(in_event).collect();
        let bounds = match self.pick {
            Pick::All => return waves,
            Pick::One(chosen) => return Vec::from_iter(waves.contains(&chosen).then_some(chosen)),
            Pick::Fastest => [Some(Bound::Percentile(0.0)); 2],
            Pick::Median => [Some(Bound::Percentile(50.0)); 2],
            Pick::Slowest => [Some(Bound::Percentile(100.0)); 2],
            Pick::Lifetimes(from, to) => [from, to],
        };
        let lifetimes = Lifetimes::new(trace, &waves);
        let [from, to] = bounds.map(|bound| match bound? {
            Bound::Cycles(cycles) => Some(cycles),
            Bound::Percentile(percent) => lifetimes.percentile(percent),
        });
        let range = from.unwrap_or(0)..=to.unwrap_or(u64::MAX);
        waves.retain(|&number| counted_lifetime(wave(number)).is_some_and(|l| range.contains(&l)));
        if !matches!(self.pick, Pick::Lifetimes(..)) {
            waves.truncate(1);
        }
        waves
    }
}

fn counted_lifetime(wave: &Wave) -> Option<u64> {
    wave.lifetime().filter(|_| wave.verdict.enters_statistics())
}

/// The lifetimes of the waves that enter statistics, shortest first.
#[derive(Clone, Debug, Default)]
pub struct Lifetimes(pub Vec<u64>);

impl Lifetimes {
    pub fn new(trace: &Trace, waves: &[u32]) -> Self {
        let waves = waves.iter().map(|&number| &trace.waves[number as usize]);
        let mut lifetimes: Vec<_> = waves.filter_map(counted_lifetime).collect();
        lifetimes.sort_unstable();
        Self(lifetimes)
    }

    /// By nearest rank, so it is the lifetime of a real wave.
    pub fn percentile(&self, percent: f64) -> Option<u64> {
        let rank = (percent * self.0.len() as f64 / 100.0).ceil() as usize;
        self.0.get(rank.saturating_sub(1)).copied()
    }

    /// The number of waves in each of `bins` equal steps from the shortest to the longest.
    pub fn histogram(&self, bins: usize) -> Vec<u64> {
        let mut counts = vec![0; bins];
        if let (Some(&least), Some(&most), 1..) = (self.0.first(), self.0.last(), bins) {
            for &lifetime in &self.0 {
                let bin =
                    u128::from(lifetime - least) * bins as u128 / (u128::from(most - least) + 1);
                counts[bin as usize] += 1;
            }
        }
        counts
    }
}

/// The number of a wave or an event, with or without the `#` that tables put in front.
pub fn parse_number(text: &str) -> Result<u32, String> {
    let number = text.trim().trim_start_matches('#').parse();
    number.map_err(|_| "give one number, such as 27 or #27".into())
}

impl WaveChoice {
    /// The waves that it names by their numbers.
    pub fn numbers(&self) -> &[u32] {
        match self {
            Self::Pick(Pick::One(number)) => std::slice::from_ref(number),
            Self::Pick(_) => &[],
            Self::Numbers(numbers) => numbers,
        }
    }

    /// Of `waves`, those of `event` that it chooses, in the same order.
    pub fn apply(&self, trace: &Trace, event: Option<u32>, waves: &[u32]) -> Vec<u32> {
        match self {
            &Self::Pick(pick) => WaveFilter { event, pick }.apply(trace, waves),
            Self::Numbers(numbers) => {
                let mut waves = WaveFilter { event, pick: Pick::All }.apply(trace, waves);
                waves.retain(|wave| numbers.binary_search(wave).is_ok());
                waves
            }
        }
    }
}

impl FromStr for WaveChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // In a range of lifetimes, commas group the digits.
        if !text.contains(',') || text.contains("..") {
            return Pick::parse(text).map(Self::Pick);
        }
        // `1,024` is one number, and must not pass for waves 1 and 24.
        let is_grouped = |item: &str| item.len() == 3 && item.starts_with('0');
        let items =
            text.split(',').map(|item| parse_number(item).ok().filter(|_| !is_grouped(item)));
        let mut numbers = items.collect::<Option<Vec<_>>>().ok_or(
            "a list holds only the numbers of waves, with no comma inside one, such as 7,812,1024",
        )?;
        numbers.sort_unstable();
        numbers.dedup();
        Ok(if let [one] = numbers[..] {
            Self::Pick(Pick::One(one))
        } else {
            Self::Numbers(numbers)
        })
    }
}

impl fmt::Display for WaveChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pick(pick) => pick.fmt(f),
            Self::Numbers(all) => {
                f.write_str(&Vec::from_iter(all.iter().map(u32::to_string)).join(","))
            }
        }
    }
}

/// For the viewer, which takes no list.
impl FromStr for Pick {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse()? {
            WaveChoice::Pick(pick) => Ok(pick),
            WaveChoice::Numbers(_) => Err("the viewer shows one wave at a time; give one number, \
                                           or the list to `rgp-tui annotate --wave`"
                .into()),
        }
    }
}

impl Pick {
    fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let bound = |text: &str| match text.trim() {
            "" => Some(None),
            text => Bound::parse(text).map(Some),
        };
        let pick = match (text.as_str(), text.split_once("..")) {
            ("all", _) => Some(Self::All),
            ("fastest", _) => Some(Self::Fastest),
            ("median", _) => Some(Self::Median),
            ("slowest", _) => Some(Self::Slowest),
            (_, Some((from, to))) => bound(from).zip(bound(to)).map(|(a, b)| Self::Lifetimes(a, b)),
            (number, None) => parse_number(number).ok().map(Self::One),
        };
        pick.ok_or_else(|| {
            "give a wave's number, all, fastest, median, slowest, \
             or a range of lifetimes such as p95.. or 1000..2000"
                .into()
        })
    }
}

impl Bound {
    fn parse(text: &str) -> Option<Self> {
        match text.strip_prefix('p') {
            Some(percent) => {
                percent.parse().ok().filter(|p| (0.0..=100.0).contains(p)).map(Self::Percentile)
            }
            None => text.replace([',', '_'], "").parse().ok().map(Self::Cycles),
        }
    }
}

impl fmt::Display for Pick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = |bound| match bound {
            Some(Bound::Cycles(cycles)) => cycles.to_string(),
            Some(Bound::Percentile(percent)) => format!("p{percent}"),
            None => String::new(),
        };
        match *self {
            Self::All => f.write_str("all"),
            Self::Fastest => f.write_str("fastest"),
            Self::Median => f.write_str("median"),
            Self::Slowest => f.write_str("slowest"),
            Self::Lifetimes(from, to) => write!(f, "{}..{}", bound(from), bound(to)),
            Self::One(number) => write!(f, "{number}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pick_is_shown_as_it_is_typed() {
        for text in ["all", "fastest", "median", "slowest", "812", "p95..", "..p99.5", "100..200"] {
            assert_eq!(text.parse::<Pick>().unwrap().to_string(), text);
        }
        assert_eq!(" 1,000 .. P50".parse::<Pick>().unwrap().to_string(), "1000..p50");
        for text in ["", "-1", "p101..", "pnan..", "1...2", "some"] {
            assert!(text.parse::<Pick>().is_err(), "{text}");
        }
    }

    #[test]
    fn commas_make_a_list_unless_they_group_digits() {
        let shown = |text: &str| text.parse::<WaveChoice>().map(|choice| choice.to_string());
        assert_eq!(shown("3, #1,0,3").unwrap(), "0,1,3");
        assert_eq!("7,7".parse(), Ok(Pick::One(7)));
        assert_eq!(shown("1,000..2,500").unwrap(), "1000..2500");
        for text in ["1,024", "1,", ",", "1,slowest"] {
            assert!(shown(text).unwrap_err().starts_with("a list holds"), "{text}");
        }
        assert!("1,2".parse::<Pick>().unwrap_err().contains("one wave at a time"));
    }

    #[test]
    fn percentiles_and_bins_hold_real_waves() {
        let lifetimes = Lifetimes(vec![1, 1, 1, 1, 996]);
        let found = [0.0, 50.0, 80.0, 95.0, 100.0].map(|percent| lifetimes.percentile(percent));
        assert_eq!(found, [1, 1, 1, 996, 996].map(Some));
        assert_eq!(lifetimes.histogram(3), [4, 0, 1]);
        assert_eq!(Lifetimes::default().percentile(50.0), None);
    }
}
