//! Generated stages for a pipeline that lacks its first or its last.
//!
//! The driver links stages: it drops an output that nothing reads, and folds an input that is
//! constant. So these give every input a value that it cannot know, and read every output.

use anyhow::Result;
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel,
    FunctionControl, MemoryModel, StorageClass, Word,
};

use super::interface::{Number, Slot};
use super::module::Module;

const VEC4: Slot = Slot {
    location: 0,
    component: 0,
    number: Number::Float,
    bits: 32,
    count: 4,
    is_per_primitive: false,
    is_second_source: false,
};

/// Passes a vertex attribute on to each of `outputs`.
pub fn vertex_shader(outputs: &[Slot]) -> Result<Module> {
    let mut shader = Shader::begin()?;
    for slot in outputs {
        let (input, output) =
            (shader.located(slot, StorageClass::Input), shader.located(slot, StorageClass::Output));
        let value = shader.load(slot, input)?;
        shader.code.store(output, value, None, [])?;
    }
    let int = Slot { number: Number::Signed, count: 1, ..VEC4 };
    let index = shader.built_in(&int, StorageClass::Input, BuiltIn::VertexIndex);
    let (index, float) = (shader.load(&int, index)?, shader.code.type_float(32, None));
    let coordinate = shader.code.convert_s_to_f(float, None, index)?;
    let position = shader.built_in(&VEC4, StorageClass::Output, BuiltIn::Position);
    shader.store_four_times(position, coordinate)?;
    shader.end(ExecutionModel::Vertex)
}

/// Makes a colour of all `inputs`. Each step also depends on the pixel, or else the driver would
/// move it to the stage before.
pub fn fragment_shader(inputs: &[Slot]) -> Result<Module> {
    let mut shader = Shader::begin()?;
    let pixel = shader.built_in(&VEC4, StorageClass::Input, BuiltIn::FragCoord);
    let (pixel, float) = (shader.load(&VEC4, pixel)?, shader.code.type_float(32, None));
    let mut sum = shader.code.composite_extract(float, None, pixel, [0])?;
    for slot in inputs {
        let input = shader.located(slot, StorageClass::Input);
        if slot.is_per_primitive {
            shader.code.capability(Capability::MeshShadingEXT);
            shader.code.extension("SPV_EXT_mesh_shader");
            shader.code.decorate(input, Decoration::PerPrimitiveEXT, []);
        } else if slot.number != Number::Float || slot.bits == 64 {
            shader.code.decorate(input, Decoration::Flat, []);
        }
        let (value, scalar) =
            (shader.load(slot, input)?, shader.type_of(&Slot { count: 1, ..*slot }));
        let code = &mut shader.code;
        for index in 0..slot.count {
            let part = match slot.count {
                1 => value,
                _ => code.composite_extract(scalar, None, value, [index])?,
            };
            let part = match (slot.number, slot.bits) {
                (Number::Float, 32) => part,
                (Number::Float, _) => code.f_convert(float, None, part)?,
                _ => code.convert_u_to_f(float, None, part)?,
            };
            let square = code.f_mul(float, None, sum, sum)?;
            sum = code.f_add(float, None, square, part)?;
        }
    }
    let colour = shader.located(&VEC4, StorageClass::Output);
    shader.store_four_times(colour, sum)?;
    shader.code.execution_mode(shader.main, ExecutionMode::OriginUpperLeft, []);
    shader.end(ExecutionModel::Fragment)
}

struct Shader {
    code: Builder,
    main: Word,
    interface: Vec<Word>,
}

impl Shader {
    fn begin() -> Result<Self> {
        let mut code = Builder::new();
        code.set_version(1, 4);
        code.capability(Capability::Shader);
        code.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        let void = code.type_void();
        let signature = code.type_function(void, []);
        let main = code.begin_function(void, None, FunctionControl::NONE, signature)?;
        code.begin_block(None)?;
        Ok(Self { code, main, interface: Vec::new() })
    }

    fn end(mut self, model: ExecutionModel) -> Result<Module> {
        self.code.ret()?;
        self.code.end_function()?;
        self.code.entry_point(model, self.main, "main", self.interface);
        Ok(Module::built(self.code.module()))
    }

    fn type_of(&mut self, slot: &Slot) -> Word {
        let capabilities: &[_] = match (slot.number, slot.bits) {
            (_, 16) => &[Capability::StorageInputOutput16],
            (Number::Float, 64) => &[Capability::Float64],
            (_, 64) => &[Capability::Int64],
            _ => &[],
        };
        capabilities.iter().for_each(|&capability| self.code.capability(capability));
        let scalar = match slot.number {
            Number::Float => self.code.type_float(slot.bits, None),
            number => self.code.type_int(slot.bits, (number == Number::Signed).into()),
        };
        if slot.count == 1 { scalar } else { self.code.type_vector(scalar, slot.count) }
    }

    fn variable(&mut self, slot: &Slot, class: StorageClass) -> Word {
        let held = self.type_of(slot);
        let (pointer, id) = (self.code.type_pointer(None, class, held), self.code.id());
        // The builder's own method would put it in the open function.
        let operands = vec![Operand::StorageClass(class)];
        let variable = rspirv::dr::Instruction::new(
            rspirv::spirv::Op::Variable,
            Some(pointer),
            Some(id),
            operands,
        );
        self.code.module_mut().types_global_values.push(variable);
        self.interface.push(id);
        id
    }

    fn located(&mut self, slot: &Slot, class: StorageClass) -> Word {
        let id = self.variable(slot, class);
        self.code.decorate(id, Decoration::Location, [Operand::LiteralBit32(slot.location)]);
        self.code.decorate(id, Decoration::Component, [Operand::LiteralBit32(slot.component)]);
        id
    }

    fn built_in(&mut self, slot: &Slot, class: StorageClass, built_in: BuiltIn) -> Word {
        let id = self.variable(slot, class);
        self.code.decorate(id, Decoration::BuiltIn, [Operand::BuiltIn(built_in)]);
        id
    }

    fn load(&mut self, slot: &Slot, variable: Word) -> Result<Word> {
        let held = self.type_of(slot);
        Ok(self.code.load(held, None, variable, None, [])?)
    }

    fn store_four_times(&mut self, variable: Word, float: Word) -> Result<()> {
        let vector = self.type_of(&VEC4);
        let value = self.code.composite_construct(vector, None, [float; 4])?;
        Ok(self.code.store(variable, value, None, [])?)
    }
}
