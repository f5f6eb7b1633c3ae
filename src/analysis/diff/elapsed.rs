//! How long the frame, its passes and its events took in each capture.

use std::collections::{BTreeMap, BTreeSet};

use rgp_decoder::code::Program;
use rgp_decoder::trace::Trace;

use super::fingerprint::{Fingerprint, hash};
use super::{AFTER, BEFORE, matching};
use crate::analysis::frame::clock::Span;
use crate::analysis::frame::events::{EventRange, Events, Figures, label_of_event};
use crate::analysis::frame::passes::{Pass, Passes, shared_labels};
use crate::analysis::frame::time::FrameTime;

/// A time counts as unchanged if it moved by less than this part of itself,
const LEAST_CHANGE: f64 = 0.01;
/// or by less than this part of the frame.
const LEAST_OF_FRAME: f64 = 0.002;

/// One capture's frame.
pub struct Frame<'a> {
    pub program: &'a Program,
    pub trace: &'a Trace,
    pub events: &'a Events,
    pub passes: &'a Passes,
    pub time: &'a FrameTime,
    /// The only pass to compare. Both captures have one, or neither.
    pub pass: Option<&'a Pass>,
}

/// The frame, a pass or an event, as one capture has it.
#[derive(Clone, Debug)]
pub struct Work {
    /// In rising order.
    pub events: Vec<u32>,
    /// From its first wave's start to its last one's end. `None` if the trace does not tell.
    pub cycles: Option<u64>,
    /// Some of its waves are missing from the trace, or may be a neighbour's.
    pub is_uncertain: bool,
}

/// The same work in both captures.
#[derive(Clone, Debug)]
pub struct Elapsed {
    pub label: Option<String>,
    /// At least one is there.
    pub sides: [Option<Work>; 2],
}

impl Elapsed {
    pub fn cycles(&self) -> [Option<u64>; 2] {
        self.sides.each_ref().map(|side| side.as_ref()?.cycles)
    }

    /// After less before. Work that a capture lacks counts as 0 there.
    pub fn change(&self) -> Option<f64> {
        let [before, after] =
            self.sides.each_ref().map(|it| it.as_ref().map_or(Some(0), |it| it.cycles));
        Some(after? as f64 - before? as f64)
    }

    /// The change as a part of the time before. `None` unless both captures have the work.
    pub fn share(&self) -> Option<f64> {
        let [before, after] = self.cycles();
        relative_change([before? as f64, after? as f64])
    }

    pub fn is_uncertain(&self) -> bool {
        self.sides.iter().flatten().any(|work| work.is_uncertain)
    }

    /// The first event of each side.
    pub fn first_events(&self) -> [Option<u32>; 2] {
        self.sides.each_ref().map(|side| side.as_ref()?.events.first().copied())
    }

    /// Its [`Self::edit`], or else whether it is uncertain.
    pub fn note(&self) -> Option<&'static str> {
        self.edit().or(self.is_uncertain().then_some("uncertain"))
    }

    /// `added` or `removed`, if only one capture has the work.
    pub fn edit(&self) -> Option<&'static str> {
        match self.sides {
            [None, _] => Some("added"),
            [_, None] => Some("removed"),
            _ => None,
        }
    }
}

/// After less before, as a part of before. `None` if only before is 0.
pub fn relative_change([before, after]: [f64; 2]) -> Option<f64> {
    if before == after { Some(0.0) } else { (before > 0.0).then(|| after / before - 1.0) }
}

#[derive(Clone, Debug)]
pub struct ElapsedTimes {
    /// The whole frame, whatever the pass.
    pub frame: Elapsed,
    /// In the order of AFTER, and then those that only BEFORE has.
    pub passes: Vec<Elapsed>,
    /// In the order of the frame, each with its place in `passes`.
    pub events: Vec<(Elapsed, usize)>,
}

