//! The capture key: it sets the trigger, and waits for the frame.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::paths::display_path;
use crate::record::{News, Recorder, Trigger};
use crate::session::Session;

/// A program that presents takes the trigger within a frame.
const TO_TAKE_TRIGGER: Duration = Duration::from_secs(5);
/// The driver may have to enlarge its buffer several times, and then write hundreds of megabytes.
const TO_SAVE: Duration = Duration::from_secs(30);

pub struct Capturing<'a> {
    trigger: Trigger,
    /// `None` if someone else started the program.
    recorder: Option<&'a Recorder>,
    /// A frame was asked for, and is opened however late it comes.
    is_asked: bool,
    /// Since when keys wait for that frame.
    awaited: Option<Instant>,
    /// How the program ended.
    ending: Option<String>,
}

impl<'a> From<&'a Recorder> for Capturing<'a> {
    fn from(recorder: &'a Recorder) -> Self {
        Self { recorder: Some(recorder), ..Self::attached(recorder.trigger().into()) }
    }
}

impl Capturing<'_> {
    /// For a program that is already running with this trigger file.
    pub fn attached(trigger: PathBuf) -> Self {
        let trigger = Trigger::new(trigger);
        Self { trigger, recorder: None, is_asked: false, awaited: None, ending: None }
    }

    pub(super) fn wake_with(&self, wake: impl Fn() + Send + Sync + 'static) {
        self.recorder.inspect(|recorder| recorder.wake_with(wake));
    }

    /// For the title of the list.
    pub(super) fn state(&self) -> String {
        match (self.recorder, &self.ending) {
            (Some(recorder), None) => format!("{} is running", recorder.name()),
            (Some(recorder), Some(_)) => format!("{} has ended", recorder.name()),
            (None, _) => format!("trigger {}", display_path(self.trigger.path())),
        }
    }

    pub(super) fn is_attached(&self) -> bool {
        self.recorder.is_none()
    }

    pub(super) fn awaits_frame(&self) -> bool {
        self.awaited.is_some()
    }

    /// Asks the driver for a frame. `wake` is called whenever that may have become overdue.
    pub(super) fn ask(&mut self, wake: impl Fn() + Send + 'static) -> Result<()> {
        if let Some(ending) = &self.ending {
            bail!("{ending}\nThere is nothing left to capture: quit, and record again");
        }
        self.trigger.set()?;
        (self.is_asked, self.awaited) = (true, Some(Instant::now()));
        std::thread::spawn(move || {
            for wait in [TO_TAKE_TRIGGER, TO_SAVE - TO_TAKE_TRIGGER] {
                std::thread::sleep(wait);
                wake();
            }
        });
        Ok(())
    }

    /// A capture has come. Returns whether it was asked for.
    pub(super) fn receive(&mut self) -> bool {
        // While the trigger is still there, this is not the frame that it asks for.
        if self.trigger.is_set() {
            return false;
        }
        self.awaited = None;
        std::mem::take(&mut self.is_asked)
    }

    /// The recorder's next news, or else that the frame is overdue.
    pub(super) fn news(&mut self) -> Option<News> {
        let news = self.recorder.and_then(|recorder| recorder.news().try_recv().ok());
        let news = news.or_else(|| self.why_overdue().map(News::Problem))?;
        match &news {
            News::Saved(_) => {}
            News::Problem(_) => self.awaited = None,
            News::Ended(ending) => (self.awaited, self.ending) = (None, Some(ending.clone())),
        }
        Some(news)
    }

    fn why_overdue(&self) -> Option<String> {
        let (waited, is_untaken) = (self.awaited?.elapsed(), self.trigger.is_set());
        let trigger = display_path(self.trigger.path());
        Some(match self.recorder {
            _ if waited < if is_untaken { TO_TAKE_TRIGGER } else { TO_SAVE } => return None,
            Some(recorder) if is_untaken => recorder.why_waiting(),
            Some(recorder) => format!(
                "the driver took the trigger, but has named no capture; look in /tmp, and in {}",
                display_path(recorder.log())
            ),
            None if is_untaken => format!(
                "no program has taken the trigger; it must present frames, and have been started \
                 with MESA_VK_TRACE=rgp MESA_VK_TRACE_TRIGGER={trigger}"
            ),
            None => "the driver took the trigger, but no capture has come to this folder; Mesa \
                     saves to /tmp, and says in the program's output if it refuses the clock state"
                .into(),
        })
    }

    pub(super) fn advice(&self, session: &Session) -> Option<&'static str> {
        self.recorder?.advice(session)
    }
}
