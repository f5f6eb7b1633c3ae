mod dumped_code;
mod sources;

use super::address_index::AddressIndex;
use super::dump::{Index, Sources};
use super::launches;
use super::module::Module;
use super::offload::Offload;
use super::placement::{self, Load, Membership, Pipelines};
use super::source::LineTable;
use super::{CodeObject, Error, Function, FunctionId, Line, Listing, ObjectId};
use crate::container::{Capture, CodeRecord, Format, KernelLaunch};
use crate::{GpuAddress, Problem, Target};
use bytes::Bytes;
use rayon::prelude::*;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

pub use sources::NoSource;

/// Functions in a program. One that was loaded at several addresses, or that several pipelines share,
/// counts each time.
const MAX_FUNCTIONS: usize = 1 << 20;
/// Words of code in a program, each of which may be a [`Line`]: 16 GiB.
const MAX_LINES: u64 = u32::MAX as u64;

/// All the code of a capture, or of one ELF.
#[derive(Debug, Default)]
pub struct Program {
    target: Option<Target>,
    objects: Vec<CodeObject>,
    functions: Vec<Function>,
    first_lines: Vec<u32>,
    index: AddressIndex,
    pipelines: HashMap<u64, Vec<FunctionId>>,
    listings: Vec<OnceLock<Box<Listing>>>,
    /// By code record, so that the copies of an object share one.
    line_tables: Vec<OnceLock<LineTable>>,
    dump: Option<Arc<Index>>,
    /// By function. Empty unless a dump is attached.
    dumped: Vec<Option<Arc<Sources>>>,
    other_gpus: Vec<String>,
    has_several_gpus: bool,
    problems: Vec<Problem>,
}

impl Program {
    /// A code object that cannot be read is left out, with a problem, and affects no other.
    pub fn from_capture(capture: &Capture) -> Self {
        let gpu = capture.gpu.as_ref();
        // Each of rocprofv3's code objects is a file, which has the id in its name.
        let problem = |index: usize, text: &str| match &capture.code_objects[index] {
            CodeRecord { hash: Some(id), .. } if capture.format == Format::Att => {
                Problem::new(format!("code object {id}{text}"))
            }
            record => Problem::at(record.offset, format!("code object {index}{text}")),
        };
        let modules: Vec<Result<Module, Problem>> = (capture.code_objects.par_iter().enumerate())
            .with_min_len(64)
            .map(|(index, record)| {
                Module::parse(record.data.bytes()?, gpu)
                    .map_err(|error| problem(index, &format!(" is left out: it is {error}")))
            })
            .collect();
        let mut hashes: Vec<Option<u128>> = (capture.code_objects.iter().zip(&modules))
            .map(|(record, module)| record.hash.or_else(|| module.as_ref().ok()?.hash))
            .collect();
        placement::assign_by_order(&mut hashes, &capture.loader_events);
        let loads = placement::loads_by_object(&hashes, &placement::loads(capture));
        let pipelines = Pipelines::new(&capture.correlations);

        let mut builder = Builder::default();
        let mut unplaced = 0;
        let mut placed_hashes = std::collections::HashSet::new();
        for (record, (module, mut loads)) in modules.into_iter().zip(loads).enumerate() {
            let module = match module {
                Ok(module) => module,
                Err(problem) => {
                    builder.program.problems.push(problem);
                    continue;
                }
            };
            let offset = capture.code_objects[record].offset;
            let warn = |warning| problem(record, &format!(": {warning}"));
            builder.program.problems.extend(module.warnings.iter().map(warn));
            let hash = hashes[record];
            if !loads.is_empty() {
                placed_hashes.insert(hash);
            } else if placed_hashes.contains(&hash) {
                // A second record of an object that is already at this address.
                continue;
            } else {
                unplaced += 1;
            }
            // A driver can load one object hundreds of times. With no trace, the copies say nothing.
            if capture.streams.is_empty() {
                let live = loads.iter().find(|load| !load.unloaded).or(loads.first());
                loads = live.copied().into_iter().collect();
            }
            let membership = hash.map(|hash| pipelines.of(hash)).unwrap_or_default();
            if !builder.add(record, module, hash, &loads, &membership) {
                let message = format!(
                    "the capture has more than {MAX_FUNCTIONS} functions or 16 GiB of code; \
                     code objects from {record} on are left out"
                );
                builder.program.problems.insert(0, Problem::at(offset, message));
                break;
            }
        }
        if unplaced > 0 && !capture.streams.is_empty() {
            let message = format!(
                "no load address was found for {unplaced} of {} code objects, so no wave can be placed in them",
                capture.code_objects.len()
            );
            builder.program.problems.insert(0, Problem::new(message));
        }
        let mut program = builder.finish(capture.code_objects.len(), |function| function.placed);
        // A stream of rocprofv3's is most likely not of its generation's typical chip.
        let typical = gpu.and_then(|gpu| gpu.generation).filter(|_| capture.format != Format::Att);
        let described = gpu.and_then(|gpu| gpu.target).or(typical.map(Target::typical));
        program.target = program.target.or(described);
        program.apply_launches(&capture.launches);
        program
    }