impl ElapsedTimes {
    pub fn new(frames: [&Frame; 2]) -> Self {
        let aligned = align_events(frames);
        let paired = pair_passes(frames, &aligned);
        let mut places = BTreeMap::new();
        for (place, both) in paired.iter().enumerate() {
            for (side, pass) in both.iter().enumerate() {
                places.extend(pass.as_ref().map(|pass| ((side, pass.is_label, &pass.name), place)));
            }
        }
        let events = aligned.iter().filter_map(|numbers| {
            let (side, number) =
                [AFTER, BEFORE].into_iter().find_map(|it| Some((it, numbers[it]?)))?;
            let pass = frames[side].pass.or(frames[side].passes.of_event(number))?;
            let label = label_of_event(frames[side].trace, number).map(str::to_owned);
            let sides = [BEFORE, AFTER].map(|side| Some(frames[side].measure(&[numbers[side]?])));
            Some((Elapsed { label, sides }, *places.get(&(side, pass.is_label, &pass.name))?))
        });
        let passes = paired.iter().map(|both| Elapsed {
            label: both.iter().flatten().last().map(|pass| pass.name.clone()),
            sides: [BEFORE, AFTER]
                .map(|side| Some(frames[side].measure(&both[side].as_ref()?.events))),
        });
        let frame = Elapsed { label: None, sides: frames.map(|frame| Some(frame.whole())) };
        Self { frame, passes: passes.collect(), events: events.collect() }
    }

    /// Keeps the events that either capture has among `wanted`, and their passes.
    pub fn retain(&mut self, wanted: [BTreeSet<u32>; 2]) {
        self.events.retain(|(event, _)| {
            let mut sides = event.first_events().into_iter().zip(&wanted);
            sides.any(|(number, wanted)| number.is_some_and(|it| wanted.contains(&it)))
        });
        let kept: BTreeSet<usize> = self.events.iter().map(|&(_, pass)| pass).collect();
        let kept = Vec::from_iter(kept);
        self.passes = kept.iter().map(|&pass| self.passes[pass].clone()).collect();
        for (_, pass) in &mut self.events {
            *pass = kept.partition_point(|earlier| earlier < pass);
        }
    }

    /// Whether a change of some cycles is too small to show.
    pub fn is_negligible(&self, [before, after]: [f64; 2]) -> bool {
        let frame = self.frame.cycles()[BEFORE].unwrap_or(0) as f64;
        before == after
            || (after - before).abs() < f64::max(LEAST_CHANGE * before, LEAST_OF_FRAME * frame)
    }

    /// Whether both captures have the work, and no change of its time is known that is worth a row.
    pub fn is_unchanged(&self, work: &Elapsed) -> bool {
        match work.cycles() {
            [Some(before), Some(after)] => self.is_negligible([before as f64, after as f64]),
            [None, None] => work.edit().is_none(),
            _ => false,
        }
    }
}

impl Frame<'_> {
    fn figures(&self, event: u32) -> Figures {
        self.events.position(event).map(|node| self.events.nodes[node].figures).unwrap_or_default()
    }

    /// Those to compare.
    fn numbers(&self) -> Vec<u32> {
        self.pass
            .map_or_else(|| (0..self.trace.events.len() as u32).collect(), |it| it.events.clone())
    }

    fn whole(&self) -> Work {
        Work {
            events: (0..self.trace.events.len() as u32).collect(),
            cycles: self.time.cycles(),
            is_uncertain: self
                .trace
                .streams
                .iter()
                .any(|stream| stream.faults.iter().any(|fault| fault.kind.spoils_running_waves())),
        }
    }

    /// A label can come back later in the frame. The time between its runs of events is not its own.
    fn measure(&self, events: &[u32]) -> Work {
        let runs = events.chunk_by(|a, b| a + 1 == *b).filter_map(|run| {
            run.iter().filter_map(|&event| self.figures(event).span).reduce(Span::join)
        });
        let spans = Span::union(runs.collect());
        let figures = || events.iter().map(|&event| self.figures(event));
        let is_outside = |event: u32| events.binary_search(&event).is_err();
        let is_split = |EventRange(first, last)| is_outside(first) || is_outside(last);
        let is_known = !spans.is_empty() || figures().all(|it| it.waves_launched == Some(0));
        Work {
            events: events.to_vec(),
            cycles: is_known.then(|| spans.iter().map(|span| span.cycles()).sum()),
            is_uncertain: figures().any(|it| it.at_least || it.mixed_with.is_some_and(is_split)),
        }
    }

    /// Events match as instructions do. The label and the call must agree, and the shaders and
    /// the number of waves decide between candidates.
    fn fingerprints(&self, numbers: &[u32], other: &Trace) -> Vec<Fingerprint> {
        // A label around the whole frame may hold the frame's number.
        let mut ignored = shared_labels(self.trace, self.trace.events.iter());
        ignored.retain(|&text| other.labels.iter().all(|label| label.text != text));
        let fingerprint = |&number: &u32| {
            let event = &self.trace.events[number as usize];
            let label = label_of_event(self.trace, number).filter(|it| !ignored.contains(it));
            let code = event.shaders.map(|it| Some(self.program.function(it?).code_hash));
            let opcode = hash((label, &event.call));
            Fingerprint { opcode, shape: hash(code), text: hash((code, event.waves_launched)) }
        };
        numbers.iter().map(fingerprint).collect()
    }
}

