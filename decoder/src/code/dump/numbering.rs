//! Which NIR instruction an ACO temporary stands for.
//!
//! ACO numbers the values of a NIR in their order, and gives them consecutive temporaries. But after
//! the NIR was printed it adds a phi for each value that leaves a loop, so the printed numbers are
//! too low from the first loop on. Its comments count those phis too:
//!
//! ```text
//! NIR                      ACO's comments    Temporary
//! // 0x1534
//! %82 = iadd               0x1534            %83
//! }                        (null)            %84, a phi that the NIR lacks
//! // 0x15b4
//! %83 = @load_ubo          0x15b4            %85
//! ```
//!
//! So the two are walked side by side, one run at a time. A run starts at each comment of the NIR.

use foldhash::HashMap;

use super::aco::{Comment, Ir};
use super::nir::Instruction;
use super::operation::{Kind, Operation};

/// The temporary of the first stage's first value (`first_temp_id`), in every Mesa with source lines.
const FIRST_TEMPORARY: i64 = 1;
/// How many guesses at a stage's first temporary are tested.
const GUESSES: usize = 8;
/// The fewest instructions that must bear such a guess out.
const MIN_WITNESSES: usize = 3;

#[derive(Default)]
pub(super) struct Numbering {
    /// Each NIR instruction's comment in the ACO IR, where that is certain.
    pub comments: Vec<Option<usize>>,
    /// The NIR instruction of a temporary.
    pub instructions: HashMap<u32, usize>,
    /// For each stage, whether no miscount can have shifted its temporaries.
    pub is_certain: Vec<bool>,
}

impl Numbering {
    /// If the texts are interrupted by other output, a broken line may pass for an added phi.
    pub fn new(nir: &[Instruction], ir: &Ir, is_interrupted: bool) -> Self {
        let positions = positions(nir, &ir.comments);
        let mut numbering = Self::default();
        numbering.comments.extend(positions.iter().map(|it| it.map(|it| it.comment)));
        for stage in 0..nir.last().map_or(0, |last| last.stage + 1) {
            let numbered = positions.iter().enumerate().filter_map(|(index, position)| {
                Some((index, (*position)?))
                    .filter(|_| nir[index].stage == stage && nir[index].has_value)
            });
            let values: Vec<_> = numbered.collect();
            let counted = (stage == 0).then(|| counted_base(&values, nir, ir)).flatten();
            let base = base(counted, &values, nir, ir);
            numbering.is_certain.push(match counted {
                Some(counted) => counted == FIRST_TEMPORARY && base == Some(counted),
                None => !is_interrupted,
            });
            let Some(base) = base else { continue };
            let temporary = |it: &Position| u32::try_from(it.value + base).ok();
            let pairs = values.iter().filter_map(|(index, it)| Some((temporary(it)?, *index)));
            numbering.instructions.extend(pairs);
        }
        numbering
    }
}

#[derive(Clone, Copy)]
struct Position {
    comment: usize,
    /// How many values come before it, those that ACO added included.
    value: i64,
}

/// If the two stop agreeing, as where other output has broken a line, the rest has no position.
fn positions(nir: &[Instruction], comments: &[Comment]) -> Vec<Option<Position>> {
    let mut positions = Vec::with_capacity(nir.len());
    let (mut start, mut value) = (0, 0);
    let mut runs = nir.chunk_by(|_, next| next.offset.is_none()).peekable();
    while let Some(run) = runs.next() {
        let (offset, next) = (run[0].offset, runs.peek().and_then(|next| next[0].offset));
        let rest = &comments[start..];
        let is_own = |comment: &Comment| comment.offset.is_none() || comment.offset == offset;
        let starts_next = |index: usize| {
            let here = rest[index].offset;
            here.is_some() && here == next && index > 0 && rest[index - 1].offset != here
        };
        let is_end =
            |&index: &usize| !is_own(&rest[index]) || index >= run.len() && starts_next(index);
        let length = (0..rest.len()).find(is_end).unwrap_or(rest.len());
        let may_grow = run.iter().any(|it| it.is_at_join);
        if length < run.len()
            || length > run.len() && !may_grow
            || rest[0].offset != offset
            || rest.get(length).and_then(|it| it.offset) != next
        {
            break;
        }
        // Added instructions can be anywhere after the first join.
        let certain = match run.iter().position(|it| it.is_at_join) {
            Some(join) if length > run.len() => {
                let with_offset = rest.iter().take_while(|it| it.offset.is_some()).take(length);
                with_offset.count().max(join)
            }
            _ => run.len(),
        };
        for (index, instruction) in run.iter().enumerate() {
            positions.push((index < certain).then_some(Position { comment: start + index, value }));
            value += i64::from(instruction.has_value);
        }
        value += (length - run.len()) as i64;
        start += length;
    }
    positions.resize(nir.len(), None);
    positions
}

