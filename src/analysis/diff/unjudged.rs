//! The frame time of AFTER in which a slower shader would not have been seen, and why.

use std::collections::BTreeMap;

use rgp_decoder::HwStage;
use rgp_decoder::code::FunctionId;
use rgp_decoder::trace::{Trace, Wave};

use super::{AFTER, Outcome, Pair, Threshold};
use crate::analysis::frame::time::Launched;
use crate::analysis::waves::shaders::ShaderKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    FailedWaves,
    FewWaves,
    UnknownShader,
    Added,
    WaveSize,
}

impl Reason {
    pub fn name(self) -> &'static str {
        ["failed-waves", "few-waves", "unknown-shader", "added", "wave-size"][self as usize]
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::FailedWaves => "waves fit no code or are incomplete",
            Self::FewWaves => "too few waves were traced",
            Self::UnknownShader => "the shader is not known",
            Self::Added => "the shader is new",
            Self::WaveSize => "the wave size changed",
        }
    }

    fn of(pair: &Pair) -> Option<Self> {
        match pair.outcome(Threshold::default()) {
            Outcome::FewWaves if pair.lost_its_waves() => Some(Self::FailedWaves),
            Outcome::FewWaves => Some(Self::FewWaves),
            Outcome::Added => Some(Self::Added),
            Outcome::WaveSize => Some(Self::WaveSize),
            Outcome::Called | Outcome::Removed => Some(Self::UnknownShader),
            Outcome::Slower | Outcome::Faster | Outcome::Steady | Outcome::InNoise => None,
        }
    }
}

/// The time that was not judged for one reason.
#[derive(Clone, Debug)]
pub struct Part {
    pub reason: Reason,
    /// Of the frame time of the compared shaders, from 0 to 1.
    pub share: f64,
    /// Places among the pairs, those with most of that time first.
    pub pairs: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Unjudged {
    /// Largest first.
    pub parts: Vec<Part>,
    /// The share of the frame time that is in none of them. It is 0 if there is no frame time.
    pub judged: f64,
}

impl Unjudged {
    /// Divides the time of each of AFTER's launches among its traced waves, by their lifetimes.
    /// `counts_unknown` says whether time of an unknown shader belongs to the comparison.
    pub fn new<'a>(
        trace: &Trace,
        launches: impl Iterator<Item = &'a Launched>,
        pairs: &[Pair],
        counts_unknown: impl Fn(ShaderKey) -> bool,
    ) -> Self {
        let places = pairs.iter().enumerate().filter_map(|(place, pair)| {
            Some((pair.versions[AFTER].as_ref()?.function, (place, Reason::of(pair))))
        });
        let places: BTreeMap<_, _> = places.collect();
        let mut times = BTreeMap::<Option<Reason>, BTreeMap<Option<usize>, f64>>::new();
        let mut add = |key: ShaderKey, is_counted: bool, cycles: f64| {
            let (place, reason) = match key.function().map(|function| places.get(&function)) {
                Some(Some(&(place, reason))) => {
                    (Some(place), reason.or((!is_counted).then_some(Reason::FailedWaves)))
                }
                None if counts_unknown(key) => (None, Some(Reason::UnknownShader)),
                _ => return,
            };
            *times.entry(reason).or_default().entry(place).or_default() += cycles;
        };
        let traced = traced_waves(trace);
        let lifetime = |wave: &&Wave| wave.lifetime().unwrap_or(0) as f64;
        for launched in launches.filter(|it| it.cycles > 0.0) {
            let waves =
                traced.get(&(launched.event, launched.stage)).map_or(&[][..], Vec::as_slice);
            let lifetimes: f64 = waves.iter().map(lifetime).sum();
            if lifetimes == 0.0 {
                add(launched.shader, true, launched.cycles);
            }
            for wave in waves.iter().filter(|wave| lifetime(wave) > 0.0) {
                let key = intended_shader(trace, wave).map_or(ShaderKey::of(wave), ShaderKey::Code);
                add(
                    key,
                    wave.verdict.enters_statistics(),
                    launched.cycles * lifetime(wave) / lifetimes,
                );
            }
        }
        Self::of_times(times)
    }

    fn of_times(mut times: BTreeMap<Option<Reason>, BTreeMap<Option<usize>, f64>>) -> Self {
        let all: f64 = times.values().flat_map(BTreeMap::values).sum();
        let judged = times.remove(&None).map_or(0.0, |it| it.values().sum::<f64>() / all);
        let parts = times.into_iter().filter_map(|(reason, times)| {
            let mut times = Vec::from_iter(times);
            times.sort_by(|a, b| b.1.total_cmp(&a.1));
            let share = times.iter().map(|(_, cycles)| cycles).sum::<f64>() / all;
            Some(Part {
                reason: reason?,
                share,
                pairs: times.iter().filter_map(|it| it.0).collect(),
            })
        });
        let mut parts: Vec<_> = parts.collect();
        parts.sort_by(|a, b| b.share.total_cmp(&a.share));
        Self { parts, judged }
    }
}

/// The shader that a wave ran or, if it fits no code, the one that its event had bound.
pub fn intended_shader(trace: &Trace, wave: &Wave) -> Option<FunctionId> {
    wave.shader.or_else(|| trace.events.get(wave.event? as usize)?.shaders[wave.stage? as usize])
}

/// By the event and the stage of the [`Launched`] that has their time.
fn traced_waves(trace: &Trace) -> BTreeMap<(Option<u32>, Option<HwStage>), Vec<&Wave>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for wave in &trace.waves {
        groups.entry((wave.event, wave.stage)).or_default().push(wave);
        let launches =
            |event: u32| trace.events.get(event as usize)?.waves_launched[wave.stage? as usize];
        if wave.event.is_some_and(|event| launches(event).is_none()) {
            groups.entry((None, wave.stage)).or_default().push(wave);
        }
    }
    groups
}