/// Each event's number in both captures, in the order of the frame.
fn align_events(frames: [&Frame; 2]) -> Vec<[Option<u32>; 2]> {
    let numbers = frames.map(Frame::numbers);
    let [before, after] = [BEFORE, AFTER]
        .map(|side| frames[side].fingerprints(&numbers[side], frames[1 - side].trace));
    let (mut aligned, mut next) = (Vec::new(), [0, 0]);
    for [i, j] in matching::align(&before, &after).into_iter().chain([[before.len(), after.len()]])
    {
        aligned.extend(numbers[BEFORE][next[BEFORE]..i].iter().map(|&it| [Some(it), None]));
        aligned.extend(numbers[AFTER][next[AFTER]..j].iter().map(|&it| [None, Some(it)]));
        aligned.extend(numbers[BEFORE].get(i).map(|&it| [Some(it), Some(numbers[AFTER][j])]));
        next = [i + 1, j + 1];
    }
    aligned
}

/// Labels pair by their text. Other passes pair if neither shares an event with a third, since a
/// barrier that splits a pass in two does not make it faster.
fn pair_passes(frames: [&Frame; 2], aligned: &[[Option<u32>; 2]]) -> Vec<[Option<Pass>; 2]> {
    if frames[AFTER].pass.is_some() {
        return vec![frames.map(|frame| frame.pass.cloned())];
    }
    // A pass is known by its first event.
    let mut sharers = [BEFORE, AFTER].map(|_| BTreeMap::<u32, BTreeSet<u32>>::new());
    for numbers in aligned {
        let first = |side: usize| Some(frames[side].passes.of_event(numbers[side]?)?.events[0]);
        if let [Some(before), Some(after)] = [BEFORE, AFTER].map(first) {
            sharers[BEFORE].entry(before).or_default().insert(after);
            sharers[AFTER].entry(after).or_default().insert(before);
        }
    }
    let only_sharer = |side: usize, pass: &Pass| {
        let others = sharers[side].get(&pass.events[0]).filter(|others| others.len() == 1)?;
        frames[1 - side].passes.of_event(*others.first()?)
    };
    let labelled = frames.map(|frame| {
        let passes = frame.passes.all.iter().filter(|pass| pass.is_label);
        passes.map(|pass| (&pass.name, pass)).collect::<BTreeMap<_, _>>()
    });
    let partner = |side: usize, pass: &Pass| match pass.is_label {
        // One event outside the outermost label changes the depth at which labels are passes.
        true => (labelled[1 - side].get(&pass.name).map(|&it| it.clone()))
            .or_else(|| Pass::labelled(frames[1 - side].trace, &pass.name)),
        false => only_sharer(side, pass)
            .filter(|other| !other.is_label && only_sharer(1 - side, other).is_some())
            .cloned(),
    };
    let of_after = frames[AFTER].passes.all.iter().map(|it| [partner(AFTER, it), Some(it.clone())]);
    let of_before = frames[BEFORE].passes.all.iter().filter_map(|pass| {
        let partner = partner(BEFORE, pass);
        let is_listed = match pass.is_label {
            true => labelled[AFTER].contains_key(&pass.name),
            false => partner.is_some(),
        };
        (!is_listed).then(|| [Some(pass.clone()), partner])
    });
    of_after.chain(of_before).collect()
}