    fn apply_launches(&mut self, launches: &[KernelLaunch]) {
        let mut by_kernel = HashMap::<_, Vec<_>>::new();
        for launch in launches {
            let is_own = |&id: &_| self.object(self.function(id).object).hash == Some(launch.hash);
            if let Some(kernel) = self.covering(launch.entry).find(is_own) {
                by_kernel.entry(kernel).or_default().push(launch);
            }
        }
        for (kernel, launches) in by_kernel {
            launches::apply(&launches, &mut self.functions[kernel.index()]);
        }
    }

    /// A bare code object. Its functions have their addresses within the ELF. If it has a
    /// [dump of its own](super::ShaderDump::ELF_SECTION), that is attached.
    pub fn from_elf(elf: Bytes) -> Result<Self, Error> {
        let module = Module::parse(elf, None)?;
        if module.functions.is_empty() {
            return Err(Error::NoCode);
        }
        let mut builder = Builder::default();
        builder.program.problems.extend(module.warnings.iter().copied().map(Problem::new));
        let hash = module.hash;
        if !builder.add(0, module, hash, &[], &Membership::default()) {
            return Err(Error::Damaged("it has more than a million functions"));
        }
        let mut program = builder.finish(1, |_| true);
        program.attach_own_dump();
        Ok(program)
    }

    /// A bare code object, or the code objects in an offload bundle or in a HIP program, library or
    /// object file.
    ///
    /// Where there is code for several GPUs, `gpu` chooses one, such as `gfx90a` or `gfx90a:xnack+`,
    /// or is `all`. Without it the first that is supported is taken. A bare code object for a GPU that
    /// is not supported gives no functions and a problem, as it does in a capture.
    pub fn from_binary(file: Bytes, gpu: Option<&str>) -> Result<Self, Error> {
        match Self::from_elf(file.clone()) {
            Err(Error::NotAmdgpu) => {}
            Err(error @ Error::UnsupportedGpu(_)) => {
                let problems = vec![Problem::new(format!("the code is left out: it is {error}"))];
                return Ok(Self { problems, ..Self::default() });
            }
            Err(_) if super::is_bundle(&file) => {}
            outcome => return outcome,
        }
        let offload = Offload::read(&file, gpu)?;
        let modules: Vec<_> =
            offload.code_objects.par_iter().map(|elf| Module::parse(elf.clone(), None)).collect();
        let mut builder = Builder::default();
        builder.program.problems.clone_from(&offload.problems);
        let mut first_error = None;
        for (record, module) in modules.into_iter().enumerate() {
            let problem = |text| Problem::new(format!("code object {record}{text}"));
            let problems = &mut builder.program.problems;
            match module {
                Ok(module) => {
                    problems.extend(module.warnings.iter().map(|it| problem(format!(": {it}"))));
                    if !builder.add(record, module, None, &[], &Membership::default()) {
                        let limit = format!("{MAX_FUNCTIONS} functions or 16 GiB of code");
                        let text = format!(" and the rest are left out, past the limit of {limit}");
                        builder.program.problems.insert(0, problem(text));
                        break;
                    }
                }
                Err(error) => {
                    problems.push(problem(format!(" is left out: it is {error}")));
                    first_error.get_or_insert(error);
                }
            }
        }
        if builder.program.functions.is_empty() {
            return Err(first_error.unwrap_or(Error::NoGpuCode));
        }
        let program = &mut builder.program;
        program.other_gpus = offload.other_gpus();
        program.has_several_gpus =
            program.functions.windows(2).any(|it| it[0].target != it[1].target);
        Ok(builder.finish(offload.code_objects.len(), |_| true))
    }

