//! Whole runs of the binary.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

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

    pub fn json(&self, arguments: &[&str], file: &Path) -> Result<serde_json::Value> {
        let output = self.command(arguments, file, Cores::Two).output().context("taskset")?;
        serde_json::from_slice(&output.stdout)
            .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())
    }

    /// Of `summary`. A child of this process would start with our own peak, so GNU time measures it.
    pub fn peak_bytes(&self, file: &Path) -> Result<f64> {
        let summary = self.command(&["summary"], file, Cores::Two);
        let mut timed = Command::new("time");
        timed.args(["--format", "%M"]).arg(summary.get_program()).args(summary.get_args());
        let report = String::from_utf8(timed.output().context("GNU time is needed")?.stderr)?;
        Ok(report.lines().last().unwrap_or_default().parse::<f64>()? * 1024.0)
    }
}
