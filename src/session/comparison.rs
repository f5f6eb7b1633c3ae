//! Two sessions, compared.

use anyhow::Result;

use super::Session;
use crate::analysis::diff::{self, AFTER, BEFORE, Pair, Side, Subject, Version};
use crate::analysis::waves::shaders::{ShaderKey, ShaderRow};

/// The pairs of shaders that either capture uses, or of all if one has no trace, and that pass
/// `filter`. `query` names a single one, as AFTER has it or else as BEFORE does. The functions
/// that it called come with it.
pub fn compare(
    sessions: [&Session; 2],
    query: Option<&str>,
    filter: impl Fn(&ShaderRow) -> bool,
) -> Result<Vec<Pair>> {
    let find = |side: usize, query| {
        sessions[side].find_shader_among(query, &filter).map(|key| (side, key))
    };
    let find = |query| find(AFTER, query).or_else(|error| find(BEFORE, query).or(Err(error)));
    let named = query.map(find).transpose()?;
    let everything = sessions.iter().any(|session| session.trace.waves.is_empty());
    let [before, after] = [BEFORE, AFTER].map(|side| {
        let session = sessions[side];
        let rows = session.shaders().iter().chain(session.called()).filter(|row| filter(row));
        let mut subjects: Vec<_> = rows
            .filter_map(|row| {
                let used = row.waves > 0 || !row.events.is_empty();
                Some(Subject {
                    function: row.key.function()?,
                    label: row.label.as_deref(),
                    waves: &row.totals.waves,
                    wanted: used || everything || named == Some((side, row.key)),
                })
            })
            .collect();
        subjects.sort_by_key(|subject| subject.function);
        Side { program: &session.program, trace: &session.trace, subjects }
    });
    let mut pairs = diff::compare([&before, &after]);
    if let Some((side, key)) = named {
        let waves = sessions[side].waves_of(key);
        let is_shader = |function| sessions[side].program.function(function).is_shader();
        let is_callee = |version: &Version| {
            key.function().is_some_and(is_shader)
                && !is_shader(version.function)
                && version.waves.iter().any(|wave| waves.binary_search(wave).is_ok())
        };
        pairs.retain(|pair| {
            let version = pair.versions[side].as_ref();
            version.is_some_and(|it| ShaderKey::Code(it.function) == key || is_callee(it))
        });
    }
    diff::judge_together(&mut pairs);
    Ok(pairs)
}

/// What a comparison leaves out or cannot be trusted for.
pub fn comparison_warnings(sessions: [&Session; 2]) -> Vec<String> {
    let mut warnings = Vec::new();
    if let [Some(before), Some(after)] = sessions.map(|session| session.program.target())
        && before != after
    {
        warnings.push(format!("the GPUs differ: {} and {}", before.name(), after.name()));
    }
    for session in sessions {
        let unknown = session.shaders().iter().filter(|row| row.key.function().is_none());
        if let Some(why) = session.why_no_timing(None) {
            warnings.push(format!("{} has no timing: {why}", session.name));
        } else if let waves @ 1.. = unknown.map(|row| row.waves).sum::<u64>() {
            let name = &session.name;
            warnings
                .push(format!("{name}: traced waves of no known shader are not compared: {waves}"));
        }
    }
    warnings
}
