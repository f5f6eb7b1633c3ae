//! The user's stages, made into a whole pipeline.

use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use ash::vk::PrimitiveTopology;
use rgp_decoder::ApiStage;
use rspirv::spirv::{ExecutionMode, StorageClass};

use super::interface::{Number, Slot, slots};
use super::layout::Layout;
use super::module::{EntryPoint, Module, word};
use super::partner;
use crate::compile::unit::NO_RAY_TRACING;

const MAX_COLOUR_TARGETS: u32 = 8;

pub struct Stage {
    pub module: Rc<Module>,
    pub entry: EntryPoint,
    /// The name of the user's file. A generated stage has none.
    pub source: Option<String>,
}

impl Stage {
    /// A module's entry points, or those of them that are of this stage and have this name.
    pub fn all_of(
        module: Module,
        source: &str,
        stage: Option<&str>,
        name: Option<&str>,
    ) -> Result<Vec<Self>> {
        let all = module.entry_points()?;
        let is_wanted = |it: &&EntryPoint| {
            stage.is_none_or(|stage| stage == it.stage.name())
                && name.is_none_or(|name| name == it.name)
        };
        let wanted = Vec::from_iter(all.iter().filter(is_wanted).cloned());
        ensure!(!all.is_empty(), "it has no entry point; compile it as a shader, not as a library");
        ensure!(!wanted.is_empty(), "it has no such entry point; it has {}", listed(&all));
        let module = Rc::new(module);
        let stage = |entry| Self { module: Rc::clone(&module), entry, source: Some(source.into()) };
        Ok(wanted.into_iter().map(stage).collect())
    }

    fn generated(module: Module) -> Result<Self> {
        Ok(Self { entry: module.entry_points()?.remove(0), module: Rc::new(module), source: None })
    }

    pub fn workgroup_size(&self) -> Option<[u32; 3]> {
        self.module.workgroup_size(&self.entry)
    }

    fn slots(&self, class: StorageClass) -> Result<Vec<Slot>> {
        slots(&self.module, &self.entry, class).with_context(|| self.name())
    }

    fn name(&self) -> String {
        self.source.clone().unwrap_or_default()
    }

    fn has_mode(&self, mode: ExecutionMode) -> bool {
        self.module.mode(&self.entry, mode).is_some()
    }
}

/// Such as `main (vs), shade (ps)`.
fn listed<'a>(entries: impl IntoIterator<Item = &'a EntryPoint>) -> String {
    let named = entries.into_iter().map(|it| format!("{} ({})", it.name, it.stage.name()));
    Vec::from_iter(named).join(", ")
}

pub struct Pipeline {
    /// In their order.
    pub stages: Vec<Stage>,
    pub layout: Layout,
    pub attributes: Vec<Slot>,
    pub colours: Vec<Slot>,
}

impl Pipeline {
    pub fn new(mut stages: Vec<Stage>) -> Result<Self> {
        stages.sort_by_key(|stage| stage.entry.stage);
        check(&stages)?;
        let mut layout = Layout::default();
        for stage in &stages {
            layout.add(&stage.module, &stage.entry).with_context(|| stage.name())?;
        }
        let mut pipeline = Self { stages, layout, attributes: Vec::new(), colours: Vec::new() };
        if !pipeline.is_compute() {
            pipeline.complete()?;
        }
        Ok(pipeline)
    }

    fn complete(&mut self) -> Result<()> {
        if self.stage(ApiStage::Vs).or(self.stage(ApiStage::Mesh)).is_none() {
            let inputs = self.stages[0].slots(StorageClass::Input)?;
            ensure!(
                !inputs.iter().any(|slot| slot.is_per_primitive),
                "the fragment shader has inputs that only a mesh shader can write; name that too"
            );
            self.stages.insert(0, Stage::generated(partner::vertex_shader(&inputs)?)?);
        }
        if let Some(last) = self.stages.last().filter(|last| last.entry.stage != ApiStage::Ps) {
            let outputs = last.slots(StorageClass::Output)?;
            self.stages.push(Stage::generated(partner::fragment_shader(&outputs)?)?);
        }
        let slots = |stage, class| self.stage(stage).map_or(Ok(Vec::new()), |it| it.slots(class));
        (self.attributes, self.colours) =
            (slots(ApiStage::Vs, StorageClass::Input)?, slots(ApiStage::Ps, StorageClass::Output)?);
        ensure!(
            self.colours.iter().all(|slot| slot.location < MAX_COLOUR_TARGETS),
            "the fragment shader writes past the last of RADV's {MAX_COLOUR_TARGETS} colour targets"
        );
        Ok(())
    }

    pub fn stage(&self, stage: ApiStage) -> Option<&Stage> {
        self.stages.iter().find(|it| it.entry.stage == stage)
    }

