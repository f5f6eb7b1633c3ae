//! The captures that are measured: the corpus's, larger ones made from them, and modelled ones.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use rgp_decoder::code::Program;
use rgp_decoder::container::Capture;
use rgp_decoder::testing::container::CaptureBuilder;
use rgp_decoder::testing::{Branching, Decoded, Scenario};
use rgp_decoder::{HwStage, Rule};

/// Only a path: a process that holds gigabytes is slow to start another.
pub struct Input {
    pub path: PathBuf,
    pub size: u64,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), size: path.metadata()?.len() })
    }

    /// Few pipelines, and waves that all differ.
    pub fn varied(path: &Path) -> Result<Self> {
        let size = Branching { stage: HwStage::Cs, pipelines: 500, commands: 2000, waves: 20 };
        Self::branching(size, path)
    }

    /// Thousands of pipelines, all in use.
    pub fn wide(path: &Path) -> Result<Self> {
        let size = Branching { stage: HwStage::Ps, pipelines: 5000, commands: 5000, waves: 10 };
        Self::branching(size, path)
    }

    fn branching(size: Branching, path: &Path) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(1);
        Self::write(&size.scenario(&mut |below| random.u32(..below)).builder(), path)
    }

    /// One wave of 4 million records, of which only the last few are outside its loop.
    pub fn long_wave(path: &Path) -> Result<Self> {
        let source = "top: v_add_f32 v1, v2, v3; v_mul_f32 v2, v1, v1; s_and_b32 s0, s1, s2
            s_cbranch_scc1 top; v_rcp_f32 v0, v1; s_endpgm";
        let trips = "+3 valu; +5 valu; +2 salu; +2 taken;".repeat(999_999);
        let script = format!("dispatch a; start cs; {trips} valu*2 salu not-taken kind=11 end");
        let scenario = Scenario::new("gfx1100").shader("a", HwStage::Cs, source).script(&script);
        Self::write(&scenario.builder(), path)
    }

    fn capture(&self) -> Result<Capture> {
        Ok(Capture::parse(std::fs::read(&self.path)?.into())?)
    }

    pub fn streams(&self) -> Result<Vec<Bytes>> {
        self.capture()?
            .streams
            .iter()
            .map(|stream| stream.data.bytes().map_err(|it| anyhow!("{it}")))
            .collect()
    }

    /// Each stream has its header once, and the rest of it over and over.
    pub fn repeated(&self, times: usize, path: &Path) -> Result<Self> {
        let capture = self.capture()?;
        let mut builder = CaptureBuilder::rewrite(&capture).edit(|capture| capture.streams.clear());
        for (stream, bytes) in capture.streams.iter().zip(self.streams()?) {
            let (header, tokens) = bytes.split_at(8);
            let mut long = [header, &tokens.repeat(times)].concat();
            long.resize(long.len().next_multiple_of(32), 0);
            builder = builder.stream_from_unit(
                stream.shader_engine,
                stream.detail_unit.unwrap_or(0),
                &long,
            );
        }
        Self::write(&builder, path)
    }

    /// The same capture from a GPU that gives other kinds of token. It must be from gfx10 or gfx11.
    pub fn with_kinds(&self, path: &Path, mut change: impl FnMut(u8) -> u8) -> Result<Self> {
        /// The first bit of the kind in an INST token, whose last seven bits it is.
        const KIND: usize = 13;
        let Decoded { capture, trace, .. } =
            Decoded::new(std::fs::read(&self.path)?, &Rule::built_in());
        let mut payloads: Vec<_> = self.streams()?.iter().map(|bytes| bytes.to_vec()).collect();
        for stream in &trace.streams {
            for token in rgp_decoder::tokens(&capture, stream).filter(|token| token.name == "INST")
            {
                let (kind, shift) =
                    ((token.bits >> KIND) as u8, KIND + 4 * usize::from(token.high_nibble));
                let flipped = (u32::from(kind ^ change(kind)) << shift).to_le_bytes();
                let bytes = &mut payloads[stream.payload][token.offset as usize..];
                bytes.iter_mut().zip(flipped).for_each(|(byte, flipped)| *byte ^= flipped);
            }
        }
        let mut builder = CaptureBuilder::rewrite(&capture).edit(|capture| capture.streams.clear());
        for (stream, bytes) in capture.streams.iter().zip(&payloads) {
            builder = builder.stream_from_unit(
                stream.shader_engine,
                stream.detail_unit.unwrap_or(0),
                bytes,
            );
        }
        Self::write(&builder, path)
    }

    /// Adds pipelines that nothing runs, up to `count` in all.
    pub fn with_pipelines(&self, count: u32, path: &Path) -> Result<Self> {
        let capture = self.capture()?;
        let target = Program::from_capture(&capture).target().context("the capture has no code")?;
        let unused = count.saturating_sub(capture.code_objects.len() as u32);
        Self::write(
            &CaptureBuilder::rewrite(&capture).unused_pipelines(target, 0x8001_0000_0000, unused),
            path,
        )
    }

    fn write(builder: &CaptureBuilder, path: &Path) -> Result<Self> {
        let bytes = builder.b00p();
        let mut file = std::fs::File::create(path)?;
        std::io::Write::write_all(&mut file, &bytes)?;
        // Or else the disk would be busy with it during the measures.
        file.sync_all()?;
        Self::open(path)
    }
}
