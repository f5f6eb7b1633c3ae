//! The child process, which loads the library and calls it. It knows nothing of captures.
#![allow(unsafe_code, reason = "the library has a C interface")]

use std::ffi::{CStr, OsStr, c_void};
use std::io::{self, BufWriter, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use bytemuck::{bytes_of, cast_slice};

use super::abi::{self, Status, User};
use super::wire::{self, Kind, Message};

/// Holds the library's path, and makes this program the child.
pub(super) const VARIABLE: &str = "RGP_TUI_INTERNAL_LIBRARY_HOST";

/// Returns only if this process is not such a child.
pub fn serve_if_asked() {
    let Some(path) = std::env::var_os(VARIABLE) else { return };
    let Ok(replies) = take_stdout() else { leave() };
    let mut parent = Parent { requests: listen(), replies: BufWriter::new(Box::new(replies)) };
    if let Err(error) = serve(&path, &mut parent) {
        parent.send(Kind::Failed, &[error.to_string().as_bytes()]);
    }
    leave()
}

/// Ends the process without the library's destructors, which could hang.
fn leave() -> ! {
    #[cfg(unix)]
    signal_hook::low_level::exit(0);
    #[cfg(not(unix))]
    std::process::exit(0)
}

/// Keeps the pipe to the parent for messages. What the library prints goes to standard error.
#[cfg(unix)]
fn take_stdout() -> io::Result<impl Write> {
    use std::os::fd::AsFd;
    let pipe = io::stdout().as_fd().try_clone_to_owned()?;
    // SAFETY: both descriptors are open, and stay so.
    unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) };
    Ok(std::fs::File::from(pipe))
}

#[cfg(not(unix))]
fn take_stdout() -> io::Result<impl Write> {
    Ok(io::stdout())
}

/// Reads on a thread of its own, which ends even a hung child when its parent has gone.
fn listen() -> Receiver<Message> {
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        while let Some(message) = wire::receive(&mut io::stdin()) {
            _ = sender.send(message);
        }
        leave()
    });
    requests
}

struct Parent {
    requests: Receiver<Message>,
    replies: BufWriter<Box<dyn Write>>,
}

impl Parent {
    fn send(&mut self, kind: Kind, parts: &[&[u8]]) {
        wire::send(&mut self.replies, kind, parts).unwrap_or_else(|_| leave());
    }

    fn receive(&self) -> Vec<u8> {
        self.requests.recv().unwrap_or_else(|_| leave()).body
    }
}

fn serve(path: &OsStr, parent: &mut Parent) -> Result<()> {
    // SAFETY: this runs whatever code the user named, which is why it has a process to itself.
    let library = unsafe { libloading::Library::new(path) }.map_err(|error| {
        let cause = anyhow::Error::from(error).root_cause().to_string();
        let cause = cause.strip_prefix(&format!("{}: ", path.display())).unwrap_or(&cause);
        anyhow!("it cannot be loaded ({cause}); {}", super::WHICH_FILE)
    })?;
    let library = std::mem::ManuallyDrop::new(library);
    // SAFETY: these are the functions' types in every release, and the library is never unloaded.
    let (parse_data, status_string, info_string) = unsafe {
        let describer = |name| library.get::<abi::Describe>(name).ok().map(|symbol| *symbol);
        let parse_data = library.get::<abi::ParseData>(abi::PARSE_DATA);
        (parse_data, describer(abi::STATUS_STRING), describer(abi::INFO_STRING))
    };
    let parse_data = parse_data
        .map_err(|_| anyhow!("it lacks the symbol {}; {}", abi::PARSE_DATA, super::WHICH_FILE))?;
    parent.send(Kind::Ready, &[]);
    loop {
        let tokens = parent.receive();
        let mut call = Call { parent, tokens, given: false, info_string, ours: Duration::ZERO };
        let start = Instant::now();
        // SAFETY: the callbacks run only during this call, while `call` is otherwise untouched.
        let status =
            unsafe { parse_data(give_tokens, take_records, give_isa, (&raw mut call).cast()) };
        let theirs = start.elapsed().saturating_sub(call.ours);
        ensure!(
            status == abi::SUCCESS,
            "it refused the stream: {}",
            describe(status_string, status)
        );
        parent.send(Kind::Done, &[bytes_of(&(theirs.as_nanos() as u64))]);
    }
}

