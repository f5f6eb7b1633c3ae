//! Reads a run of `rocprofv3 --att` into one capture.

use std::path::Path;

use anyhow::{Context, Result, bail};
use rgp_decoder::container::Capture;
use rgp_decoder::{AttStream, Problem, Target};

use super::folder::files_in;
use super::runs::{Output, Run};
use super::source::read_whole;
use crate::paths::display_path;

/// The most runs that an error names.
const MAX_NAMED_RUNS: usize = 5;
const ONLY_JSON: &str = "it holds only the JSON that rocprofv3 decoded for AMD's viewer, which lacks \
    the trace and the code; keep the files *_shader_engine_*.att and *_code_object_id_*.out, which \
    rocprofv3 writes beside the ui_output folders or one folder down, and open the folder that has them";

/// What rocprofv3 left in a folder. Nothing if the folder has other captures, which come first.
fn output_in(folder: &Path) -> Output {
    let output = Output::of(folder);
    let is_there = output.has_json || !output.runs.is_empty();
    if is_there && files_in(folder).is_ok_and(|files| files.is_empty()) {
        output
    } else {
        Output::default()
    }
}

/// Whether a folder stands for one capture, or for what is left of one, and is no list to pick from.
pub(super) fn is_one_capture(folder: &Path) -> bool {
    let Output { runs, has_json, is_dedicated } = output_in(folder);
    is_dedicated && runs.len() == 1 || has_json && runs.is_empty()
}

/// The run that a path stands for. `None` if the path is nothing of rocprofv3's.
pub(super) fn find(path: &Path) -> Result<Option<Run>> {
    if !path.is_dir() {
        return Ok(Run::named(path));
    }
    let Output { mut runs, has_json, .. } = output_in(path);
    match runs.len() {
        0 if has_json => bail!(ONLY_JSON),
        0 | 1 => Ok(runs.pop()),
        count => {
            let names = runs.iter().take(MAX_NAMED_RUNS).map(|run| display_path(&run.path));
            let more = if count > MAX_NAMED_RUNS { ", ..." } else { "" };
            bail!(
                "it holds {count} runs of rocprofv3; name one, which `rgp-tui summary FOLDER` helps \
                 to pick: {}{more}",
                names.collect::<Vec<_>>().join(", ")
            )
        }
    }
}

/// Reads only the code objects that waves enter, unless `all_code` is asked for. A file that is
/// missing or unreadable becomes one of the capture's problems.
pub(super) fn read(run: &Run, all_code: bool, copy: bool) -> Result<Capture> {
    let read = |path: &Path| {
        read_whole(path, copy).with_context(|| format!("cannot read {}", display_path(path)))
    };
    let (mut streams, mut errors) = (Vec::new(), Vec::new());
    for file in &run.streams {
        let (dispatch, shader_engine) = (file.dispatch, file.shader_engine);
        match read(&file.path) {
            Ok(bytes) => streams.push(AttStream { dispatch, shader_engine, bytes }),
            Err(error) => errors.push(error),
        }
    }
    if streams.is_empty() && !errors.is_empty() {
        return Err(errors.remove(0));
    }
    let mut problems: Vec<_> = errors.iter().map(|it| format!("{it:#}; it is left out")).collect();
    let target = run.chip.as_deref().and_then(Target::from_name);
    let mut capture = Capture::from_att(streams, target, |id, is_entered| {
        let problem = match run.code_objects.get(&id).filter(|_| is_entered || all_code) {
            Some(path) => match read(path) {
                Ok(elf) => return Some(elf),
                Err(error) => format!("{error:#}; its waves have timing but no instructions"),
            },
            None if is_entered => format!(
                "code object {id} is missing, so its waves have timing but no instructions; look for {}",
                display_path(&run.code_object_path(id))
            ),
            None => return None,
        };
        problems.push(problem);
        None
    })?;
    capture.problems.splice(..0, problems.into_iter().map(Problem::new));
    Ok(capture)
}
