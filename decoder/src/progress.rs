use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How far [`decode`](crate::decode) has come, for another thread to show.
#[derive(Debug, Default)]
pub struct Progress {
    bytes: AtomicU64,
    bytes_read: AtomicU64,
    waves: AtomicU64,
    waves_placed: AtomicU64,
    on_step: Option<fn()>,
}

impl Progress {
    /// One that calls `on_step` each time that it advances, on the thread that did the work. The
    /// function can abandon the decoding with [`resume_unwind`](std::panic::resume_unwind).
    pub fn calling(on_step: fn()) -> Self {
        Self { on_step: Some(on_step), ..Self::default() }
    }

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
        self.advance(&self.bytes_read, bytes);
    }

    pub(crate) fn start_placing(&self, waves: usize) {
        self.waves.store(waves as u64, Relaxed);
    }

    pub(crate) fn placed(&self, waves: usize) {
        self.advance(&self.waves_placed, waves);
    }

    fn advance(&self, count: &AtomicU64, by: usize) {
        count.fetch_add(by as u64, Relaxed);
        self.on_step.inspect(|on_step| on_step());
    }
}
