//! Whole runs of the binary.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// The command that times and places every record, and does little else.
pub const DECODE: &[&str] = &["unresolved"];

pub struct Program(pub PathBuf);

#[derive(Clone, Copy)]
pub enum Cores {
    One,
    Two,
}

impl Program {
    fn command(&self, arguments: &[&str], file: &Path, cores: Cores) -> Command {
        let mut command = Command::new("taskset");
        command
            .args(["--cpu-list", ["0", "0,1"][cores as usize]])
            .arg(&self.0)
            .args(arguments)
            .arg(file);
        command
    }

    /// From start to exit, with the output thrown away.
    pub fn seconds(&self, arguments: &[&str], file: &Path, cores: Cores) -> Result<f64> {
        let start = Instant::now();
        let output = self
            .command(arguments, file, cores)
            .stdout(Stdio::null())
            .output()
            .context("taskset")?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(start.elapsed().as_secs_f64())
    }

    /// A virtual machine may give idle memory back to its host at any moment, and then takes longer
    /// over a page's first use. That seldom hits two runs in a row, so this is the quicker of two.
    pub fn warm_seconds(&self, arguments: &[&str], file: &Path, cores: Cores) -> Result<f64> {
        let run = || self.seconds(arguments, file, cores);
        Ok(run()?.min(run()?))
    }

    /// The same for [`Self::library_seconds`].
    pub fn warm_library_seconds(&self, library: Option<&Path>, file: &Path) -> Result<f64> {
        let run = || self.library_seconds(library, file);
        Ok(run()?.min(run()?))
    }

    /// What AMD's library takes for parsing alone, or 0 without one.
    pub fn library_seconds(&self, library: Option<&Path>, file: &Path) -> Result<f64> {
        let Some(library) = library else { return Ok(0.0) };
        let arguments = ["verify", "--json", "--time", "--decoder-lib", &library.to_string_lossy()];
        self.json(&arguments, file)?["library_seconds"].as_f64().context("no time from verify")
    }

    pub fn json(&self, arguments: &[&str], file: &Path) -> Result<serde_json::Value> {
        let output = self.command(arguments, file, Cores::Two).output().context("taskset")?;
        serde_json::from_slice(&output.stdout)
            .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())
    }

    /// A child of this process would start with our own peak, so GNU time measures it.
    pub fn peak_bytes(&self, arguments: &[&str], file: &Path) -> Result<f64> {
        let command = self.command(arguments, file, Cores::Two);
        let mut timed = Command::new("time");
        timed.args(["--format", "%M"]).arg(command.get_program()).args(command.get_args());
        timed.stdout(Stdio::null());
        let report = String::from_utf8(timed.output().context("GNU time is needed")?.stderr)?;
        Ok(report.lines().last().unwrap_or_default().parse::<f64>()? * 1024.0)
    }
}
