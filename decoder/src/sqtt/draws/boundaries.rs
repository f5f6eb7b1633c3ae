//! Which of the tokens that can mark a command a stream holds. Hardware has confirmed them only for
//! dispatches, so a missing token means something only if other commands have it.

use super::names;
use crate::HwStage;
use crate::sqtt::command_token::{CommandToken, DrawToken, LoggedToken, QueueId, StageNumber};
use crate::sqtt::marker::Marker;
use crate::trace::{Boundary, Evidence, Observation};

#[derive(Default)]
pub(super) struct Boundaries {
    /// A draw can show as several tokens, and must count once. Only this one is heeded.
    pub draw_token: Option<DrawToken>,
    /// By queue.
    has_dispatches: [bool; QueueId::COUNT],
    has_trace_markers: [bool; QueueId::COUNT],
}

impl Boundaries {
    /// Also counts each sort of token for the evidence, so that a user can report which ones exist.
    pub fn survey(tokens: &[LoggedToken], evidence: &mut Evidence) -> Self {
        use Boundary::*;
        let mut found = Self::default();
        let mut counts = [
            DrawInitiator,
            DrawRegister,
            DrawEvent,
            DispatchInitiator,
            TraceMarkerSent,
            DrawMarker,
            DispatchMarker,
        ]
        .map(|boundary| (boundary, 0));
        let mut passed = [0; StageNumber::COUNT];
        for logged in tokens {
            match logged.token {
                CommandToken::Draw(token) => {
                    found.draw_token =
                        Some(found.draw_token.map_or(token, |other| other.min(token)));
                }
                CommandToken::Dispatch => found.has_dispatches[logged.queue.index()] = true,
                CommandToken::TraceMarker => found.has_trace_markers[logged.queue.index()] = true,
                _ => {}
            }
            let boundary = match &logged.token {
                CommandToken::Draw(DrawToken::Initiator) => DrawInitiator,
                CommandToken::Draw(DrawToken::Register) => DrawRegister,
                CommandToken::Draw(DrawToken::Event) => DrawEvent,
                CommandToken::Dispatch => DispatchInitiator,
                CommandToken::TraceMarker => TraceMarkerSent,
                CommandToken::Marker(marker) => match &**marker {
                    Marker::Event(marker) if names::is_dispatch(marker) => DispatchMarker,
                    Marker::Event(_) => DrawMarker,
                    _ => continue,
                },
                CommandToken::Passed(number) => {
                    passed[number.index()] += 1;
                    continue;
                }
                _ => continue,
            };
            counts.iter_mut().filter(|it| it.0 == boundary).for_each(|it| it.1 += 1);
        }
        // A marker passes each of the pixel stage's numbers, and counts once.
        let passed = HwStage::ALL.map(|stage| {
            let counts = StageNumber::all_of(stage).map(|number| passed[number.index()]);
            (TraceMarkerAt(stage), counts.max().unwrap_or(0))
        });
        for (boundary, count) in counts.into_iter().chain(passed) {
            evidence.add(Observation::Boundary(boundary), count);
        }
        found
    }

    pub fn sends_trace_markers(&self, queue: QueueId) -> bool {
        self.has_trace_markers[queue.index()]
    }

    /// Whether the hardware gives any token when a queue runs a dispatch, or a draw.
    pub fn shows_commands(&self, queue: QueueId, is_dispatch: bool) -> bool {
        let has_initiator = if is_dispatch {
            self.has_dispatches[queue.index()]
        } else {
            self.draw_token.is_some()
        };
        has_initiator || self.sends_trace_markers(queue)
    }
}
