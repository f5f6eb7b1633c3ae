//! What each source file is: its language, its stage and its entry point.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rgp_decoder::ApiStage;

use crate::exit::wrong_call;
use crate::paths::display_path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    Opencl,
    Hip,
    Llvm,
    Asm,
    Glsl,
    Hlsl,
    Spirv,
}

impl Language {
    /// Whether RADV makes its machine code. Otherwise clang does.
    pub fn is_vulkan(self) -> bool {
        matches!(self, Self::Glsl | Self::Hlsl | Self::Spirv)
    }

    fn of_extension(extension: &str) -> Option<Self> {
        Some(match extension {
            "cl" => Self::Opencl,
            "hip" | "cu" | "cpp" => Self::Hip,
            "ll" | "bc" => Self::Llvm,
            "s" | "asm" => Self::Asm,
            "hlsl" => Self::Hlsl,
            "spv" => Self::Spirv,
            "glsl" => Self::Glsl,
            _ => return stage_of_extension(extension).map(|_| Self::Glsl),
        })
    }
}

/// glslang's names for the stages, which are also the extensions of their files.
pub const STAGES: [(&str, ApiStage); 8] = [
    ("vert", ApiStage::Vs),
    ("tesc", ApiStage::Hs),
    ("tese", ApiStage::Ds),
    ("geom", ApiStage::Gs),
    ("task", ApiStage::Task),
    ("mesh", ApiStage::Mesh),
    ("frag", ApiStage::Ps),
    ("comp", ApiStage::Cs),
];

pub const NO_RAY_TRACING: &str = "the stages of a ray-tracing pipeline cannot be compiled on their own; \
    capture the program with `rgp-tui record`, or use ray queries in a compute shader";

fn stage_of_extension(extension: &str) -> Option<ApiStage> {
    let is_ray_tracing = ["rgen", "rint", "rahit", "rchit", "rmiss", "rcall"].contains(&extension);
    let named = STAGES.iter().find(|stage| stage.0 == extension).map(|stage| stage.1);
    named.or(is_ray_tracing.then_some(ApiStage::Rt))
}

/// One run of a front end, or one module of SPIR-V.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unit {
    pub path: PathBuf,
    pub language: Language,
    /// GLSL and HLSL always have one. SPIR-V states its own, and this chooses among them.
    pub stage: Option<ApiStage>,
    pub entry: Option<String>,
}

impl Unit {
    /// Pairs files with stages and entry points, in their order. One file may hold several, and
    /// one entry point's name may serve for all.
    pub fn all(
        paths: &[PathBuf],
        language: Option<Language>,
        stages: &[ApiStage],
        entries: &[String],
    ) -> Result<Vec<Self>> {
        let count = paths.len().max(stages.len()).max(entries.len());
        let fits = |given: usize| given <= 1 || given == count;
        if !(fits(paths.len()) && fits(entries.len()) && [0, count].contains(&stages.len())) {
            return Err(wrong_call("give one --stage and one --entry for each source, in order"));
        }
        let unit = |index: usize| {
            let (path, entry) = (paths.get(index).unwrap_or(&paths[0]), entries.get(index));
            Self::new(
                path,
                language,
                stages.get(index).copied(),
                entry.or(entries.first()).cloned(),
            )
        };
        let units = (0..count).map(unit).collect::<Result<Vec<_>>>()?;
        if count > 1 && !units.iter().all(|unit| unit.language.is_vulkan()) {
            return Err(wrong_call(
                "only the stages of a Vulkan pipeline are compiled together; give one source, \
                 and at most one --entry",
            ));
        }
        Ok(units)
    }

    pub fn is_text(&self) -> bool {
        self.language != Language::Spirv && self.path.extension().is_none_or(|it| it != "bc")
    }

    fn new(
        path: &Path,
        language: Option<Language>,
        stage: Option<ApiStage>,
        entry: Option<String>,
    ) -> Result<Self> {
        let refuse = |why: &str| Err(wrong_call(format!("{}: {why}", display_path(path))));
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let extensions = Vec::from_iter(name.split('.').skip(1));
        let Some(language) = language.or_else(|| Language::of_extension(extensions.last()?)) else {
            return refuse(
                "its name does not tell its language; give --language, or end it in .cl, .hip, \
                 .ll, .s, .spv, .hlsl or a stage such as .frag or .comp",
            );
        };
        let needs_stage = matches!(language, Language::Glsl | Language::Hlsl);
        let named = extensions.iter().rev().take(2).find_map(|it| stage_of_extension(it));
        let stage = stage.or(named.filter(|_| needs_stage));
        match (language, stage, entry.as_deref()) {
            (_, Some(ApiStage::Rt), _) => refuse(NO_RAY_TRACING),
            (_, None, _) if needs_stage => {
                refuse("its name does not tell its stage; give it, as in --stage ps or --stage cs")
            }
            (_, Some(stage), _) if !language.is_vulkan() && stage != ApiStage::Cs => {
                refuse("--stage is for GLSL, HLSL and SPIR-V; leave it out")
            }
            (Language::Glsl, _, Some(entry)) if entry != "main" => refuse(&format!(
                "GLSL always starts at main; leave --entry out, or rename with -D {entry}=main"
            )),
            _ => Ok(Self { path: path.into(), language, stage, entry }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn units(paths: &[&str], stages: &[ApiStage], entries: &[&str]) -> Result<Vec<Unit>> {
        let paths = Vec::from_iter(paths.iter().map(PathBuf::from));
        Unit::all(&paths, None, stages, &Vec::from_iter(entries.iter().map(|it| it.to_string())))
    }

    #[test]
    fn a_name_tells_language_and_stage() {
        for (name, language, stage) in [
            ("a.b/k.cl", Language::Opencl, None),
            ("k.S", Language::Asm, None),
            ("sky.frag", Language::Glsl, Some(ApiStage::Ps)),
            ("mesh.vert.glsl", Language::Glsl, Some(ApiStage::Vs)),
            ("blur.comp.hlsl", Language::Hlsl, Some(ApiStage::Cs)),
            ("sky.frag.spv", Language::Spirv, None),
        ] {
            let unit = units(&[name], &[], &[]).unwrap().remove(0);
            assert_eq!((unit.language, unit.stage), (language, stage), "{name}");
        }
        assert!(units(&["mesh.hlsl"], &[], &[]).unwrap_err().to_string().contains("--stage"));
    }

    #[test]
    fn one_file_may_hold_several_stages() {
        let both = units(&["a.hlsl"], &[ApiStage::Vs, ApiStage::Ps], &["V", "P"]).unwrap();
        assert_eq!((both[1].stage, both[1].entry.as_deref()), (Some(ApiStage::Ps), Some("P")));
        assert!(units(&["a.vert", "a.frag"], &[ApiStage::Vs], &[]).is_err());
        assert!(units(&["a.cl", "b.cl"], &[], &[]).is_err());
    }
}
