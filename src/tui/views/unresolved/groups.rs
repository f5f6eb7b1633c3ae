//! The account as a tree.

use std::collections::BTreeMap;
use std::sync::Arc;

use rgp_decoder::trace::{Confidence, FaultKind, Status, Verdict};

use crate::analysis::decoding::repairs::{self, Repairs};
use crate::analysis::decoding::unresolved::{self, Apart, Tally, Unresolved};
use crate::analysis::waves::breakdown::share;
use crate::analysis::waves::shaders::ShaderKey;
use crate::analysis::waves::single::{guessed_records, records_with};
use crate::session::Session;
use crate::tui::naming;
use crate::tui::table::{Branch, Cell, Column, Ink, Sheet, Value};
use crate::tui::text;

const ALL_PLACED: &str = "Every instruction record of the trace has a line.";
const BY_CAUSE: &str =
    "Instruction records that have no line, by why. Their timing is kept, and is exported.";
const BY_SHADER: &str = "The same records, by the shader of their wave.";
const GUESSED: &str = "Records that have a line, but not beyond doubt.";
const INFERRED: &str = "One placing is better than any other, but rests on something that hardware has not confirmed: the order of draws, a learned rule or a repair.";
const AMBIGUOUS: &str = "Another shader, or beside a repair another line, fits these records as well. Their cycles may belong there.";
const LEARNED: &str = "Waves did not fit the built-in rules for tokens, and do fit these. `rgp-tui unresolved FILE --learned` prints them as a patch file, which holds no code or names.";
const APART: &str = "Faults of the stream, and records of no instruction. They are neither resolved nor unresolved.";
const UNTIMED: &str =
    "Shaders that the capture holds or names, but that have no figures. Each says why.";

pub struct Account {
    pub unresolved: Unresolved,
    pub groups: Arc<Sheet<Group>>,
}

#[derive(Default)]
pub struct Group {
    name: String,
    /// The name of the row that encloses it.
    parent: String,
    depth: u32,
    end: usize,
    /// Whether it shows when the tree is sorted.
    is_leaf: bool,
    ink: Ink,
    /// Records, and their cycles.
    size: Option<(u64, u64)>,
    pub waves: Vec<u32>,
    pub shader: Option<ShaderKey>,
    pub advice: String,
}

impl Group {
    fn new(name: impl Into<String>, advice: impl Into<String>) -> Self {
        Self { name: name.into(), advice: advice.into(), is_leaf: true, ..Self::default() }
    }

    fn heading(name: &str, advice: &str) -> Self {
        Self { ink: Ink::Strong, ..Self::new(name, advice) }
    }

    fn of_shader(session: &Session, key: ShaderKey, advice: impl Into<String>) -> Self {
        Self { shader: Some(key), ..Self::new(naming::labelled_shader(session, key), advice) }
    }

    fn holding(self, tally: &Tally) -> Self {
        Self { size: Some((tally.records, tally.cycles)), waves: tally.waves.clone(), ..self }
    }

    pub fn path(&self) -> String {
        if self.depth < 2 { self.name.clone() } else { format!("{} · {}", self.parent, self.name) }
    }
}

/// Rows in the order of the tree.
#[derive(Default)]
struct Tree {
    rows: Vec<Group>,
    open: Vec<usize>,
}

impl Tree {
    fn leaf(&mut self, group: Group) {
        self.branch(group, |_| {});
    }

    fn branch(&mut self, group: Group, children: impl FnOnce(&mut Self)) {
        let index = self.rows.len();
        let parent =
            self.open.last().map_or(String::new(), |&parent| self.rows[parent].name.clone());
        self.rows.push(Group { parent, depth: self.open.len() as u32, ..group });
        self.open.push(index);
        children(self);
        self.open.pop();
        self.rows[index].end = self.rows.len();
        self.rows[index].is_leaf &= self.rows.len() == index + 1;
    }

