//! Finds the runs of `rocprofv3 --att` among its loose files, by their names:
//!
//! ```text
//! OUT/PREFIX_AGENT_shader_engine_ENGINE_DISPATCH.att
//! OUT/PREFIX_CHIP_code_object_id_ID.out
//! ```
//!
//! PREFIX is `HOST/PID` unless the user chose another, so it can hold anything, and names are read
//! from the right. Each GPU of a process has a clock of its own, and so is a run of its own. A run has
//! no file, so it goes by the path `OUT/PREFIX_AGENT`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::paths::{FileId, folder_of};

/// How many folders down runs are looked for: a folder of output folders, and a host's in each.
const MAX_DEPTH: usize = 2;
/// The most folders that one search reads, so that it is quick in a home folder too.
const MAX_FOLDERS: usize = 1000;
/// The start of the name of each folder of decoded JSON, and a file that each has.
const JSON_FOLDER: &str = "ui_output_";
const JSON_INDEX: &str = "filenames.json";

/// The streams that one process recorded on one GPU.
#[derive(Clone, Debug)]
pub struct Run {
    /// `OUT/PREFIX_AGENT`.
    pub path: PathBuf,
    pub streams: Vec<StreamFile>,
    /// By id.
    pub code_objects: BTreeMap<u64, PathBuf>,
    /// As the names of its code objects have it.
    pub chip: Option<String>,
    prefix: String,
}

#[derive(Clone, Debug)]
pub struct StreamFile {
    pub path: PathBuf,
    pub shader_engine: u32,
    pub dispatch: u64,
}

impl Run {
    /// What a path names, if that is rocprofv3's: a run, or an `.att` file, which stands for all
    /// engines of its dispatch.
    pub fn named(path: &Path) -> Option<Self> {
        let is_stream = path.extension().is_some_and(|it| it == "att") && path.is_file();
        if !is_stream && path.exists() {
            return None;
        }
        let (name, files) = (path.file_name()?, Listing::of(folder_of(path)));
        let own = |stream: &&StreamFile| stream.path.file_name() == Some(name);
        for mut run in files.runs() {
            if let Some(dispatch) = run.streams.iter().find(own).map(|stream| stream.dispatch) {
                run.streams.retain(|stream| stream.dispatch == dispatch);
                return Some(run);
            } else if run.path.file_name() == Some(name) {
                return Some(run);
            }
        }
        is_stream.then(|| files.renamed_stream(path))
    }

    /// The name that the file of a code object should have.
    pub fn code_object_path(&self, id: u64) -> PathBuf {
        let chip = self.chip.as_deref().unwrap_or("gfx*");
        self.path.with_file_name(format!("{}_{chip}_code_object_id_{id}.out", self.prefix))
    }

    pub fn file_ids(&self) -> Vec<FileId> {
        self.files().filter_map(|path| FileId::of_path(path)).collect()
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.streams.iter().map(|stream| &stream.path).chain(self.code_objects.values())
    }
}

/// What a folder holds of rocprofv3's.
#[derive(Default)]
pub struct Output {
    /// In order of path.
    pub runs: Vec<Run>,
    /// It has decoded JSON directly, or in a folder directly in it.
    pub has_json: bool,
    /// It has nothing but the way to its runs, or has their results beside that.
    pub is_dedicated: bool,
}

impl Output {
    pub fn of(folder: &Path) -> Self {
        let top = Listing::of(folder);
        let has_json = folder.join(JSON_INDEX).is_file()
            || top.has_json_folder
            || top.folders.iter().take(MAX_FOLDERS).any(|it| it.join(JSON_INDEX).is_file());
        let mut runs = top.runs();
        let is_dedicated = has_json || !runs.is_empty() || top.folders.len() == 1;
        let (mut level, mut room) = (top.folders, MAX_FOLDERS);
        // A prefix can have any number of folders, but only rocprofv3's own are worth the search.
        for _ in 0..if has_json { MAX_FOLDERS } else { MAX_DEPTH } {
            level.truncate(room);
            room -= level.len();
            let listings: Vec<_> = level.iter().map(|folder| Listing::of(folder)).collect();
            runs.extend(listings.iter().flat_map(Listing::runs));
            level = listings.into_iter().flat_map(|listing| listing.folders).collect();
        }
        runs.sort_by(|a, b| a.path.cmp(&b.path));
        Self { runs, has_json, is_dedicated }
    }
}

