//! Finds a function's code among a dump's shaders.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

use super::lines;
use super::shader::{DebugInfo, DumpedShader};
use crate::code::source::LineTable;

/// `s_code_end`, which Mesa puts between a shader's instructions and its constant data.
const CODE_END: [u8; 4] = 0xbf9f_0000_u32.to_le_bytes();
const PADDING_WORDS: usize = 5;

/// The dumped shaders that have one and the same code. Different sources often compile alike, and
/// nothing says which of them a pipeline was made from.
#[derive(Debug)]
pub(in crate::code) struct Sources {
    /// Never empty, and no two have the same IR.
    shaders: Vec<DumpedShader>,
    /// Such as `material.frag`, `mesh.vert+fur.geom` or `a.frag or b.frag`.
    pub name: Option<Arc<str>>,
    lines: OnceLock<LineTable>,
}

impl Sources {
    pub fn first(&self) -> &DumpedShader {
        &self.shaders[0]
    }

    /// As a capture would have it.
    pub fn code(&self) -> Vec<u8> {
        [&self.first().code[..], &CODE_END.repeat(PADDING_WORDS), &self.first().constant_data]
            .concat()
    }

    pub fn are_several(&self) -> bool {
        self.shaders.len() > 1
    }

    pub fn debug_info(&self) -> DebugInfo {
        self.shaders.iter().map(|it| it.debug_info).max().unwrap_or_default()
    }

    /// The lines on which all of them agree, by offsets in the code.
    pub fn lines(&self) -> &LineTable {
        self.lines.get_or_init(|| {
            // One whose text is damaged says nothing, but one without debug info is another source.
            let tables = self.shaders.iter().map(|shader| (lines::of(shader), shader.debug_info));
            let tables =
                tables.filter(|(table, info)| !table.is_empty() || *info != DebugInfo::Lines);
            tables.map(|it| it.0).reduce(LineTable::intersect).unwrap_or_default()
        })
    }
}

#[derive(Debug)]
pub(in crate::code) struct Index {
    /// In the order of the dump.
    pub all: Vec<Arc<Sources>>,
    /// Positions in `all`, by [`key`].
    by_key: HashMap<u128, Vec<usize>>,
}

impl Index {
    pub fn new(shaders: &[DumpedShader]) -> Self {
        let (mut groups, mut positions) = (Vec::<Vec<_>>::new(), HashMap::default());
        for shader in shaders {
            let position =
                *positions.entry((&shader.code, &shader.constant_data)).or_insert(groups.len());
            groups.resize_with(groups.len().max(position + 1), Vec::new);
            groups[position].push(shader);
        }
        let names = Names::new(shaders);
        let mut by_key = HashMap::<_, Vec<_>>::default();
        let sources = |(position, mut group): (usize, Vec<&DumpedShader>)| {
            by_key.entry(key(&group[0].code, &group[0].constant_data)).or_default().push(position);
            let name = names.of(&group);
            if group.len() > 1 {
                let mut seen = HashSet::default();
                group.retain(|shader| seen.insert(&shader.aco_ir));
            }
            let shaders = group.into_iter().cloned().collect();
            Arc::new(Sources { shaders, name, lines: OnceLock::new() })
        };
        let all = groups.into_iter().enumerate().map(sources).collect();
        Self { all, by_key }
    }

    /// The position of a function's code, which may go on with padding and constant data.
    pub fn find(&self, code: &[u8]) -> Option<usize> {
        let rest = &code[instructions(code).len()..];
        let padding = rest.as_chunks().0.iter().take_while(|&&word| word == CODE_END).count();
        let candidates = |data| self.by_key.get(&key(code, data)).into_iter().flatten().copied();
        let is_same = |&position: &usize| code.starts_with(&self.all[position].first().code);
        candidates(&rest[4 * padding..]).chain(candidates(&[])).find(is_same)
    }
}

fn key(code: &[u8], constant_data: &[u8]) -> u128 {
    use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};
    xxh3_128_with_seed(instructions(code), xxh3_64(constant_data))
}

fn instructions(code: &[u8]) -> &[u8] {
    let words = code.as_chunks().0.iter().take_while(|&&word| word != CODE_END);
    &code[..4 * words.count()]
}

/// Names a file without its folders, unless another file has the same name.
struct Names<'a> {
    paths_by_name: HashMap<&'a str, HashSet<&'a str>>,
}

impl<'a> Names<'a> {
    fn new(shaders: &'a [DumpedShader]) -> Self {
        let mut paths_by_name = HashMap::<_, HashSet<_>>::default();
        for path in shaders.iter().flat_map(|shader| &shader.source_names) {
            paths_by_name.entry(file_name(path)).or_default().insert(&**path);
        }
        Self { paths_by_name }
    }

    fn of(&self, group: &[&DumpedShader]) -> Option<Arc<str>> {
        let short = |path: &String| match self.paths_by_name[file_name(path)].len() {
            1 => file_name(path).to_owned(),
            _ => path.clone(),
        };
        let name = |it: &&DumpedShader| Vec::from_iter(it.source_names.iter().map(short)).join("+");
        let names =
            Vec::from_iter(BTreeSet::from_iter(group.iter().map(name).filter(|it| !it.is_empty())));
        Some(match &names[..] {
            [] => return None,
            [_] | [_, _] => names.join(" or ").into(),
            [first, others @ ..] => format!("{first} or {} others", others.len()).into(),
        })
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