/// What [`base`] is for the first stage, whose temporaries end where those of the arguments start.
fn counted_base(values: &[(usize, Position)], nir: &[Instruction], ir: &Ir) -> Option<i64> {
    let last = nir.iter().rposition(|it| it.stage == 0 && it.has_value)?;
    let end = values.last().filter(|it| it.0 == last)?.1.value + 1;
    let arguments = ir.instructions.first().filter(|it| it.operation.stem == "p_startpgm")?;
    Some(i64::from(*arguments.results.iter().min()?) - end)
}

/// What to add to a stage's value numbers to get its temporaries, if the instructions bear that out.
///
/// A later stage's temporaries follow all that the stage before it needed, so they cannot be
/// `counted`. But many instructions are still right below their comments, and those suggest a base.
fn base(
    counted: Option<i64>,
    values: &[(usize, Position)],
    nir: &[Instruction],
    ir: &Ir,
) -> Option<i64> {
    let by_value: HashMap<i64, &Instruction> =
        values.iter().map(|&(index, it)| (it.value, &nir[index])).collect();
    let real = || {
        let real = ir.instructions.iter().filter(|it| !it.operation.is_pseudo());
        real.filter_map(|it| Some((it, i64::from(*it.results.first()?))))
    };
    // How many instructions agree with their NIR, and how many cannot have come from it.
    let test = |base: i64| {
        let verdicts = real().filter_map(|(it, temporary)| {
            agrees(&it.operation, by_value.get(&(temporary - base))?)
        });
        verdicts.fold((0, 0), |(yes, no), agrees| {
            (yes + usize::from(agrees), no + usize::from(!agrees))
        })
    };
    let holds = |(yes, no): (usize, usize)| no <= 1 + yes / 4;
    let by_comment: HashMap<usize, i64> =
        values.iter().map(|(_, it)| (it.comment, it.value)).collect();
    let mut votes = HashMap::<i64, usize>::default();
    for (instruction, temporary) in real() {
        if let Some(value) = instruction.comment.and_then(|it| by_comment.get(&it)) {
            *votes.entry(temporary - value).or_default() += 1;
        }
    }
    let mut guesses = Vec::from_iter(votes);
    guesses.sort_by_key(|&(base, votes)| (std::cmp::Reverse(votes), base));
    let guesses = guesses.iter().take(GUESSES).map(|it| it.0).filter(|&it| Some(it) != counted);
    let mut tested: Vec<_> = guesses.chain(counted).map(|base| (test(base), base)).collect();
    tested.retain(|it| holds(it.0));
    tested.sort_by_key(|&((yes, _), base)| (yes, Some(base) == counted));
    let ((witnesses, _), base) = tested.pop()?;
    let is_clear = witnesses >= MIN_WITNESSES && tested.last().is_none_or(|it| it.0.0 < witnesses);
    (is_clear || Some(base) == counted && witnesses > 0).then_some(base)
}

/// `None` if the names say nothing either way.
fn agrees(operation: &Operation, nir: &Instruction) -> Option<bool> {
    let verb = operation.stem.split_once('_').map_or("", |it| it.1);
    let is_named = |names: &[&str]| names.iter().any(|name| nir.name.contains(name));
    match (operation.kind, nir.kind) {
        (Kind::Load(_), Kind::Load(_)) => Some(true),
        (Kind::Other, Kind::Other) if is_named(&["load_const", "phi"]) => Some(false),
        (Kind::Other, Kind::Other) => match verb {
            "fma" => is_named(&["fma", "mad", "add", "sub"]).then_some(true),
            "lshl" | "lshlrev" => is_named(&["shl", "add", "or"]).then_some(true),
            "lshr" | "lshrrev" => is_named(&["shr"]).then_some(true),
            _ => is_named(&[verb]).then_some(true),
        },
        (Kind::Compare, Kind::Other) | (Kind::Other, Kind::Compare) => None,
        (ours, theirs) => Some(ours == theirs),
    }
}
