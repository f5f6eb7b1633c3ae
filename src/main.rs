//! A terminal viewer for the instruction timing in AMD `.rgp` captures.

#[cfg(unix)]
mod allocator;
mod amd;
mod analysis;
mod cancel;
mod cli;
mod compile;
mod exit;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod load;
mod output;
mod patches;
mod paths;
mod record;
mod report;
mod session;
#[cfg(unix)]
mod signals;
mod source_files;
mod tui;

use std::process::ExitCode;

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    heap::configure();
    amd::serve_if_asked();
    compile::serve_if_asked();
    #[cfg(unix)]
    signals::install();
    let outcome = cli::run();
    #[cfg(unix)]
    tui::raise_deferred_signal();
    outcome.map_or_else(|error| exit::report(&error), |()| ExitCode::SUCCESS)
}
