//! Runs each parser on arbitrary bytes and checks what must hold for any input. The fuzzer and
//! the seeded property tests share these.

use std::sync::OnceLock;

use super::assembler::assemble;
use super::container::Rdf;
use super::dump::{self, Dumped};
use super::elf::{Elf, Shader};
use super::offload::{bundle, compressed_bundle, hip_program};
use super::surprise::{Deviation, Surprise, Surprised, Written};
use super::tokens::Encoder;
use super::workload::{OPCODES, Workload};
use super::{AttRun, Decoded, Scenario};
use crate::code::{Program, ShaderDump};
use crate::container::Capture;
use crate::trace::{Confidence, Status, Verdict};
use crate::{AttStream, Generation, HwStage, Progress, Rule, Target, WaveSize, isa};

/// A parser's name, a function that runs it, and one that makes valid inputs.
pub type Exercise = (&'static str, fn(&[u8]), fn() -> Vec<Vec<u8>>);

pub const ALL: [Exercise; 12] = [
    ("b00p", container, || scenarios().map(|scenario| scenario.bytes()).collect()),
    ("rdf", container, rdf_seeds),
    ("code_object", code_object, code_object_seeds),
    ("offload", offload, offload_seeds),
    ("shader_dump", shader_dump, shader_dump_seeds),
    ("tokens", tokens, token_seeds),
    ("markers", markers, marker_seeds),
    ("att", att, att_seeds),
    ("rocm_markers", rocm_markers, rocm_marker_seeds),
    ("disassembler", disassembler, disassembler_seeds),
    ("sequencer", sequencer, sequencer_seeds),
    ("learner", learner, learner_seeds),
];

const TARGETS: [&str; 7] =
    ["gfx900", "gfx90c", "gfx1010", "gfx1030", "gfx1100", "gfx1151", "gfx1201"];
const PIXEL_SHADER: &str =
    "top: buffer_load_b32; s_waitcnt; v_nop; s_cbranch_scc1 top; exp; s_endpgm";
const SCRIPT: &str =
    "wall-clock 5; marker 0x101 0 0 7; push Frame; dispatch cs; run cs salu jump=f valu jump=cs+8
    drain; marker 0x103 1; marker 0x409 0; marker 0x40000104 2; draw gs=vs gs=0x7000 ps=ps; draw
    run gs vmem jump=0x9000 valu export; pass gs; start ps untraced; +40 end; lose; +400 draw ps=ps
    run ps vmem +200 imm ready valu taken vmem imm valu not-taken export; pop; name k; launch cs
    +400 wall-clock 90; start queue; salu";

fn target(selector: u8) -> Target {
    Target::from_name(TARGETS[usize::from(selector) % TARGETS.len()]).unwrap()
}

fn code(target: Target) -> Scenario {
    Scenario::new(target.name())
        .shader("ps", HwStage::Ps, PIXEL_SHADER)
        .shader("vs", HwStage::Gs, "v_nop; exp; s_endpgm")
        .shader("cs", HwStage::Cs, "s_mov_b32; s_swappc_b64; s_endpgm")
        .function("f", "v_nop; s_setpc_b64")
}

fn scenarios() -> impl Iterator<Item = Scenario> {
    (0..TARGETS.len() as u8).map(|selector| code(target(selector)).script(SCRIPT))
}

/// The first byte of most inputs selects the GPU.
fn for_each_target(seed: impl Fn(Target) -> Vec<u8>) -> Vec<Vec<u8>> {
    (0..TARGETS.len() as u8)
        .map(|selector| [vec![selector], seed(target(selector))].concat())
        .collect()
}

fn rdf_seeds() -> Vec<Vec<u8>> {
    let both = |scenario: Scenario| [Rdf::PLAIN, Rdf::ZSTD].map(|rdf| scenario.builder().rdf(rdf));
    scenarios().flat_map(both).collect()
}

pub fn container(bytes: &[u8]) {
    let Ok(capture) = Capture::parse(bytes.to_vec().into()) else { return };
    let program = Program::from_capture(&capture);
    let trace = crate::decode(&capture, &program, &Rule::built_in(), &Progress::default());
    list(&program);
    check(&Decoded { capture, program, trace });
}

fn code_object_seeds() -> Vec<Vec<u8>> {
    let objects = |selector| {
        let (target, code) = (target(selector), assemble(target(selector), PIXEL_SHADER));
        let pipeline = |elf: Elf| {
            elf.with(Shader::vs(&code)).with(Shader::ps(&code)).with(Shader::function("f", &code))
        };
        let kernel = Shader::kernel("_Z4gemmPfi", &code).workgroup_size([8, 8, 1]);
        [pipeline(Elf::mesa(target)), pipeline(Elf::pal(target)), Elf::hsa(target).with(kernel)]
    };
    (0..TARGETS.len() as u8).flat_map(objects).map(|elf| elf.build()).collect()
}

pub fn code_object(bytes: &[u8]) {
    if let Ok(program) = Program::from_elf(bytes.to_vec().into()) {
        list(&program);
    }
}

fn offload_seeds() -> Vec<Vec<u8>> {
    let elf = |it| Elf::hsa(it).with(Shader::kernel("k", &assemble(it, "s_endpgm"))).build();
    let plain = bundle(&[("hip--gfx900", &elf(target(0))), ("hip--gfx1100", &elf(target(4)))]);
    let mut seeds =
        Vec::from_iter((1..=3).map(|version| compressed_bundle(&plain, version, version > 1)));
    seeds.push(plain);
    seeds.push(hip_program(&seeds));
    seeds
}

pub fn offload(bytes: &[u8]) {
    match Program::from_binary(bytes.to_vec().into(), (bytes.len() % 2 == 1).then_some("all")) {
        Ok(program) => list(&program),
        Err(error) => assert_printable(&error.to_string()),
    }
}

fn shader_dump_seeds() -> Vec<Vec<u8>> {
    let [glow, fur] = [dump::GLOW, dump::FUR].map(|template| Dumped::new(template).text);
    [glow.replace("After RA", "After Spilling"), glow + &fur].map(String::into_bytes).into()
}

/// Attaches the dump to code that is made from its own first shaders.
pub fn shader_dump(bytes: &[u8]) {
    let dump = ShaderDump::parse(bytes.to_vec().into());
    for shader in dump.shaders().iter().take(4) {
        (shader.nir() + &shader.aco_ir()).lines().for_each(assert_printable);
        let padding = 0xbf9f_0000_u32.to_le_bytes();
        let code = [&shader.code[..], &padding, &shader.constant_data].concat();
        let elf = Elf::mesa(dump::target()).with(Shader::ps(&code)).build();
        let mut program = Program::from_elf(elf.into()).expect("a dumped shader has code");
        program.attach_dump(&dump);
        list(&program);
    }
}

fn list(program: &Program) {
    let mut text = String::new();
    for (id, function) in program.iter().take(16) {
        assert_printable(function.display_name().unwrap_or_default());
        let listing = program.listing(id);
        assert_eq!(
            listing.blocks().iter().map(|block| block.range.len()).sum::<usize>(),
            listing.len()
        );
        for index in 0..listing.len().min(64) {
            listing.write_text(index, &mut text);
            assert_eq!(program.resolve(program.line(id, index)), Some((id, index)));
            program.source_line(id, index).inspect(|line| assert_printable(line.path));
        }
    }
}

fn token_seeds() -> Vec<Vec<u8>> {
    for_each_target(|target| code(target).tokens(SCRIPT))
}

pub fn tokens(bytes: &[u8]) {
    static CODE: [OnceLock<Scenario>; TARGETS.len()] = [const { OnceLock::new() }; _];
    let Some((&selector, stream)) = bytes.split_first() else { return };
    let scenario = CODE[usize::from(selector) % CODE.len()].get_or_init(|| code(target(selector)));
    // A second engine that saw less makes the events differ.
    let builder = scenario.builder().stream(0, stream).stream(1, &stream[..stream.len() * 3 / 4]);
    check(&Decoded::new(builder.b00p(), &Rule::built_in()));
}

fn marker_seeds() -> Vec<Vec<u8>> {
    let markers: [&[u32]; 9] = [
        &[0x101, 1, 2, 7],
        &[0x2005, 5, 0x7275_6c62, 0x58],
        &[0x28c, 0xabc002, 0],
        &[0x8000_0300, 2, 5, 64, 1, 1],
        &[0x103, 1],
        &[0x409, 0],
        &[0x4000_0104, 0x0400_0002],
        &[0x1005],
        &[0x102, 1, 2],
    ];
    let words = markers.iter().flat_map(|words| (0u8..).zip(*words));
    let seed: Vec<u8> =
        words.flat_map(|(at, word)| [&[at % 2][..], &word.to_le_bytes()].concat()).collect();
    for_each_target(|_| seed.clone())
}

/// Each five bytes are a word, and where it goes.
pub fn markers(bytes: &[u8]) {
    let Some((&selector, words)) = bytes.split_first() else { return };
    let mut encoder = Encoder::new(target(selector).generation());
    for &[control, word @ ..] in words.as_chunks::<5>().0 {
        let (engine, word) = (control >> 3 & 1, u32::from_le_bytes(word));
        match control & 7 {
            2 => encoder.register(engine, 0xc347, word),
            3 => encoder.loss(),
            4 => encoder.draw(),
            5 => encoder.dispatch(engine),
            register => encoder.register(engine, 0xc342 + u16::from(register & 1), word),
        }
    }
    tokens(&[vec![selector], encoder.bytes()].concat());
}

fn kernels(target: Target) -> AttRun {
    let barrier = if target.generation() == Generation::Gfx9 { "s_barrier" } else { "s_nop" };
    AttRun::new(target.name())
        .kernel("a", &format!("top: v_nop; {barrier}; s_cbranch_scc1 top; s_setpc_b64"))
        .kernel("b", "v_nop; s_endpgm")
}

fn att_seeds() -> Vec<Vec<u8>> {
    let script = "load a; clock 70; load b; compute 7 64; compute 0x13 0x8000; launch a
        run queue valu barrier imm not-taken jump=b valu; unload a; launch b; run queue valu; clock 90";
    for_each_target(|target| kernels(target).stream(1, 0, script).streams[0].bytes.to_vec())
}

/// A stream of rocprofv3's. A second dispatch has only a part of it.
pub fn att(bytes: &[u8]) {
    let Some((&selector, stream)) = bytes.split_first() else { return };
    let mut run = kernels(target(selector));
    run.streams.extend([(2, stream), (1, &stream[..stream.len() * 3 / 4])].map(
        |(dispatch, bytes)| AttStream { dispatch, shader_engine: 0, bytes: bytes.to_vec().into() },
    ));
    run.try_decode().inspect(check);
}

fn rocm_marker_seeds() -> Vec<Vec<u8>> {
    let load = [0x434f_5200, 0x204, 0x6900_0000, 0x304, 0x7943, 0x104, 0x9000, 0x404, 0, 4, 6u32];
    let words = (load.map(|word| (0, word)).into_iter()).chain([
        (0, 0x186a_0006),
        (1, 5),
        (1, 70),
        (1, 1),
        (1, 72),
        (2, 0),
        (0, 4),
        (0, 5),
    ]);
    let seed: Vec<u8> =
        words.flat_map(|(to, word)| [&[to][..], &word.to_le_bytes()].concat()).collect();
    for_each_target(|_| seed.clone())
}

/// Each five bytes are a word of ROCm's markers, and where it goes.
pub fn rocm_markers(bytes: &[u8]) {
    let Some((&selector, words)) = bytes.split_first() else { return };
    let statement = |&[control, word @ ..]: &[u8; 5]| match (control & 7, u32::from_le_bytes(word))
    {
        (2, _) => "launch a; run queue valu jump=b valu;".into(),
        (3, _) => "lose;".into(),
        (4, word) => format!("compute {} {word};", control >> 3),
        (to, word) => format!("register {} {word};", 0xc342 + u16::from(to & 1)),
    };
    let script: String = words.as_chunks::<5>().0.iter().map(statement).collect();
    kernels(target(selector)).stream(1, 0, &script).try_decode().inspect(check);
}

fn disassembler_seeds() -> Vec<Vec<u8>> {
    let seed = |target: Target| {
        [vec![target.machine()], assemble(target, "s_load_b32; v_mov_b32; s_endpgm")].concat()
    };
    (0..128).filter_map(Target::from_machine).map(seed).collect()
}

pub fn disassembler(bytes: &[u8]) {
    let Some((&selector, mut code)) = bytes.split_first() else { return };
    let Some(target) = Target::from_machine(selector % 128) else { return };
    let wave_size = if selector < 128 { WaveSize::Wave64 } else { WaveSize::Wave32 };
    while !code.is_empty() {
        let instruction = isa::decode(target, wave_size, code);
        assert!((4..=20).contains(&instruction.size()));
        assert_printable(&instruction.to_string());
        std::hint::black_box((
            instruction.reads().count(),
            instruction.writes().count(),
            instruction.flow(),
        ));
        code = code.get(instruction.size() as usize..).unwrap_or_default();
    }
}

/// Instructions, each with a token that it can emit.
const ALPHABET: [(&str, &str); 12] = [
    ("v_nop", "valu"),
    ("s_mov_b32", "salu"),
    ("s_waitcnt", "imm"),
    ("exp", "export"),
    ("buffer_load_b32", "vmem"),
    ("s_cbranch_scc1", "not-taken"),
    ("s_branch", "taken"),
    ("s_setpc_b64", "jump=a+4"),
    ("s_barrier", "barrier"),
    ("s_call_b64", "jump"),
    ("s_endpgm", "end; start ps"),
    (".long 0xffffffff", "kind=6 kind=117 pc=b"),
];

fn sequencer_seeds() -> Vec<Vec<u8>> {
    for_each_target(|_| {
        vec![4, 2, 0, 5, 3, 8, 10, 255, 1, 6, 0, 10, 255, 4, 2, 0, 5, 3, 8, 10, 1, 6, 0]
    })
}

/// Two programs and a wave's tokens, a byte each, with 255 between them.
pub fn sequencer(bytes: &[u8]) {
    let Some((&selector, bytes)) = bytes.split_first() else { return };
    let (target, mut parts) = (target(selector), bytes.splitn(3, |&byte| byte == 255));
    let letter = |byte: &u8| usize::from(*byte) % ALPHABET.len();
    // The assembler searches its tables for each statement, which would take most of the time.
    static WORDS: [OnceLock<[Vec<u8>; ALPHABET.len()]>; TARGETS.len()] =
        [const { OnceLock::new() }; _];
    let words = WORDS[usize::from(selector) % WORDS.len()].get_or_init(|| {
        let spell = |name| {
            if (name, target.name()) == ("s_barrier", "gfx1201") {
                "s_barrier_wait 0"
            } else {
                name
            }
        };
        ALPHABET.map(|(name, _)| assemble(target, spell(name)))
    });
    let mut source = || {
        let statements =
            parts.next().unwrap_or_default().iter().take(64).chain(&[10]).flat_map(|byte| {
                let has_operand = ["branch", "call", "barrier"]
                    .iter()
                    .any(|it| ALPHABET[letter(byte)].0.contains(it));
                let operand = u32::from((i16::from(byte / 12) - 8) as u16) * u32::from(has_operand);
                let words = words[letter(byte)].as_chunks().0.iter();
                words.map(move |word| format!(".long {:#x};", u32::from_le_bytes(*word) | operand))
            });
        statements.collect::<String>()
    };
    let scenario = Scenario::new(target.name()).shader("a", HwStage::Ps, &source()).shader(
        "b",
        HwStage::Ps,
        &source(),
    );
    let tokens: Vec<_> =
        parts.next().unwrap_or_default().iter().map(|byte| ALPHABET[letter(byte)].1).collect();
    let without = if selector < 128 { "" } else { "stage-markers" };
    let script = format!(
        "without {without}; draw ps=a; draw ps=b; pass ps; start ps; {}; end",
        tokens.join(";")
    );
    check(&scenario.script(&script).decode());
}

fn learner_seeds() -> Vec<Vec<u8>> {
    let seed = |seed: u8| {
        (0..400_u32)
            .map(|at| (at * at / 3 + at * u32::from(seed) + u32::from(seed)) as u8)
            .collect()
    };
    [1, 7, 22, 101].map(seed).into()
}

/// Each byte makes one choice: of a few surprises, of some shaders and the paths of their waves, and
/// of the runs that a surprise applies to. So the waves nearly fit, and are learned from and repaired.
pub fn learner(bytes: &[u8]) {
    let mut bytes = bytes.iter().cycle();
    let mut roll = |below: u32| {
        let byte = u32::from(bytes.next().copied().unwrap_or(0));
        if below > 256 { byte * below / 256 } else { byte % below }
    };
    let mut surprises = Vec::new();
    for _ in 0..=roll(4) {
        let groups = ["", "v_", "s_", "s_cbranch", "s_cbranch_execz", "s_delay_alu"];
        let opcodes: Vec<_> = groups.into_iter().chain(OPCODES.iter().map(|it| it.0)).collect();
        let opcodes = opcodes[roll(opcodes.len() as u32) as usize].into();
        let token = if roll(4) == 0 { Written::Immediate } else { Written::Kind(roll(128) as u8) };
        let deviations = [
            Deviation::Silent,
            Deviation::As(token),
            Deviation::After(token),
            Deviation::Timed,
            Deviation::Twice,
        ];
        let (deviation, permille) =
            (deviations[roll(5) as usize], [1000, 500, 100, 20][roll(4) as usize]);
        surprises.push(Surprise { opcodes, deviation, permille });
    }
    let (target, size) = (TARGETS[2 + roll(5) as usize], [1 + roll(3), 1 + roll(4), 1 + roll(4)]);
    let mut workload = Workload::new(target, size, &mut roll);
    if roll(4) == 3 {
        workload.without("stage-markers");
    }
    let file = Surprised::new(&workload.scenario().decode(), &surprises, &mut roll).file;
    check(&Decoded::new(file, &Rule::built_in()));
}

fn assert_printable(text: &str) {
    assert!(!text.contains(char::is_control), "{text:?}");
}

/// What holds for the trace of any file.
pub fn check(Decoded { capture, program, trace }: &Decoded) {
    let is_event = |event: u32| (event as usize) < trace.events.len();
    for wave in &trace.waves {
        let (records, mut counts) = (trace.records(wave), [0; 3]);
        for record in records.iter() {
            counts[match wave.status(&record) {
                Status::Resolved(_) => 0,
                Status::Unresolved(_) => 1,
                Status::ContextSwitch => 2,
            }] += 1;
            let place = program.resolve(record.line);
            assert_eq!(place.is_none(), record.line.is_none());
            assert!(place.is_none_or(|(function, index)| index < program.listing(function).len()));
            assert!(
                record.stall <= record.duration || record.token == crate::trace::Token::Barrier
            );
        }
        assert_eq!(counts, [wave.resolved, wave.unresolved, wave.context_switches], "{wave:?}");
        assert!(
            !records.is_empty() && records.offsets().is_sorted() && wave.event.is_none_or(is_event)
        );
        assert!(
            wave.end.is_none_or(|end| end >= wave.start)
                && (wave.unresolved == 0 || wave.cause.is_some())
        );
        for (cause, count) in wave.causes() {
            let own = records.iter().filter(|it| wave.status(it) == Status::Unresolved(cause));
            assert_eq!(own.count(), count as usize, "{wave:?}");
        }
        let lines = records.lines();
        assert!(wave.ambiguous_records().is_sorted_by(|a, b| a < b), "{wave:?}");
        assert!(wave.ambiguous_records().iter().all(|&record| !lines[record as usize].is_none()));
        assert!(wave.repairs.is_sorted_by_key(|repair| repair.record), "{wave:?}");
        for repair in &wave.repairs {
            assert!(wave.confidence != Confidence::Exact && repair.record as usize <= lines.len());
            assert!(!repair.is_surplus() || lines[repair.record as usize].is_none(), "{wave:?}");
        }
        match wave.verdict {
            Verdict::Complete => assert!(wave.unresolved == 0 && wave.end.is_some()),
            Verdict::Partial => assert!(wave.unresolved > 0 && wave.end.is_some()),
            Verdict::Truncated => assert_ne!(wave.confidence, Confidence::Exact),
            Verdict::Lost | Verdict::Failed => assert_eq!(wave.resolved, 0),
        }
        if let Some(lifetime) = wave.lifetime().filter(|_| wave.verdict.enters_statistics()) {
            let latencies: u64 =
                records.iter().map(|record| u64::from(record.latency.unwrap())).sum();
            assert_eq!(latencies + u64::from(records.offsets()[0]), lifetime, "{wave:?}");
        }
    }
    for &number in trace.learned.iter().flat_map(|rule| &rule.waves) {
        assert_ne!(trace.waves[number as usize].confidence, Confidence::Exact);
    }
    for stream in &trace.streams {
        assert!(stream.launches().all(|launch| launch.event().is_none_or(is_event)));
        assert!(stream.launches().is_sorted_by_key(|launch| launch.start()));
        crate::tokens(capture, stream).take(32).for_each(|token| assert_printable(&token.detail()));
    }
    trace.labels.iter().for_each(|label| assert_printable(&label.text));
    trace.problems.iter().for_each(|problem| assert_printable(&problem.message));
}
