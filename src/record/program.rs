//! The program that is recorded, together with the processes that it starts.

use std::io::{self, IsTerminal, PipeReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::environment::Variables;
use super::plan::{Mode, Plan};
use crate::paths::display_path;

/// How long the program gets to end by itself, once it has been asked to.
const GRACE: Duration = Duration::from_secs(2);

/// The program's process, which leads its process group, or 0. It is reaped only after this is
/// cleared, so the number cannot have passed to another process.
static LEADER: AtomicU32 = AtomicU32::new(0);

/// Dropping it kills all that is left of it.
pub struct Program(Child);

impl Program {
    /// Its standard output and standard error both go into one pipe, which keeps their order. But a
    /// flushed buffer of the first would land inside a line of a shader dump, so then each has its own.
    pub fn start(plan: &Plan, variables: Variables) -> Result<(Self, Vec<PipeReader>)> {
        let (reader, stderr) = io::pipe()?;
        let (second, stdout) = match plan.dumps_shaders {
            true => io::pipe().map(|(reader, writer)| (Some(reader), writer))?,
            false => (None, stderr.try_clone()?),
        };
        let output = [reader].into_iter().chain(second).collect();
        let mut command = Command::new(&plan.program);
        command.args(&plan.arguments).envs(variables).stdout(stdout).stderr(stderr);
        if plan.mode == Mode::OnDemand || io::stdin().is_terminal() {
            command.stdin(Stdio::null());
        }
        system::isolate(&mut command);
        let name = display_path(plan.program.as_ref());
        let child = command.spawn().with_context(|| match std::path::Path::new(&plan.program) {
            path if path.is_file() && path.components().count() == 1 => {
                format!("cannot start {name}; the one in this folder is ./{name}")
            }
            _ if name.contains([' ', '=']) => format!(
                "cannot start \"{name}\"; no shell is used, so give each argument as a word of \
                 its own, and set variables before rgp-tui"
            ),
            _ => format!("cannot start {name}"),
        })?;
        LEADER.store(child.id(), SeqCst);
        Ok((Self(child), output))
    }

    /// `None` while the process that we started runs.
    pub fn status(&mut self) -> Option<ExitStatus> {
        system::status(&mut self.0)
    }

    /// Asks it to end, and waits a while for that and for `has_closed_output`, which tells that
    /// the processes that it started have ended too.
    pub fn end(mut self, has_closed_output: impl Fn() -> bool) {
        system::ask_to_end(self.0.id());
        let start = Instant::now();
        while !(self.status().is_some() && has_closed_output()) && start.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        kill_program();
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Kills the program that is being recorded, if there is one. It is for ways out that run no
/// destructor, and a signal handler may call it.
pub fn kill_program() {
    if let leader @ 1.. = LEADER.swap(0, SeqCst) {
        system::kill(leader);
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "sessions and process groups are C interfaces")]
pub mod system {
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    use super::{Child, Command, ExitStatus, io};

    /// In a session of its own the program has no terminal to draw on, and a process group that
    /// holds nothing else. It is killed if we are.
    pub fn isolate(command: &mut Command) {
        // SAFETY: the closure makes only async-signal-safe calls, which take no pointer.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
                // We ignore this signal, and the program would inherit that.
                libc::signal(libc::SIGXFSZ, libc::SIG_DFL);
                if libc::setsid() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
            });
        }
    }

    /// Unlike `try_wait`, this does not reap the process.
    pub fn status(child: &mut Child) -> Option<ExitStatus> {
        let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        // SAFETY: all zeros is a valid `siginfo_t`, and `waitid` fills the fields that are read.
        let (code, process, status) = unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            if libc::waitid(libc::P_PID, child.id(), &mut info, options) < 0 {
                // Whoever started us ignores SIGCHLD, so the status is lost.
                return Some(ExitStatus::default());
            }
            (info.si_code, info.si_pid(), info.si_status())
        };
        let raw = if code == libc::CLD_EXITED { status << 8 } else { status };
        (process != 0).then(|| ExitStatus::from_raw(raw))
    }

    pub fn ask_to_end(leader: u32) {
        send(leader, libc::SIGTERM);
    }

    pub fn kill(leader: u32) {
        send(leader, libc::SIGKILL);
    }

    fn send(leader: u32, signal: i32) {
        // SAFETY: `killpg` has no preconditions.
        unsafe { libc::killpg(leader as libc::pid_t, signal) };
    }
}

/// Mesa's AMD drivers run on Linux. Elsewhere only the process that we started is known.
#[cfg(not(target_os = "linux"))]
pub mod system {
    use super::{Child, Command, ExitStatus};

    pub fn isolate(_: &mut Command) {}

    pub fn status(child: &mut Child) -> Option<ExitStatus> {
        child.try_wait().ok().flatten()
    }

    pub fn ask_to_end(_: u32) {}

    pub fn kill(_: u32) {}
}