    /// Whether [`Self::from_binary`] took the code of all GPUs, and there were several.
    pub fn has_several_gpus(&self) -> bool {
        self.has_several_gpus
    }

    /// The GPUs whose code [`Self::from_binary`] left out, since it chose another.
    pub fn other_gpus(&self) -> &[String] {
        &self.other_gpus
    }

    /// The chip that most of the code is for, or else the one that the capture describes.
    pub fn target(&self) -> Option<Target> {
        self.target
    }

    /// In address order, and then those that are not placed.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The function with this id. An id from another program gives a wrong one, or panics.
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.index()]
    }

    /// Every function with its id.
    pub fn iter(
        &self,
    ) -> impl DoubleEndedIterator<Item = (FunctionId, &Function)> + ExactSizeIterator {
        self.functions
            .iter()
            .enumerate()
            .map(|(index, function)| (FunctionId(index as u32), function))
    }

    /// The functions at which a hardware stage starts.
    pub fn shaders(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        self.iter().filter(|(_, function)| function.is_shader())
    }

    /// One for each address at which an ELF was loaded, and one for an ELF with no known address.
    /// A capture without streams keeps only one load of each ELF.
    pub fn objects(&self) -> &[CodeObject] {
        &self.objects
    }

    /// The code object with this id. An id from another program gives a wrong one, or panics.
    pub fn object(&self, id: ObjectId) -> &CodeObject {
        &self.objects[id.index()]
    }

    /// Every function that covers an address. There are several where the driver reused memory.
    pub fn covering(&self, address: GpuAddress) -> impl Iterator<Item = FunctionId> {
        self.index.covering(address.get()).filter(move |&id| {
            let function = self.function(id);
            address.get().wrapping_sub(function.address.get()) < function.size.into()
        })
    }

    /// The function that covers an address. Of several, this is one of the bound pipeline, then one
    /// that was there at the last submission, then the last loaded.
    pub fn locate(&self, address: GpuAddress, bound_pipeline: Option<u64>) -> Option<FunctionId> {
        self.likeliest(self.covering(address), bound_pipeline)
    }

    /// As [`Program::locate`], for an address of which the trace shows only the low 40 bits.
    pub fn locate_low40(&self, address: u64, bound_pipeline: Option<u64>) -> Option<FunctionId> {
        self.likeliest(self.index.covering(address), bound_pipeline)
    }

    fn likeliest(
        &self,
        ids: impl Iterator<Item = FunctionId>,
        bound: Option<u64>,
    ) -> Option<FunctionId> {
        ids.max_by_key(|&id| {
            let object = self.object(self.function(id).object);
            let is_bound = bound.is_some_and(|hash| object.api_hashes.binary_search(&hash).is_ok());
            (is_bound, !object.unloaded, object.load_order)
        })
    }

    /// The functions of the pipeline that a bind marker names, in address order.
    pub fn pipeline(&self, api_hash: u64) -> &[FunctionId] {
        self.pipelines.get(&api_hash).map_or(&[], Vec::as_slice)
    }

    /// Decodes the function on first use.
    pub fn listing(&self, id: FunctionId) -> &Listing {
        self.listings[id.index()].get_or_init(|| Box::new(Listing::decode(self.function(id))))
    }

    /// The line of the instruction at `index` in a function's listing.
    pub fn line(&self, id: FunctionId, index: usize) -> Line {
        Line::from_raw(self.first_lines[id.index()] + index as u32)
    }

    /// The function and the index in its listing. `None` for [`Line::NONE`].
    pub fn resolve(&self, line: Line) -> Option<(FunctionId, usize)> {
        let position =
            self.first_lines.partition_point(|&first| first <= line.raw()).checked_sub(1)?;
        let index = line.raw() - self.first_lines[position];
        let owned = index < line_count(&self.functions[position]);
        owned.then_some((FunctionId(position as u32), index as usize))
    }

    /// Faults of code objects. Those of instructions are in each [`Listing`].
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }
}

/// The most instructions that a function can have.
fn line_count(function: &Function) -> u32 {
    function.size.div_ceil(4)
}

#[derive(Default)]
struct Builder {
    program: Program,
    /// Towards [`MAX_FUNCTIONS`].
    counted: usize,
    lines: u64,
}

