use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How far [`decode`](crate::decode) has come, for another thread to show.
#[derive(Debug, Default)]
pub struct Progress {
    bytes: AtomicU64,
    bytes_read: AtomicU64,
    waves: AtomicU64,
    waves_placed: AtomicU64,
}

impl Progress {
    /// From 0 to 1.
    pub fn fraction(&self) -> f64 {
        let share = |done: &AtomicU64, all: &AtomicU64| {
            (done.load(Relaxed) as f64 / all.load(Relaxed).max(1) as f64).min(1.0)
        };
        0.8 * share(&self.bytes_read, &self.bytes) + 0.2 * share(&self.waves_placed, &self.waves)
    }

    /// What is being done, for display: `reading tokens` or `placing instructions`.
    pub fn phase(&self) -> &'static str {
        if self.waves.load(Relaxed) == 0 { "reading tokens" } else { "placing instructions" }
    }

    pub(crate) fn start_reading(&self, bytes: u64) {
        self.bytes.store(bytes, Relaxed);
        for count in [&self.bytes_read, &self.waves, &self.waves_placed] {
            count.store(0, Relaxed);
        }
    }

    pub(crate) fn read(&self, bytes: usize) {
        self.bytes_read.fetch_add(bytes as u64, Relaxed);
    }

    pub(crate) fn start_placing(&self, waves: usize) {
        self.waves.store(waves as u64, Relaxed);
    }

    pub(crate) fn placed(&self, waves: usize) {
        self.waves_placed.fetch_add(waves as u64, Relaxed);
    }
}
