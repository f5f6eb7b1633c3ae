//! Finds the user's place in one capture again in another.

use std::sync::Arc;

use rgp_decoder::code::{FunctionId, Line};

use super::naming;
use super::selection::{Selection, Unit};
use crate::analysis::diff::{AFTER, Alignment, BEFORE, Pair};
use crate::analysis::waves::filter::Pick;
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::{self, Session};

/// The selection in the capture after that matches `old` in the one before, and what the user
/// must know of the match. Shaders pair and lines align as they do in a diff, so an edited shader
/// is found too.
pub fn carry_over(
    old: &Selection,
    before: &Session,
    after: &Arc<Session>,
) -> (Selection, Option<String>) {
    let (mut new, note) = carry_shader(old, [before, after]);
    let Some(name) = old.pass.as_ref().and_then(|it| Some(&it.session.pass()?.name)) else {
        return (new, note);
    };
    let Ok(pass) = after.find_pass(name) else {
        return (new, Some(format!("The pass {name} is not in this capture")));
    };
    let found = new.clone();
    new.choose_pass(after, pass);
    let mut within = Selection { pass: new.pass.clone(), ..found };
    within.leave_pass_if_outside();
    (if within.pass.is_some() { within } else { new }, note)
}

fn carry_shader(old: &Selection, sessions: [&Session; 2]) -> (Selection, Option<String>) {
    let [before, after] = sessions;
    let mut new = Selection::first(after);
    (new.metric, new.statistic) = (old.metric, old.statistic);
    if let (Unit::Time { .. }, Some(frequency)) = (old.unit, after.clock().frequency()) {
        new.unit = Unit::Time { hz: frequency.hz };
    }
    let Some(shader) = old.shader else { return (new, None) };

    let pairs = session::compare(sessions, None, |_| true).unwrap_or_default();
    let paired = shader.function().and_then(|function| partner(&pairs, function));
    // Shaders that are unused or have no code are in no pair.
    let by_id = || after.find_shader(&before.shader_id(shader)).ok();
    let name = naming::labelled_shader(before, shader);
    let Some(found) = paired.map(|(function, _)| ShaderKey::Code(function)).or_else(by_id) else {
        return (new, Some(format!("{name} is not in this capture")));
    };
    new.stage = old.stage;
    new.choose_shader(after, found);
    // A wave's number means nothing in another capture. An event's does, if it still runs the shader.
    let events = after.shader(found).map_or(&[][..], |row| &row.events);
    new.filter.event = old.filter.event.filter(|event| events.contains(event));
    new.filter.pick = old.filter.pick;
    new.pick = if old.wave().is_some() { Pick::All } else { old.pick };

    let line = old.line.and_then(|line| {
        let (function, index) = before.program.resolve(line)?;
        let is_in_shader = Some(function) == shader.function();
        let other = if is_in_shader { found.function()? } else { partner(&pairs, function)?.0 };
        aligned_line(sessions, [function, other], index)
    });
    new.line = line.map(|(line, _)| line);
    let doubt = paired.and_then(|(_, pair)| pair.pairing?.doubt);
    let note = match (doubt, line) {
        (Some(doubt), _) => Some(format!("This may not be {name}: {}", doubt.reason())),
        (None, Some((_, false))) => Some("The instruction is gone; this is the nearest one".into()),
        _ => None,
    };
    (new, note)
}

fn partner(pairs: &[Pair], function: FunctionId) -> Option<(FunctionId, &Pair)> {
    let is_its =
        |pair: &&Pair| pair.versions[BEFORE].as_ref().is_some_and(|it| it.function == function);
    let pair = pairs.iter().find(is_its)?;
    Some((pair.versions[AFTER].as_ref()?.function, pair))
}

/// The line that an instruction became, or else the nearest that is left. The flag tells which.
fn aligned_line(
    sessions: [&Session; 2],
    functions: [FunctionId; 2],
    index: usize,
) -> Option<(Line, bool)> {
    let listings =
        [BEFORE, AFTER].map(|side| Some(sessions[side].program.listing(functions[side])));
    let rows = Alignment::of(listings).rows;
    let here = rows.iter().position(|row| row.lines[BEFORE] == Some(index))?;
    let mut nearest = rows[here..].iter().chain(rows[..here].iter().rev());
    let index = nearest.find_map(|row| row.lines[AFTER])?;
    Some((sessions[AFTER].program.line(functions[AFTER], index), rows[here].lines[AFTER].is_some()))
}