fn describe(function: Option<abi::Describe>, code: u32) -> String {
    // SAFETY: both such functions take any code, and return a static C string or null.
    let text = function.map(|function| unsafe { function(code) }).filter(|text| !text.is_null());
    // SAFETY: as above.
    let text = text.map(|text| unsafe { CStr::from_ptr(text) }.to_string_lossy());
    text.map_or_else(|| format!("code {code}"), |text| format!("{} (code {code})", text.trim()))
}

/// The state of one call of the library.
struct Call<'a> {
    parent: &'a mut Parent,
    tokens: Vec<u8>,
    given: bool,
    info_string: Option<abi::Describe>,
    /// Spent in callbacks, which is not the library's time.
    ours: Duration,
}

/// # Safety
/// `user` must be the pointer that `serve` passed to the library.
unsafe fn with_call<T>(user: User, work: impl FnOnce(&mut Call) -> T) -> T {
    // SAFETY: see above. The library makes one callback at a time.
    let call = unsafe { &mut *user.cast::<Call>() };
    let start = Instant::now();
    let result = work(call);
    call.ours += start.elapsed();
    result
}

unsafe extern "C" fn give_tokens(buffer: *mut *mut u8, size: *mut u64, user: User) -> u64 {
    // SAFETY: the library passes two places to write to, and our own pointer.
    unsafe {
        with_call(user, |call| {
            let given = std::mem::replace(&mut call.given, true);
            (*buffer, *size) =
                (call.tokens.as_mut_ptr(), if given { 0 } else { call.tokens.len() as u64 });
            *size
        })
    }
}

unsafe extern "C" fn take_records(
    kind: u32,
    data: *const c_void,
    count: u64,
    user: User,
) -> Status {
    // SAFETY: `data` is an array of `count` records of the type that `kind` names.
    unsafe {
        with_call(user, |call| match kind {
            abi::WAVE => {
                for wave in array::<abi::Wave>(data.cast(), count) {
                    let instructions = array(wave.instructions, wave.instructions_len);
                    call.parent.send(Kind::Wave, &[bytes_of(&wave.life), cast_slice(instructions)]);
                }
            }
            abi::INFO => {
                for &code in array::<u32>(data.cast(), count) {
                    call.parent.send(Kind::Note, &[describe(call.info_string, code).as_bytes()]);
                }
            }
            _ => {}
        });
    }
    abi::SUCCESS
}

/// # Safety
/// `start` must be null, or point at `len` elements.
unsafe fn array<'a, T>(start: *const T, len: u64) -> &'a [T] {
    // SAFETY: see above.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, len as usize) } }
}

unsafe extern "C" fn give_isa(
    buffer: *mut u8,
    instruction_size: *mut u64,
    text_size: *mut u64,
    pc: abi::Pc,
    user: User,
) -> Status {
    // SAFETY: the library passes a buffer of `*text_size` bytes, two places to write to, and our own
    // pointer.
    unsafe {
        with_call(user, |call| {
            call.parent.send(Kind::Fetch, &[bytes_of(&pc)]);
            let answer = call.parent.receive();
            let Some((&size, text)) = answer.split_first() else { return abi::INVALID_ARGUMENT };
            *instruction_size = size.into();
            if text.len() as u64 > text_size.replace(text.len() as u64) {
                return abi::OUT_OF_RESOURCES;
            }
            buffer.copy_from_nonoverlapping(text.as_ptr(), text.len());
            abi::SUCCESS
        })
    }
}