impl Builder {
    /// Adds a module at each of its addresses, or unplaced. False if that would pass a limit.
    fn add(
        &mut self,
        record: usize,
        module: Module,
        hash: Option<u128>,
        loads: &[Load],
        membership: &Membership,
    ) -> bool {
        let copies = loads.len().max(1);
        let each = module.functions.len().max(1).saturating_mul(membership.api_hashes.len().max(1));
        let lines: u64 =
            module.functions.iter().map(|function| u64::from(line_count(function))).sum();
        self.counted = self.counted.saturating_add(each.saturating_mul(copies));
        self.lines = self.lines.saturating_add(lines.saturating_mul(copies as u64));
        if self.counted > MAX_FUNCTIONS || self.lines > MAX_LINES {
            return false;
        }
        for (copy, functions) in std::iter::repeat_n(module.functions, copies).enumerate() {
            let load = loads.get(copy);
            let object = ObjectId(self.program.objects.len() as u32);
            self.program.objects.push(CodeObject {
                elf: module.elf.clone(),
                record,
                family: module.family,
                base: load.map(|load| load.base),
                hash,
                api_hashes: membership.api_hashes.clone(),
                unloaded: load.is_some_and(|load| load.unloaded),
                functions: Vec::with_capacity(functions.len()),
                load_order: load.map_or(0, |load| load.order),
            });
            self.program.functions.extend(functions.into_iter().map(|function| Function {
                object,
                address: load.map_or(function.address, |load| load.base.offset(function.from_base)),
                placed: load.is_some(),
                pipeline_hash: membership.api_hashes.first().copied(),
                pipeline_name: membership.name.clone().or(function.pipeline_name),
                ..function
            }));
        }
        true
    }

    /// Orders, names and indexes the functions. Those that are `addressable` can be located.
    fn finish(self, records: usize, addressable: fn(&Function) -> bool) -> Program {
        let mut program = self.program;
        program.functions.sort_by_cached_key(|f| ((!f.placed).then_some(f.object), f.address));
        let mut copies: HashMap<u32, u32> = HashMap::with_capacity(program.functions.len());
        let mut next_line = 0;
        for (index, function) in program.functions.iter_mut().enumerate() {
            let (id, short) = (FunctionId(index as u32), (function.code_hash >> 32) as u32);
            function.name = match *copies.entry(short).and_modify(|copy| *copy += 1).or_insert(1) {
                1 => format!("{short:08x}"),
                copy => format!("{short:08x}.{copy}"),
            };
            program.first_lines.push(next_line);
            next_line += line_count(function);
            let object = &mut program.objects[function.object.index()];
            object.functions.push(id);
            for &api_hash in object.api_hashes.iter() {
                program.pipelines.entry(api_hash).or_default().push(id);
            }
        }
        share_wave_sizes(&mut program);
        let spans = program.iter().filter(|(_, function)| addressable(function));
        program.index = AddressIndex::new(spans.map(|(id, f)| (id, f.address.get(), f.size)));
        program.target = commonest_target(&program.functions);
        program.listings.resize_with(program.functions.len(), OnceLock::new);
        program.line_tables.resize_with(records, OnceLock::new);
        Problem::abridge(&mut program.problems);
        program
    }
}

/// A ray-tracing library states no wave size, but the object that launches its pipeline does.
fn share_wave_sizes(program: &mut Program) {
    let mut wave_sizes = HashMap::new();
    if program.functions.iter().any(|function| function.wave_size_assumed) {
        for function in program.functions.iter().filter(|function| !function.wave_size_assumed) {
            wave_sizes.extend(function.pipeline_hash.map(|hash| (hash, function.wave_size)));
        }
    }
    for function in &mut program.functions {
        if let Some(&wave_size) = function.pipeline_hash.and_then(|hash| wave_sizes.get(&hash)) {
            function.inherit_wave_size(wave_size);
        }
    }
}

/// Taking the commonest keeps one damaged object from deciding for the capture.
fn commonest_target(functions: &[Function]) -> Option<Target> {
    let mut counts = [0usize; 256];
    functions.iter().for_each(|function| counts[usize::from(function.target.machine())] += 1);
    let machine = (0..=u8::MAX).max_by_key(|&machine| counts[usize::from(machine)])?;
    Target::from_machine(machine).filter(|_| !functions.is_empty())
}
