//! Which screen is shown, and the errands and news that lead to another.
//!
//! ```text
//! list of a folder ── Enter, R, C, :e ──▶ capture ── D, :diff ──▶ comparison ── Enter ──▶ side
//!                  ◀──────── Esc ────────         ◀──── Esc ────             ◀── Esc ───
//! ```

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};

use super::action::Tab;
use super::capturing::Capturing;
use super::carry_over::carry_over;
use super::compiling::Compiling;
use super::event_loop::{self, EventLoop};
use super::shell::{Errand, Errands, Exit, Shell};
use super::versions::{self, Loaded, Version};
use super::view::{Context, Tone};
use super::{diff, views};
use crate::analysis::waves::shaders::ShaderRow;
use crate::load::{self, Change, Entry, Request, Watch, Writing};
use crate::paths::{display_path, folder_of};
use crate::record::News;
use crate::session::{self, Session, Start};

/// The error for a wait that the user ended by quitting.
#[derive(Debug)]
struct Quit;

impl std::fmt::Display for Quit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the user quit")
    }
}

pub struct Navigator<'a> {
    events: EventLoop,
    request: Request,
    start: Start,
    capturing: Option<Capturing<'a>>,
    compiling: Option<Compiling>,
    /// Where new captures are looked for: the folder that is listed, or else that of the open one.
    folder: Option<PathBuf>,
    watch: Option<Watch>,
    list: Option<Shell>,
    /// The capture that was opened last. It is kept behind the list too, for its place.
    capture: Option<(Loaded, Shell)>,
    shows_list: bool,
    /// It lies over the others, with the capture that it has as AFTER.
    comparison: Option<(Loaded, Shell)>,
    /// The comparison's captures, and over it the views of one of them.
    sides: Option<([Arc<Session>; 2], Option<Shell>)>,
    /// The last capture that was read, and before it the last whose file has been replaced.
    held: Vec<Loaded>,
}

impl<'a> Navigator<'a> {
    pub fn new(
        events: EventLoop,
        request: Request,
        start: Start,
        capturing: Option<Capturing<'a>>,
    ) -> Self {
        capturing.as_ref().inspect(|capturing| capturing.wake_with(events.news_waker()));
        let (folder, watch, list, capture, comparison, held) = Default::default();
        Self {
            events,
            request,
            start,
            capturing,
            compiling: None,
            folder,
            watch,
            list,
            capture,
            shows_list: false,
            comparison,
            sides: None,
            held,
        }
    }

    /// Shows this code in place of the request's file.
    pub fn compiling(self, compiling: Compiling) -> Self {
        Self { compiling: Some(compiling), ..self }
    }

    /// Returns when the user quits, or if the first screen cannot be shown.
    pub fn run(mut self) -> Result<()> {
        let mut step = match self.request.folder() {
            _ if self.compiling.is_some() => self.show_compiled(),
            Some(folder) => self.list_folder(folder.to_owned()),
            None => self.open_at_start(self.request.clone()),
        };
        loop {
            match step {
                Err(error) if error.is::<Quit>() => return Ok(()),
                Err(error) if self.list.is_none() && self.capture.is_none() => return Err(error),
                Err(error) => self.shell().complain(&error),
                Ok(()) => {}
            }
            let exit = self.show()?;
            self.events.can_cancel_loading = true;
            step = match exit {
                Exit::Quit => return Ok(()),
                Exit::Back => {
                    if self.sides.as_mut().and_then(|(_, open)| open.take()).is_none() {
                        self.shows_list |= self.comparison.take().is_none();
                        self.sides = None;
                    }
                    Ok(())
                }
                Exit::Compared(side) => {
                    if let (Some((both, open)), Some((_, from))) =
                        (&mut self.sides, &self.comparison)
                    {
                        *open = Some(diff::inside::shell(&self.events, both, side, &from.cx));
                    }
                    Ok(())
                }
                Exit::Open(path) => self.open_at_start(self.request.with_path(path)),
                Exit::News => self.read_news(),
                Exit::Errand(Errand::Capture) => self.ask_for_frame(),
                Exit::Errand(Errand::Newest | Errand::Edit(None))
                    if let Some(compiling) = &self.compiling =>
                {
                    compiling.compile_now();
                    Ok(())
                }
                Exit::Errand(Errand::Compare(None)) if self.compiling.is_some() => {
                    self.compare_compiled()
                }
                Exit::Errand(Errand::Newest) => self.open_newest(),
                Exit::Errand(Errand::Edit(name)) => self.edit(name),
                Exit::Errand(Errand::Compare(Some(name))) => self.compare_with(name),
                Exit::Errand(Errand::Compare(None)) => self.compare_newest(),
            };
        }
    }