    /// What tells one of the user's stages from the others, such as `sky.frag` or `lit.hlsl:PSMain`.
    pub fn label(&self, stage: &Stage) -> Option<String> {
        let label = |stage: &Stage| {
            let file = stage.source.as_ref()?.rsplit(['/', '\\']).next()?;
            let entry = &stage.entry.name;
            Some(if entry == "main" { file.into() } else { format!("{file}:{entry}") })
        };
        let own = label(stage)?;
        let is_shared =
            self.stages.iter().filter(|it| label(it).as_ref() == Some(&own)).count() > 1;
        Some(if is_shared { format!("{own}:{}", stage.entry.stage.name()) } else { own })
    }

    pub fn is_compute(&self) -> bool {
        self.stage(ApiStage::Cs).is_some()
    }

    /// A patch is taken to have as many control points coming in as going out.
    pub fn control_points(&self) -> Option<u32> {
        let stages = [ApiStage::Hs, ApiStage::Ds].map(|stage| self.stage(stage));
        let stated =
            |it: &Stage| word(it.module.mode(&it.entry, ExecutionMode::OutputVertices)?, 2);
        stages[0].map(|_| stages.into_iter().flatten().find_map(stated).unwrap_or(3))
    }

    /// Triangles, unless a stage needs something else.
    pub fn topology(&self) -> PrimitiveTopology {
        let takes = |mode| self.stage(ApiStage::Gs).is_some_and(|stage| stage.has_mode(mode));
        let mut choices = [
            (self.control_points().is_some(), PrimitiveTopology::PATCH_LIST),
            (takes(ExecutionMode::InputPoints), PrimitiveTopology::POINT_LIST),
            (takes(ExecutionMode::InputLines), PrimitiveTopology::LINE_LIST),
            (
                takes(ExecutionMode::InputLinesAdjacency),
                PrimitiveTopology::LINE_LIST_WITH_ADJACENCY,
            ),
            (
                takes(ExecutionMode::InputTrianglesAdjacency),
                PrimitiveTopology::TRIANGLE_LIST_WITH_ADJACENCY,
            ),
        ]
        .into_iter();
        choices.find(|choice| choice.0).map_or(PrimitiveTopology::TRIANGLE_LIST, |choice| choice.1)
    }

    pub fn has_second_source(&self) -> bool {
        self.colours.iter().any(|slot| slot.is_second_source)
    }

    /// The state that the sources leave open, as it was chosen.
    pub fn assumptions(&self) -> String {
        let mut parts = Vec::new();
        let is_generated = |stage| self.stage(stage).is_some_and(|it| it.source.is_none());
        parts.extend(is_generated(ApiStage::Vs).then(|| "a generated vertex shader".into()));
        parts.extend(is_generated(ApiStage::Ps).then(|| "a generated fragment shader".into()));
        if !self.is_compute() {
            if self.stage(ApiStage::Vs).is_some() {
                parts.push(match self.control_points() {
                    Some(points) => format!("patches of {points} points"),
                    None => format!("a {:?}", self.topology()).to_lowercase().replace('_', " "),
                });
                parts.push("32-bit attributes".into());
            }
            let has_integers = self.colours.iter().any(|slot| slot.number != Number::Float);
            parts.push(format!(
                "RGBA8 targets{}",
                if has_integers { " (RGBA32 for integers)" } else { "" }
            ));
            let blending = if self.has_second_source() { "dual-source" } else { "no" };
            parts.push(format!("{blending} blending, 1 sample, D32 depth, no culling"));
        }
        parts.push("default specialisation constants, no robust access".into());
        parts.join(", ")
    }
}

fn check(stages: &[Stage]) -> Result<()> {
    use ApiStage::*;
    let kinds = Vec::from_iter(stages.iter().map(|stage| stage.entry.stage));
    let has = |kind| kinds.contains(&kind);
    let has_twins = kinds.windows(2).any(|pair| pair[0] == pair[1]);
    let has_both_fronts = has(Mesh) && [Vs, Hs, Ds, Gs].into_iter().any(has);
    if has(Rt) {
        bail!(NO_RAY_TRACING)
    } else if has_twins || has_both_fronts || (has(Cs) && kinds.len() > 1) {
        let all = listed(stages.iter().map(|stage| &stage.entry));
        bail!(
            "{all} are not the stages of one pipeline; give fewer sources, or choose with --entry"
        )
    } else if has(Hs) != has(Ds) {
        bail!("tessellation needs both of its stages; name the control and the evaluation shader")
    } else if has(Task) && !has(Mesh) {
        bail!("a task shader needs its mesh shader; name that too")
    }
    Ok(())
}