    fn unresolved(&mut self, session: &Session, account: &Unresolved) {
        if account.total.records == 0 {
            let has_records = session.wave_counts().records.all() > 0;
            let advice = if has_records { ALL_PLACED } else { "There is no instruction record." };
            return self
                .leaf(Group::heading("Nothing is unresolved", advice).holding(&account.total));
        }
        self.branch(
            Group::heading("Unresolved, by cause", BY_CAUSE).holding(&account.total),
            |tree| {
                for (cause, tally) in &account.by_cause {
                    let advice = &*session.advice(*cause);
                    tree.branch(
                        Group { ink: Ink::Warning, ..Group::new(cause.name(), advice) }
                            .holding(tally),
                        |tree| {
                            for ((_, key), tally) in account
                                .by_cause_and_shader
                                .iter()
                                .filter(|((own, _), _)| own == cause)
                            {
                                tree.leaf(Group::of_shader(session, *key, advice).holding(tally));
                            }
                        },
                    );
                }
            },
        );
        let mut causes = BTreeMap::<_, Vec<_>>::new();
        for ((cause, key), tally) in &account.by_cause_and_shader {
            causes.entry(key).or_default().push(format!(
                "{} {}",
                text::grouped(tally.records),
                cause.name()
            ));
        }
        self.branch(
            Group::heading("Unresolved, by shader", BY_SHADER).holding(&account.total),
            |tree| {
                for (key, tally) in &account.by_shader {
                    let group = Group::of_shader(
                        session,
                        *key,
                        format!("Records: {}.", causes[key].join(", ")),
                    );
                    tree.leaf(Group { is_leaf: false, ..group }.holding(tally));
                }
            },
        );
    }

    fn guessed(&mut self, session: &Session) {
        let mut total = Tally::default();
        let mut kinds = BTreeMap::<_, (Tally, BTreeMap<_, Tally>)>::new();
        for (number, wave) in (0..).zip(&session.trace.waves) {
            for (confidence, (records, cycles)) in guessed_records(&session.trace, wave) {
                let (kind, shaders) = kinds.entry(confidence).or_default();
                for tally in [&mut total, kind, shaders.entry(ShaderKey::of(wave)).or_default()] {
                    tally.add(number, records, cycles);
                }
            }
        }
        if kinds.is_empty() {
            return;
        }
        self.branch(Group::heading("Resolved by a guess", GUESSED).holding(&total), |tree| {
            for (confidence, (tally, shaders)) in kinds.into_iter().rev() {
                let advice = if confidence == Confidence::Inferred { INFERRED } else { AMBIGUOUS };
                tree.branch(
                    Group::new(Status::Resolved(confidence).name(), advice).holding(&tally),
                    |tree| {
                        for (key, tally) in unresolved::ranked(shaders) {
                            tree.leaf(Group::of_shader(session, key, advice).holding(&tally));
                        }
                    },
                );
            }
        });
    }

    fn learned(&mut self, session: &Session) {
        let learned = &session.trace.learned;
        let mut all: Vec<_> = learned.iter().flat_map(|rule| &rule.waves).copied().collect();
        all.sort_unstable();
        all.dedup();
        if learned.is_empty() {
            return;
        }
        let heading = Group::heading("Learned rules", LEARNED).holding(&whole_waves(session, &all));
        self.branch(heading, |tree| {
            for (patch, rule) in session.learned().into_iter().zip(learned) {
                let group =
                    Group::new(&patch.summary, format!("{}. {}", patch.summary, patch.evidence));
                tree.leaf(group.holding(&whole_waves(session, &rule.waves)));
            }
        });
    }

    fn repaired(&mut self, session: &Session) {
        let repairs = Repairs::new(&session.trace);
        if repairs.waves.is_empty() {
            return;
        }
        let mut shaders = BTreeMap::<_, Vec<_>>::new();
        for &number in &repairs.waves {
            shaders
                .entry(ShaderKey::of(&session.trace.waves[number as usize]))
                .or_default()
                .push(number);
        }
        let shaders = shaders.into_iter().map(|(key, waves)| (key, whole_waves(session, &waves)));
        let advice = format!("{} In all, {}.", repairs::ADVICE, repairs.in_words());
        let heading = Group::heading("Repaired waves", &advice);
        self.branch(heading.holding(&whole_waves(session, &repairs.waves)), |tree| {
            for (key, tally) in unresolved::ranked(shaders.collect()) {
                tree.leaf(Group::of_shader(session, key, repairs::ADVICE).holding(&tally));
            }
        });
    }