/// The entries of one folder. One that cannot be read has none.
#[derive(Default)]
struct Listing {
    /// By prefix and agent.
    streams: BTreeMap<(String, String), Vec<StreamFile>>,
    /// By prefix and id, each with its chip.
    code_objects: BTreeMap<String, BTreeMap<u64, (String, PathBuf)>>,
    /// In order, and without hidden ones, links and those of decoded JSON.
    folders: Vec<PathBuf>,
    has_json_folder: bool,
}

impl Listing {
    fn of(folder: &Path) -> Self {
        let mut listing = Self::default();
        for item in folder.read_dir().into_iter().flatten().flatten() {
            let (name, path) = (item.file_name(), item.path());
            let name = name.to_string_lossy();
            if item.file_type().is_ok_and(|it| it.is_dir()) {
                listing.has_json_folder |= name.starts_with(JSON_FOLDER);
                let is_searched = !name.starts_with('.') && !name.starts_with(JSON_FOLDER);
                listing.folders.extend(is_searched.then_some(path));
            } else if let Some((prefix, agent, shader_engine, dispatch)) = stream_name(&name)
                && path.is_file()
            {
                let run = listing.streams.entry((prefix.into(), agent.into())).or_default();
                run.push(StreamFile { path, shader_engine, dispatch });
            } else if let Some((prefix, chip, id)) = code_object_name(&name)
                && path.is_file()
            {
                listing
                    .code_objects
                    .entry(prefix.into())
                    .or_default()
                    .insert(id, (chip.into(), path));
            }
        }
        listing.folders.sort();
        listing
    }

    fn runs(&self) -> Vec<Run> {
        let run = |((prefix, agent), streams): (&(String, String), &Vec<StreamFile>)| {
            let path = streams[0].path.with_file_name(format!("{prefix}_{agent}"));
            self.run(path, prefix, streams.clone())
        };
        self.streams.iter().map(run).collect()
    }

    fn run(&self, path: PathBuf, prefix: &str, streams: Vec<StreamFile>) -> Run {
        let objects = || self.code_objects.get(prefix).into_iter().flatten();
        let code_objects = objects().map(|(&id, (_, path))| (id, path.clone())).collect();
        // A process with GPUs of several kinds has code for each, and no name says which agent is which.
        let mut chips = objects().map(|(_, (chip, _))| chip);
        let chip = chips.next().filter(|&first| chips.all(|chip| chip == first)).cloned();
        Run { path, streams, code_objects, chip, prefix: prefix.into() }
    }

    /// A stream whose name says nothing gets the code objects beside it, if all are of one process.
    fn renamed_stream(&self, path: &Path) -> Run {
        let only = self.code_objects.keys().next().filter(|_| self.code_objects.len() == 1);
        let stream = StreamFile { path: path.into(), shader_engine: 0, dispatch: 1 };
        self.run(path.into(), only.map_or("*", String::as_str), vec![stream])
    }
}

/// The prefix, the agent, the shader engine and the dispatch.
fn stream_name(name: &str) -> Option<(&str, &str, u32, u64)> {
    let (run, numbers) = name.strip_suffix(".att")?.rsplit_once("_shader_engine_")?;
    let ((prefix, agent), (engine, dispatch)) = (run.rsplit_once('_')?, numbers.split_once('_')?);
    Some((prefix, agent, engine.parse().ok()?, dispatch.parse().ok()?))
}

/// The prefix, the chip and the id.
fn code_object_name(name: &str) -> Option<(&str, &str, u64)> {
    let (rest, id) = name.strip_suffix(".out")?.rsplit_once("_code_object_id_")?;
    let (prefix, chip) = rest.rsplit_once('_')?;
    Some((prefix, chip, id.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_from_the_right() {
        let name = "a_shader_engine_1_2_26423_shader_engine_3_15.att";
        assert_eq!(stream_name(name), Some(("a_shader_engine_1_2", "26423", 3, 15)));
        assert_eq!(
            code_object_name("my_2_gfx950_code_object_id_4.out"),
            Some(("my_2", "gfx950", 4))
        );
        assert_eq!(stream_name("382_26423_shader_engine_0.att"), None);
    }
}
