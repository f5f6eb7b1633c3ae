//! What the ACO IR and the assembly have in common, although they spell it differently.

/// SGPRs by their numbers, then VGPRs from [`FIRST_VGPR`]. EXEC, SCC and M0 are left out, since the
/// assembly often does not print them.
pub(super) type Register = u16;
pub(super) const VCC: Register = 106;
pub(super) const FIRST_VGPR: Register = 256;
/// The most registers in one operand.
const MAX_WIDTH: u32 = 32;

/// The registers from `first` to `last` of the file that is named `s` or `v`.
pub(super) fn registers(file: u8, first: u32, last: u32) -> impl Iterator<Item = Register> {
    let base = if file == b'v' { FIRST_VGPR } else { 0 };
    (first..=last.min(255)).take(MAX_WIDTH as usize).map(move |number| base + number as Register)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Space {
    Image,
    Buffer,
    Global,
    Shared,
    Scratch,
}

/// The operations that can be recognised in the NIR as well.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Load(Space),
    Store(Space),
    Atomic(Space),
    Export,
    Barrier,
    Compare,
    /// One of [`TRANSCENDENTALS`].
    Transcendental(&'static str),
    #[default]
    Other,
}

pub(super) const TRANSCENDENTALS: [&str; 7] = ["rcp", "rsq", "sqrt", "exp", "log", "sin", "cos"];

impl Kind {
    /// No scheduler changes the order of two of these that are alike.
    pub fn is_effect(self) -> bool {
        matches!(self, Self::Store(_) | Self::Atomic(_) | Self::Export | Self::Barrier)
    }
}

/// An instruction, or one half of a VOPD pair.
#[derive(Clone, Debug, Default)]
pub(super) struct Operation {
    pub block: u32,
    /// The part of its mnemonic that all spellings share, such as `v_fma` for `v_dual_fmac_f32`.
    pub stem: String,
    pub kind: Kind,
    /// The registers of its first result. An effect has none.
    pub writes: Vec<Register>,
    /// All others.
    pub reads: Vec<Register>,
    /// A hash of its offset or its attribute, which tell one load from another.
    pub selector: u64,
}

impl Operation {
    pub fn new(block: u32, mnemonic: &str, operands: &str) -> Self {
        let (stem, kind) = stem_and_kind(mnemonic);
        let selector = selector(&stem, operands);
        Self { block, stem, kind, selector, ..Self::default() }
    }

    /// It is in the ACO IR only, which later turns it into any number of instructions.
    pub fn is_pseudo(&self) -> bool {
        self.stem.starts_with("p_")
    }

    pub fn is_move(&self) -> bool {
        matches!(&*self.stem, "s_mov" | "v_mov" | "v_swap")
    }

    /// It is there for the sake of the next instruction.
    pub fn is_prefix(&self) -> bool {
        matches!(&*self.stem, "s_wait" | "s_delay" | "s_clause" | "s_nop" | "v_nop")
    }
}

fn stem_and_kind(mnemonic: &str) -> (String, Kind) {
    // Such as `p_v_cvt_pk_u8_f32`, which is one real instruction with a rounding mode of its own.
    let real =
        mnemonic.strip_prefix("p_").filter(|it| it.starts_with("v_") || it.starts_with("s_"));
    let mnemonic = real.unwrap_or(mnemonic);
    let mut words = mnemonic.split('_').filter(|&word| word != "dual");
    let (unit, verb) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let memory = |space| {
        let (access, kind) = match verb {
            "atomic" => ("atomic", Kind::Atomic(space)),
            _ if verb.starts_with("store") || verb.starts_with("write") => {
                ("store", Kind::Store(space))
            }
            _ if verb.starts_with("load") || verb.starts_with("read") => {
                ("load", Kind::Load(space))
            }
            _ if space == Space::Image => (verb, Kind::Load(space)),
            _ if space == Space::Shared => ("atomic", Kind::Atomic(space)),
            _ => (verb, Kind::Other),
        };
        (format!("{unit}_{access}"), kind)
    };
    let verb = match (unit, verb) {
        ("exp" | "export", _) => return ("exp".into(), Kind::Export),
        ("lds" | "ds", "param" | "direct") => return ("lds_param".into(), Kind::Other),
        ("s", "barrier") if mnemonic.contains("signal") => "wait",
        ("s", "barrier") => return ("s_barrier".into(), Kind::Barrier),
        ("s", "load") => return ("s_load".into(), Kind::Load(Space::Global)),
        ("s", "buffer") => return ("s_buffer".into(), Kind::Load(Space::Buffer)),
        ("p", _) => return (mnemonic.into(), Kind::Other),
        ("ds", "swizzle" | "permute" | "bpermute") => verb,
        ("image", _) => return memory(Space::Image),
        ("buffer" | "tbuffer", _) => return memory(Space::Buffer),
        ("global" | "flat", _) => return memory(Space::Global),
        ("ds", _) => return memory(Space::Shared),
        ("scratch", _) => return memory(Space::Scratch),
        (_, "fmac" | "fmaak" | "fmamk" | "mad" | "mac" | "madak" | "madmk") => "fma",
        (_, "subrev") => "sub",
        (_, "addk" | "addc") => "add",
        (_, "subb" | "subbrev") => "sub",
        (_, "mulk") => "mul",
        (_, "movk") => "mov",
        (_, "cmpx" | "cmpk" | "bitcmp0" | "bitcmp1") => "cmp",
        (_, "andn2") => "and",
        (_, "orn2") => "or",
        (_, "waitcnt") => "wait",
        _ => verb,
    };
    if verb == "cmp" {
        return (format!("{unit}_cmp"), Kind::Compare);
    }
    let transcendental = TRANSCENDENTALS.into_iter().find(|&it| unit == "v" && it == verb);
    (format!("{unit}_{verb}"), transcendental.map_or(Kind::Other, Kind::Transcendental))
}

/// The ACO IR has `32` and `attr1.x` where the assembly has `0x20` and `attr1.x`.
fn selector(stem: &str, operands: &str) -> u64 {
    let is_scalar_load = matches!(stem, "s_load" | "s_buffer");
    let value = |word: &str| {
        if word.starts_with("attr") {
            return Some(xxhash_rust::xxh3::xxh3_64(word.as_bytes()));
        }
        let offset = word.strip_prefix("offset:").or(is_scalar_load.then_some(word))?;
        match offset.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => offset.parse().ok(),
        }
    };
    operands.split([' ', ',']).filter_map(value).fold(0, u64::wrapping_add)
}