    fn apart(&mut self, session: &Session, account: &Unresolved) {
        let lost =
            (0..).zip(&session.trace.waves).filter(|(_, wave)| wave.verdict == Verdict::Lost);
        let lost: Vec<u32> = lost.map(|(number, _)| number).collect();
        self.branch(Group::heading("Counted apart", APART), |tree| {
            for &(kind, count) in &account.apart {
                let waves = match kind {
                    Apart::Losses => lost.clone(),
                    Apart::CutOffWaves => account.cut_off.clone(),
                    Apart::ContextSwitches => account.switched.clone(),
                    _ => Vec::new(),
                };
                let name = format!("{}: {}", kind.name(), text::grouped(count));
                let ink = if count > 0 { Ink::Warning } else { Ink::Dim };
                tree.branch(Group { waves, ink, ..Group::new(name, kind.advice()) }, |tree| {
                    for (stream, fault) in unresolved::faults(&session.trace) {
                        let is_loss =
                            matches!(fault.kind, FaultKind::LostData | FaultKind::Contradiction);
                        if kind == if is_loss { Apart::Losses } else { Apart::UnknownTokens } {
                            let (engine, cycle) =
                                (stream.shader_engine, text::grouped(fault.cycle));
                            let place =
                                format!("SE {engine}, cycle {cycle}, offset {:#x}", fault.offset);
                            tree.leaf(Group::new(
                                &place,
                                format!("At {place} of the stream: {}.", fault.kind),
                            ));
                        }
                    }
                });
            }
        });
    }

    fn untimed(&mut self, session: &Session) {
        let untimed: Vec<_> =
            session.shaders().iter().filter(|row| row.totals.waves_counted == 0).collect();
        if untimed.is_empty() || session.trace.waves.is_empty() {
            return;
        }
        let name = format!("Shaders with no timing: {}", text::grouped(untimed.len() as u64));
        self.branch(Group::heading(&name, UNTIMED), |tree| {
            for row in untimed {
                let why =
                    row.key.function().and_then(|function| session.why_no_timing(Some(function)));
                let why = why.unwrap_or("the code of these waves is not known".into());
                tree.leaf(Group::of_shader(session, row.key, format!("No timing: {why}.")));
            }
        });
    }
}

fn whole_waves(session: &Session, waves: &[u32]) -> Tally {
    let mut tally = Tally::default();
    for &number in waves {
        let wave = &session.trace.waves[number as usize];
        let (records, cycles) =
            records_with(&session.trace, wave, |it| it != Status::ContextSwitch);
        tally.add(number, records, cycles);
    }
    tally
}

impl Account {
    pub fn new(session: &Arc<Session>) -> Self {
        let unresolved = Unresolved::new(&session.trace);
        let mut tree = Tree::default();
        tree.unresolved(session, &unresolved);
        tree.learned(session);
        tree.repaired(session);
        tree.apart(session, &unresolved);
        tree.guessed(session);
        tree.untimed(session);

        let all = session.wave_counts().records.all();
        let sized = |cell: fn((u64, u64), u64) -> Cell| {
            move |_: &_, row: &Group| row.size.map_or(Cell::blank(), |size| cell(size, all))
        };
        let waves = |_: &_, row: &Group| match row.waves.len() {
            0 => Cell::blank(),
            count => Cell::count(count as u64),
        };
        let columns = vec![
            Column::text("group", |_, row: &Group| Cell::text(&row.parent))
                .only_when_flat()
                .at_least(14),
            Column::text("name", |_, row: &Group| Cell::text(&row.name).ink(row.ink)).at_least(30),
            Column::figure("waves", waves).rank(2),
            Column::figure("records", sized(|(records, _), _| Cell::count(records))),
            Column::figure(
                "records_percent",
                sized(|(records, _), all| share(records, all).map(Value::Share).into()),
            )
            .titled("of all")
            .rank(3),
            Column::figure("cycles", sized(|(_, cycles), _| Cell::cycles(cycles))),
            Column::bar(
                "",
                sized(|(records, _), all| match share(records, all).filter(|_| records > 0) {
                    Some(share) => Cell::bar(share).ink(Ink::Accent),
                    None => Cell::blank(),
                }),
            )
            .rank(4),
        ];
        let branch = |row: &Group| Branch { depth: row.depth, end: row.end, is_leaf: row.is_leaf };
        let groups =
            Sheet::new(session, tree.rows, columns).with_tree("name", branch).with_heat("records");
        Self { unresolved, groups: groups.into() }
    }
}
