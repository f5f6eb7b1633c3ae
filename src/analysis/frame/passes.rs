//! The frame's passes: its outermost labels, or without any the events between two barriers.

use std::collections::BTreeSet;

use rgp_decoder::trace::{Event, Trace};

/// A named set of events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pass {
    /// A label's text, or such as `events 3-7` for events that no label groups.
    pub name: String,
    pub is_label: bool,
    /// In rising order.
    pub events: Vec<u32>,
}

impl Pass {
    pub fn holds(&self, event: Option<u32>) -> bool {
        let Some((event, first)) = event.zip(self.events.first()) else { return false };
        // This is asked of every wave, and the events of most passes follow one another.
        self.events.get(event.wrapping_sub(*first) as usize) == Some(&event)
            || self.events.binary_search(&event).is_ok()
    }

    /// The events under any label with this text, at any depth. `None` if there are none.
    pub fn labelled(trace: &Trace, text: &str) -> Option<Self> {
        let mut inside = Vec::<bool>::with_capacity(trace.labels.len());
        for label in &trace.labels {
            inside.push(label.text == text || label.parent.is_some_and(|it| inside[it.index()]));
        }
        let events = (0..).zip(&trace.events);
        let events = events.filter(|(_, event)| event.label.is_some_and(|it| inside[it.index()]));
        let events: Vec<u32> = events.map(|(number, _)| number).collect();
        (!events.is_empty()).then(|| Self { name: text.to_owned(), is_label: true, events })
    }
}

/// The events that a figure is taken over.
#[derive(Clone, Copy, Debug, Default)]
pub enum Scope<'a> {
    #[default]
    All,
    Pass(&'a Pass),
    Event(u32),
}

impl Scope<'_> {
    /// Only [`Self::All`] holds an unknown event.
    pub fn holds(self, event: Option<u32>) -> bool {
        match self {
            Self::All => true,
            Self::Pass(pass) => pass.holds(event),
            Self::Event(own) => event == Some(own),
        }
    }
}

/// One event, or all.
impl From<Option<u32>> for Scope<'_> {
    fn from(event: Option<u32>) -> Self {
        event.map_or(Self::All, Self::Event)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Passes {
    /// In order of their first event. Labels with the same text are one pass.
    pub all: Vec<Pass>,
    /// How many labels enclose every event. The passes are the labels at this depth.
    pub depth: usize,
    /// For each event, its place in `all`.
    places: Vec<usize>,
}

impl Passes {
    pub fn new(trace: &Trace) -> Self {
        let depth = shared_labels(trace, trace.events.iter()).len();
        // For each label, the text of the one at `depth` around it, and its own depth.
        let mut outer = Vec::<(Option<&str>, usize)>::with_capacity(trace.labels.len());
        for label in &trace.labels {
            let (above, own) = label.parent.map_or((None, 0), |parent| {
                let (text, depth) = outer[parent.index()];
                (text, depth + 1)
            });
            outer.push((if own == depth { Some(&*label.text) } else { above }, own));
        }
        let after_barrier: BTreeSet<u32> = trace.barriers.iter().map(|it| it.next_event).collect();

        let (mut all, mut places) = (Vec::<Pass>::new(), Vec::<usize>::new());
        let mut by_text = foldhash::HashMap::default();
        for (number, event) in (0..).zip(&trace.events) {
            let text = event.label.and_then(|label| outer[label.index()].0);
            let goes_on = |&last: &usize| !all[last].is_label && !after_barrier.contains(&number);
            let place = match text {
                Some(text) => *by_text.entry(text).or_insert(all.len()),
                None => places.last().copied().filter(goes_on).unwrap_or(all.len()),
            };
            if place == all.len() {
                let name = text.unwrap_or_default().to_owned();
                all.push(Pass { name, is_label: text.is_some(), events: Vec::new() });
            }
            all[place].events.push(number);
            places.push(place);
        }
        for pass in all.iter_mut().filter(|pass| !pass.is_label) {
            pass.name = match pass.events[..] {
                [first, .., last] => format!("events {first}-{last}"),
                _ => format!("event {}", pass.events[0]),
            };
        }
        Self { all, depth, places }
    }

    /// The place in `all` of an event's pass, if no label names it and it is worth a row of its
    /// own: it has other events, and is not the only pass.
    pub fn unlabelled_group(&self, event: u32) -> Option<usize> {
        let is_group =
            |&place: &usize| !self.all[place].is_label && self.all[place].events.len() > 1;
        self.places
            .get(event as usize)
            .copied()
            .filter(|place| is_group(place) && self.all.len() > 1)
    }

    pub fn of_event(&self, event: u32) -> Option<&Pass> {
        self.places.get(event as usize).map(|&place| &self.all[place])
    }
}

/// The texts of the labels that enclose all of `events`, outermost first.
pub fn shared_labels<'a>(
    trace: &'a Trace,
    events: impl Iterator<Item = &'a Event>,
) -> Vec<&'a str> {
    let labels: BTreeSet<_> = events.map(|event| event.label).collect();
    let paths = labels.into_iter().map(|label| {
        let path = label.into_iter().flat_map(|label| trace.label_path(label));
        path.map(|label| label.text.as_str()).collect::<Vec<_>>()
    });
    let shared = paths.reduce(|mut shared, path| {
        shared.truncate(shared.iter().zip(path).take_while(|(a, b)| *a == b).count());
        shared
    });
    shared.unwrap_or_default()
}
