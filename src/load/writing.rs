//! Whether a capture is still being written.
//!
//! Drivers write a capture under its final name, and Mesa prints that name before it has written
//! the last bytes. There are two signs, and each can mislead: a copy may close the file between
//! pieces, and a finished capture may be damaged. So they decide how long the file must have been
//! left alone:
//!
//! |                       | Closed    | Open for writing |
//! |-----------------------|-----------|------------------|
//! | Whole                 | No time   | 3 seconds        |
//! | Cut short, or damaged | 3 seconds | A minute         |

use std::path::Path;
use std::time::Duration;

use rgp_decoder::container::Capture;

use super::folder::Entry;
use super::source::Source;

const ONE_SIGN: Duration = Duration::from_secs(3);
const BOTH_SIGNS: Duration = Duration::from_secs(60);

/// Follows one file. It reads each state of that file at most once.
#[derive(Default)]
pub struct Writing {
    /// The state that was last read, and whether it was whole.
    read: Option<(Entry, bool)>,
}

impl Writing {
    pub fn is_over(&mut self, entry: &Entry) -> bool {
        let age = entry.modified.and_then(|time| time.elapsed().ok()).unwrap_or(BOTH_SIGNS);
        if age >= BOTH_SIGNS {
            return true;
        }
        match (is_open_for_writing(&entry.path), age >= ONE_SIGN) {
            (false, true) => true,
            (true, false) => false,
            _ => {
                self.read.take_if(|(read, _)| read != entry);
                let read = self.read.get_or_insert_with(|| (entry.clone(), is_whole(&entry.path)));
                read.1 && Entry::of_file(&entry.path).as_ref() == Some(entry)
            }
        }
    }

    /// For a first look at a folder, which waits for no file that is closed.
    pub fn goes_on(entry: &Entry) -> bool {
        is_open_for_writing(&entry.path) && !Self::default().is_over(entry)
    }
}

fn is_whole(path: &Path) -> bool {
    let contents = Source::File(path.to_owned()).read(true, &Default::default());
    contents.is_ok_and(|contents| {
        contents.warnings().is_empty()
            && Capture::parse(contents.bytes).is_ok_and(|capture| capture.problems.is_empty())
    })
}

/// Linux refuses a read lease on a file that any process has open for writing. It tells nothing
/// of another user's file.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "leases are a C interface")]
fn is_open_for_writing(path: &Path) -> bool {
    use std::os::fd::AsRawFd;

    let Ok(file) = std::fs::File::open(path) else { return false };
    // SAFETY: the descriptor is open, and no call takes a pointer.
    unsafe {
        // A writer that comes while we hold the lease makes the kernel send this fatal signal.
        libc::signal(libc::SIGIO, libc::SIG_IGN);
        if libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) == 0 {
            libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_UNLCK);
            return false;
        }
    }
    std::io::Error::last_os_error().kind() == std::io::ErrorKind::WouldBlock
}

#[cfg(not(target_os = "linux"))]
fn is_open_for_writing(_: &Path) -> bool {
    false
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs::{self, File};
    use std::time::SystemTime;

    use super::*;
    use crate::load::source::DEMO;

    #[test]
    fn a_file_waits_longer_the_more_speaks_against_it() {
        let folder = tempfile::tempdir().unwrap();
        let is_over = |bytes: &[u8], is_open: bool, seconds: u64| {
            let path = folder.path().join(format!("{}-{is_open}-{seconds}", bytes.len()));
            fs::write(&path, bytes).unwrap();
            let writer = File::options().append(true).open(&path).unwrap();
            writer.set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
            let _writer = is_open.then_some(writer);
            Writing::default().is_over(&Entry::of_file(&path).unwrap())
        };
        let half = &DEMO[..DEMO.len() / 2];
        assert!(is_over(DEMO, true, 4) && is_over(half, true, 61));
        assert!(!is_over(half, true, 4));
        assert!(is_whole(&folder.path().join(format!("{}-true-4", DEMO.len()))));
    }
}