    fn shell(&mut self) -> &mut Shell {
        self.front().1
    }

    fn front(&mut self) -> (&mut EventLoop, &mut Shell) {
        let capture = self.capture.as_mut().filter(|_| !self.shows_list);
        let shell = self.comparison.as_mut().or(capture).map(|(_, shell)| shell);
        let side = self.sides.as_mut().and_then(|(_, open)| open.as_mut());
        (&mut self.events, side.or(shell).or(self.list.as_mut()).expect("a screen has been opened"))
    }

    fn show(&mut self) -> Result<Exit> {
        let capturing = self.capturing.as_ref();
        if let (Some(list), Some(folder), Some(capturing)) =
            (&mut self.list, &self.folder, capturing)
        {
            let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.clone());
            list.set_title(format!("{} · {}", capturing.state(), display_path(&folder)));
        }
        let errands = Errands {
            can_open: true,
            can_capture: capturing.is_some(),
            awaits_frame: capturing.is_some_and(Capturing::awaits_frame),
            can_compile: self.compiling.is_some(),
            is_compiling: self.compiling.as_ref().is_some_and(Compiling::is_busy),
            is_outdated: self.compiling.as_ref().is_some_and(|it| it.failure.is_some()),
        };
        let (events, shell) = self.front();
        shell.errands = errands;
        events.show(shell)
    }

    /// Does `work` behind a progress screen.
    fn wait_for<T: Send + Sync + 'static>(
        &mut self,
        name: &str,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.events.load(name, |_| work())?.context(Quit)?
    }

    /// A folder that cannot be watched still has a newest capture, and its list says what is wrong.
    fn follow(&mut self, folder: &Path) {
        if self.folder.as_deref() != Some(folder) {
            self.watch = Watch::new(folder, None, self.events.news_waker()).ok();
            self.folder = Some(folder.to_owned());
        }
    }

    fn list_folder(&mut self, folder: PathBuf) -> Result<()> {
        self.follow(&folder);
        let name = display_path(&folder);
        let entries = self.wait_for(&name, move || {
            let mut entries = load::captures_in(&folder)?;
            entries.retain(|entry| !Writing::goes_on(entry));
            Ok(entries)
        })?;
        let cx = self.events.context(Arc::new(Session::empty(name.clone())));
        self.list = Some(Shell::single(cx, name, views::folder(entries, self.request.clone())));
        self.shows_list = true;
        Ok(())
    }

    fn in_memory(&self) -> impl Iterator<Item = &Loaded> {
        let open = self.capture.iter().chain(&self.comparison).map(|(loaded, _)| loaded);
        self.held.iter().chain(open)
    }

    /// Reads a capture, unless it is in memory as it now is in its file.
    fn read(&mut self, request: Request) -> Result<Loaded> {
        let entry = request.source.path().and_then(load::entry_at);
        let is_current = |known: &&Loaded| {
            known.session.name == request.name() && entry.as_ref().is_some_and(|it| known.is(it))
        };
        if let Some(known) = self.in_memory().find(is_current) {
            return Ok(known.clone());
        }
        self.held = Vec::from_iter(versions::last_replaced(self.in_memory()).cloned());
        let loaded =
            Loaded { session: event_loop::open(&mut self.events, request)?.context(Quit)?, entry };
        self.held.push(loaded.clone());
        Ok(loaded)
    }

    /// Opens a capture where the command line says.
    fn open_at_start(&mut self, request: Request) -> Result<()> {
        // Its place is not needed, and it may be large.
        self.capture = None;
        let loaded = self.read(request)?;
        let mut cx = self.events.context(Arc::clone(&loaded.session));
        cx.selection.open_at(&cx.session, &self.start)?;
        self.present(loaded, Shell::tabbed(cx, self.list.is_some()));
        Ok(())
    }

    /// Opens a capture at the place where the user was in the last one.
    fn reopen(&mut self, path: PathBuf) -> Result<()> {
        let loaded = self.read(self.request.with_path(path))?;
        let cx = self.events.context(Arc::clone(&loaded.session));
        self.present_in_place(loaded, cx)
    }

    fn present_in_place(&mut self, loaded: Loaded, mut cx: Context) -> Result<()> {
        let (tab, note) = match &self.capture {
            Some((open, shell)) => {
                let (tab, old) = (shell.tab(), shell.cx.selection.clone());
                let [before, after] = [open, &loaded].map(|it| Arc::clone(&it.session));
                cx.query = shell.cx.query.clone();
                let carry = move || Ok(carry_over(&old, &before, &after));
                let (selection, note) = self.wait_for(&loaded.session.name, carry)?;
                cx.selection = selection;
                (tab, note)
            }
            None => {
                let missed = cx.selection.open_at(&cx.session, &self.start).err();
                (Tab::Timing, missed.map(|error| error.to_string()))
            }
        };
        let mut shell = Shell::tabbed(cx, self.list.is_some()).starting_on(tab);
        if let Some(note) = note {
            shell.also_say(Tone::Plain, note);
        }
        self.present(loaded, shell);
        Ok(())
    }

    fn present(&mut self, loaded: Loaded, mut shell: Shell) {
        if let Some(advice) = self.capturing.as_ref().and_then(|it| it.advice(&loaded.session)) {
            shell.also_say(Tone::Problem, format!("Warning: {advice}"));
        }
        if let Some(entry) = loaded.entry.as_ref().filter(|_| self.list.is_none()) {
            self.follow(folder_of(&entry.path));
        }
        (self.capture, self.comparison, self.shows_list) = (Some((loaded, shell)), None, false);
        self.sides = None;
    }

    /// The capture on the screen. Of a comparison it is AFTER.
    fn shown(&self) -> Option<&Loaded> {
        let capture = self.capture.as_ref().filter(|_| !self.shows_list);
        self.comparison.as_ref().or(capture).map(|(loaded, _)| loaded)
    }

    fn newest(&mut self) -> Result<(Entry, Option<Version>)> {
        let folder = self.folder.clone();
        let folder =
            folder.context("This capture is in no folder; :e FILE and :diff FILE name one")?;
        let replaced = versions::last_replaced(self.in_memory()).cloned();
        self.wait_for(&display_path(&folder), move || versions::newest(&folder, replaced))
    }

    fn open_newest(&mut self) -> Result<()> {
        let (newest, _) = self.newest()?;
        if self.comparison.is_none() && self.shown().is_some_and(|shown| shown.is(&newest)) {
            self.shell().cx.say("This is the newest capture");
            return Ok(());
        }
        self.reopen(newest.path)
    }

    fn edit(&mut self, name: Option<PathBuf>) -> Result<()> {
        let open = self.shown().and_then(|shown| Some(shown.entry.as_ref()?.path.clone()));
        let path = name.or(open).context("Name a file, as in :e frame.rgp")?;
        self.reopen(self.find(path)?)
    }

    /// A name is looked for in the current folder, and then among the captures.
    fn find(&self, name: PathBuf) -> Result<PathBuf> {
        let listed = self.folder.as_ref().map(|folder| folder.join(&name));
        let exists = |path: &Path| path.exists() || load::entry_at(path).is_some();
        let path = listed.filter(|path| !exists(&name) && exists(path)).unwrap_or(name);
        // A pipe would never end, and a device could be the terminal that has the keys.
        if path.exists() && load::entry_at(&path).is_none() {
            bail!("{} is no ordinary file; name a capture", display_path(&path));
        }
        Ok(path)
    }

    fn compare_newest(&mut self) -> Result<()> {
        let (newest, before) = self.newest()?;
        let before = match before {
            Some(Version::File(entry)) => self.read(self.request.with_path(entry.path))?,
            Some(Version::Held(loaded)) => loaded,
            None => bail!("There is no capture before {}; :diff FILE names one", newest.name()),
        };
        let after = self.read(self.request.with_path(newest.path))?;
        self.compare(before.session, after)
    }

    /// The named file is BEFORE. In the list, the newest capture is AFTER.
    fn compare_with(&mut self, name: PathBuf) -> Result<()> {
        let after = match self.shown().cloned() {
            Some(shown) => shown,
            None => {
                let (newest, _) = self.newest()?;
                self.read(self.request.with_path(newest.path))?
            }
        };
        let before = self.read(self.request.with_path(self.find(name)?))?;
        self.compare(before.session, after)
    }

    fn compare(&mut self, before: Arc<Session>, after: Loaded) -> Result<()> {
        self.compare_only(before, after, |_| true)
    }

    fn compare_only(
        &mut self,
        before: Arc<Session>,
        after: Loaded,
        filter: impl Fn(&ShaderRow) -> bool + Send + 'static,
    ) -> Result<()> {
        let sessions = [before, Arc::clone(&after.session)];
        let both = sessions.clone();
        let compare = move || Ok(session::Comparison::new(both, None, filter)?.examined());
        let comparison = self.wait_for(&after.session.name, compare)?;
        let mut cx = self.events.context(Arc::clone(&after.session));
        let earlier = self.comparison.as_ref().map(|(_, earlier)| &earlier.cx.selection);
        (cx.selection.metric, cx.selection.statistic) =
            earlier.map_or(diff::FIRST_FIGURES, |it| (it.metric, it.statistic));
        self.sides = Some((sessions, None));
        self.comparison = Some((after, diff::shell(cx, comparison).with_way_back()));
        Ok(())
    }

    /// Shows the last code that compiled. An open comparison follows it.
    fn show_compiled(&mut self) -> Result<()> {
        let Some(compiling) = &self.compiling else { return Ok(()) };
        let (loaded, (tone, message)) = (compiling.loaded(), compiling.message());
        let mut cx = self.events.context(Arc::clone(&loaded.session));
        cx.options.source_dir = compiling.latest.source_folders();
        cx.options.compiled_from = compiling.sources.clone();
        let compares = self.comparison.is_some() && compiling.before.is_some();
        self.present_in_place(loaded, cx)?;
        if compares {
            self.compare_compiled()?;
        }
        self.shell().also_say(tone, message);
        Ok(())
    }

    fn compare_compiled(&mut self) -> Result<()> {
        let Some(compiling) = &self.compiling else { return Ok(()) };
        let before = compiling.before.clone();
        let before =
            before.context("The code has not changed yet; edit the source, and save it")?;
        let (after, unchanged) = (compiling.loaded(), compiling.unchanged_shaders());
        self.compare_only(before, after, move |row| !unchanged.contains(&row.id))?;
        // That neither side has timing is no news here.
        self.shell().cx.message = None;
        Ok(())
    }

    fn read_compilations(&mut self) -> Result<()> {
        while let Some(compiling) = &mut self.compiling {
            match compiling.receive() {
                Some(true) => self.show_compiled()?,
                Some(false) => {
                    let message = compiling.message();
                    self.shell().cx.message = Some(message);
                }
                None => break,
            }
        }
        Ok(())
    }

    fn ask_for_frame(&mut self) -> Result<()> {
        let wake = self.events.news_waker();
        self.capturing.as_mut().map_or(Ok(()), |capturing| capturing.ask(wake))
    }

    /// Opens a frame that was asked for, and tells of everything else.
    fn read_news(&mut self) -> Result<()> {
        self.read_compilations()?;
        let finished =
            self.watch.iter().flat_map(Watch::changes).filter_map(|change| match change {
                Change::Finished(entry) => Some(entry),
                Change::Gone(_) => None,
            });
        let finished = finished.min_by(Entry::newest_first);
        let (mut asked, mut problems) = (None, Vec::new());
        if let Some(capturing) = &mut self.capturing {
            if let Some(entry) = finished.as_ref().filter(|_| capturing.is_attached()) {
                asked = capturing.receive().then(|| entry.path.clone());
            }
            while let Some(news) = capturing.news() {
                match news {
                    News::Saved(path) if capturing.receive() => asked = Some(path),
                    News::Saved(_) => {}
                    News::Problem(text) | News::Ended(text) => problems.push(text),
                }
            }
        }
        match (asked, finished) {
            (Some(path), _) => match self.reopen(path) {
                Err(error) if !error.is::<Quit>() => problems.push(format!("{error:#}")),
                opened => opened?,
            },
            (None, Some(entry)) => self.announce(&entry),
            (None, None) => {}
        }
        problems.into_iter().for_each(|problem| self.shell().also_say(Tone::Problem, problem));
        Ok(())
    }

    /// The list shows a new capture by itself.
    fn announce(&mut self, entry: &Entry) {
        let is_known = self.in_memory().any(|known| known.is(entry));
        let Some(shown) = self.shown().filter(|_| !is_known) else { return };
        let notice = match shown.is_replaced() && shown.session.name == entry.name() {
            true => "The file has changed: :e reads it again, and D compares".into(),
            false => format!("New capture {}: R opens it, and D compares", entry.name()),
        };
        let cx = &mut self.shell().cx;
        if !matches!(cx.message, Some((Tone::Problem, _))) {
            cx.say(notice);
        }
    }
}
