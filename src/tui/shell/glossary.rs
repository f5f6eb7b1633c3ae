//! What each word and mark on screen means, for the help.

/// Each section's title, and its terms with their meanings.
#[rustfmt::skip]
pub const GLOSSARY: &[(&str, &[(&str, &str)])] = &[
    ("The frame", &[
        ("frame, time", "frame time, in percent of the frame and as time. Each cycle counts once: it is shared among the waves in flight, and then among their lines. It says where the time went, not what a change saves"),
        ("idle", "of the frame or a barrier: time with no wave in flight"),
        ("pass", "an outermost debug label, or without labels the events between two barriers"),
        ("duration", "cycles from an event's first wave's start to its last one's end"),
        ("work", "the cycles of that duration in which any of its waves ran"),
        ("waves, traced", "waves with instruction timing. At most one SIMD of each shader engine (SE) has them"),
        ("launched", "waves on all SIMDs"),
        ("capacity", "the wave slots of all SIMDs"),
        ("name +3", "a shader that runs under three more labels. One that encloses them all comes first"),
    ]),
    ("A shader", &[
        ("bound", "what limits it: valu, salu (vector, scalar arithmetic), memory, lds, export, barrier, fetch (of instructions), underfilled (fewer waves than SIMDs) or mixed"),
        ("busy", "the share of its time on the SIMD in which the unit worked, for any wave"),
        ("utilisation", "the same, for the chosen waves alone. For memory it counts the issue, not the access"),
        ("waves per SIMD", "the mean number that it achieved, of those that fit"),
        ("occup, occupancy", "waves per SIMD that its registers and LDS leave room for"),
        ("VGPRs, SGPRs", "vector and scalar registers. LDS is in bytes a workgroup, and scratch in bytes a lane"),
        ("live", "VGPRs and SGPRs that hold a value that is still to be read"),
    ]),
    ("A line, in shader clock cycles", &[
        ("hits", "how often the chosen waves ran it. s_delay_alu leaves no record to count"),
        ("share", "its part of the chosen waves' total of the metric. In 7, a pipeline's part of all latency"),
        ("cost", "its part of their summed latency. Waves overlap, so that is not frame time"),
        ("so far", "the share of this line and all hotter ones"),
        ("copies", "the loaded copies of the same code in which it ran"),
        ("latency", "from its first attempt to issue until the wave's next. A load looks cheap, and the wait after it carries the delay"),
        ("stall", "from that first attempt until it issued"),
        ("idle", "cycles just before it that no instruction accounts for"),
        ("uncovered", "latency during which no other wave of the SIMD did vector or scalar work"),
        ("exposed, hidden", "the same, and the rest. In frame time, exposed cycles are those in which no unit worked"),
        ("blamed", "waiting, shared equally among the loads, stores and exports that the wait released"),
        ("distance", "mean cycles from a cause's issue to the line that waited for it or read its result"),
        ("Δmedian", "one wave's total on the line, less the median of the shader's waves"),
        ("taken", "the share of a branch's hits that jumped"),
        ("trips", "runs of a loop's first block each time that a wave entered the loop"),
        ("lanes", "mean active lanes, where the trace counts them (gfx12)"),
        ("per hit", "the mean of one execution. Minimum, median, p95 and maximum are also over executions"),
        ("per wave", "the total divided by all chosen waves, even those that skipped the line"),
        ("runs", "through a block, loop or range. Its minimum, median and p95 are over these, never sums of lines"),
    ]),
    ("A wave", &[
        ("lifetime", "cycles from its start to its end"),
        ("instr, records", "its timed instructions"),
        ("wait, waiting", "the share of its latency at waits and barriers. In the rest it is executing, stalled or idle"),
        ("verdict", "complete; partial, with some records on no line; truncated by the trace's end; lost with the trace's data; or failed, as no code fits"),
        ("exact", "no other code fits its tokens"),
        ("inferred", "a rule that hardware has not confirmed chose between candidates"),
        ("ambiguous", "several candidates fit, and nothing chose"),
        ("by register", "the compute entry register named its shader, which was then checked against its tokens"),
        ("by queue", "the oldest draw that its stage had not finished launching named it"),
        ("by cursor", "a draw in flight named it: the first, in their order, whose code fits"),
        ("by search", "all recorded shaders were tried"),
        ("held back", "cycles in which the trace stalled the shaders, because its buffer was behind"),
    ]),
    ("Marks", &[
        ("?", "unknown, which is never shown as 0"),
        ("≥ ≤", "a lower, an upper bound"),
        ("~", "uncertain: a cause that need not be the one that held the wave, or an event that is only the likeliest"),
        ("≈", "some hits are of waves that fit other code too"),
        ("!", "an incomplete wave, which enters no statistics; in the header, warnings, which 7 lists"),
        ("•", "a line that the cursor's line waited for, or that waited for it"),
        ("◆", "on the listing's edge: where the hottest line is"),
        ("Σ", "a whole loop's share"),
        ("█ ▓", "in a bar of frame time: exposed, and executing"),
        ("█ ▓ ░ ▒", "in a bar of latency: exposed, and hidden by other waves' vector work, scalar work, or both"),
        ("▾ ▴ ▸", "the column that sorts, and an open or folded row"),
    ]),
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::lines::Metric;
    use crate::session::Session;
    use crate::tui::harness::Harness;

    fn is_defined(word: &str) -> bool {
        let mut terms = GLOSSARY.iter().flat_map(|(_, terms)| *terms);
        terms.any(|(term, _)| term.split([' ', ',']).any(|part| part == word))
    }

    #[test]
    fn every_metric_and_every_heading_of_a_figure_is_defined() {
        assert!(Metric::ALL.into_iter().all(|metric| is_defined(metric.name())));
        // These name a thing, and are no figure.
        let plain = "# stage name shader label offset instruction wave start event shaders kind where \
                     evidence SE SIMD slot LDS scratch pipeline";
        for (keys, known) in [
            ("]", "Δmedian"),
            ("hhw", "launched"),
            ("hw", "lifetime"),
            ("2", "copies"),
            ("4", "work"),
            ("8", "kind"),
        ] {
            let row = Harness::new(Session::demo(), 250, 60).press(keys).row_with(known);
            let pane = row.split('│').find(|pane| pane.contains(known)).unwrap();
            let words = pane.split([' ', '▾']).filter(|it| it.starts_with(char::is_alphabetic));
            for word in words {
                assert!(is_defined(word) || plain.split(' ').any(|it| it == word), "{word}: {row}");
            }
        }
    }
}
