//! The `:` commands that work in every view.

use anyhow::{Context as _, Result, anyhow, bail};

use super::{Action, Errand, Shell};
use crate::analysis::waves::filter::{Pick, WaveFilter, parse_number};
use crate::paths::typed_path;
use crate::session::Start;

pub const HINT: &str = "120  0x1a40  BB3  waves p95..  wave 812  event 41  shader ID";

impl Shell {
    pub(super) fn command(&mut self, command: &str) {
        if command.is_empty() || self.views[self.open].command(command, &mut self.cx) {
            return;
        }
        let (name, argument) = command.split_once(' ').unwrap_or((command, ""));
        let file = |name: &str| (!name.is_empty()).then(|| typed_path(name));
        match (name, argument.trim()) {
            ("q" | "q!" | "quit", "") => self.act(Action::Quit),
            ("h" | "help", "") => self.act(Action::Help),
            ("e" | "edit", name) => self.ask_for(Errand::Edit(file(name))),
            ("diff", name) => self.ask_for(Errand::Compare(file(name))),
            ("w", "") => self.act(Action::ExportWaves),
            ("w", path) => self.export_waves_to(path),
            (name, argument) => {
                let (before, place) = (self.cx.selection.clone(), self.views[self.open].place());
                match self.choose(name, argument) {
                    Ok(()) => self.remember(before, place),
                    Err(error) => self.complain(&error),
                }
            }
        }
    }

    fn choose(&mut self, name: &str, argument: &str) -> Result<()> {
        let (session, selection) = (&self.cx.whole, &mut self.cx.selection);
        match name {
            "wave" | "waves" => {
                match argument.parse().map_err(|advice| anyhow!("{name}: {advice}"))? {
                    Pick::One(wave) => {
                        session.find_wave(wave)?;
                        selection.choose_wave(session, wave);
                    }
                    range @ (Pick::All | Pick::Lifetimes(..)) => {
                        (selection.filter.pick, selection.pick) = (range, Pick::All);
                    }
                    pick => selection.pick = pick,
                }
            }
            "event" if argument == "all" => selection.filter.event = None,
            "event" => {
                let event =
                    parse_number(argument).ok().context("event: give its number, or all")?;
                let shader = selection.shader.and_then(|shader| session.shader(shader));
                if !shader.is_some_and(|shader| shader.events.contains(&event)) {
                    return selection.choose_event(session, event);
                }
                selection.filter = WaveFilter { event: Some(event), pick: Pick::All };
                selection.pick = Pick::All;
            }
            "pass" if argument.is_empty() => {
                bail!("pass: give a label, or all; 4 and Z list the passes")
            }
            "pass" => match session.find_pass(argument) {
                Err(_) if argument == "all" => selection.pass = None,
                pass => selection.choose_pass(session, pass?),
            },
            "shader" => {
                let start = Start { shader: Some(argument.into()), ..Start::default() };
                selection.go_to(session, &start)?;
            }
            _ => bail!("\"{name}\" is no command here; ? lists them at its end"),
        }
        Ok(())
    }
}