#[cfg(test)]
mod tests {
    use rgp_decoder::HwStage;
    use rgp_decoder::testing::Scenario;

    use super::*;
    use crate::analysis::lines::Metric;

    const SKY: &str = "v_nop; v_nop; s_endpgm";
    const BLUR: &str = "v_mov_b32 v0, 1; v_add_f32 v1, v0, v0; v_mul_f32 v2, v1, v1; \
                        v_max_f32 v3, v2, v2; s_endpgm";

    /// A costly shader, and a cheap one with this code and label.
    fn capture(label: &str, code: &str) -> Session {
        let tokens = "valu ".repeat(code.matches("v_").count());
        let script = format!(
            "push Sky; draw ps=sky; run ps valu +900 valu; pop; drain; \
             push {label}; draw ps=other; run ps {tokens}; pop"
        );
        let scenario = Scenario::new("gfx1100").shader("sky", HwStage::Ps, SKY).shader(
            "other",
            HwStage::Ps,
            code,
        );
        Session::from_bytes(scenario.script(&script).bytes())
    }

    /// Carries the `v_mul_f32` of Blur over, and gives the label, the instruction and the note.
    fn carried(after: &Session) -> (String, Option<String>, Option<String>) {
        let before = capture("Blur", BLUR);
        let shader = before.find_shader("Blur").unwrap();
        let mut old = Selection { metric: Metric::Stall, ..Selection::default() };
        old.choose_wave(&before, before.waves_of(shader)[0]);
        old.line = Some(before.program.line(shader.function().unwrap(), 2));
        let (new, note) = carry_shader(&old, [&before, after]);
        assert_eq!((new.metric, new.pick), (Metric::Stall, Pick::All));
        let label = after.shader(new.shader.unwrap()).unwrap().label.clone().unwrap();
        let text = new.line.and_then(|line| naming::instruction(after, line));
        (label, text.map(|text| text[..9].to_owned()), note)
    }

    #[test]
    fn a_pass_is_found_again_by_its_name() {
        let (before, mut old) = (Arc::new(capture("Blur", BLUR)), Selection::default());
        old.choose_pass(&before, before.find_pass("Blur").unwrap());
        let (new, _) = carry_over(&old, &before, &Arc::new(capture("Blur", BLUR)));
        assert_eq!(
            (new.pass.unwrap().session.pass().unwrap().events[0], new.shader),
            (1, old.shader)
        );
        let (new, note) = carry_over(&old, &before, &Arc::new(capture("Fog", BLUR)));
        assert_eq!((new.pass, &*note.unwrap()), (None, "The pass Blur is not in this capture"));
    }

    #[test]
    fn an_edited_shader_is_found_with_its_line() {
        let after = capture("Blur", &format!("v_mov_b32 v9, 7; {}", BLUR.replace("v2", "v5")));
        assert_eq!(carried(&after), ("Blur".into(), Some("v_mul_f32".into()), None));
    }

    #[test]
    fn a_removed_instruction_gives_way_to_the_next() {
        let (_, text, note) = carried(&capture("Blur", &BLUR.replace("v_mul_f32 v2, v1, v1;", "")));
        assert_eq!(text.unwrap(), "v_max_f32");
        assert!(note.unwrap().contains("is gone"));
    }

    #[test]
    fn a_removed_shader_gives_way_to_the_costliest() {
        let only_sky = Scenario::new("gfx1100").shader("sky", HwStage::Ps, SKY);
        let only_sky = only_sky.script("push Sky; draw ps=sky; run ps valu valu; pop");
        let (label, text, note) = carried(&Session::from_bytes(only_sky.bytes()));
        assert_eq!((label.as_str(), text), ("Sky", None));
        assert!(note.unwrap().ends_with("Blur is not in this capture"));
    }

    #[test]
    fn a_doubtful_partner_is_called_that() {
        let (label, _, note) = carried(&capture("Fog", "v_not_b32 v4, v4; s_endpgm"));
        assert_eq!(label, "Fog");
        assert!(note.unwrap().starts_with("This may not be PS"));
    }
}
