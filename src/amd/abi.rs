//! The C interface of rocprof-trace-decoder, as far as every release shares it.

use std::ffi::{c_char, c_void};

use bytemuck::{Pod, Zeroable};
use rgp_decoder::GpuAddress;
use rgp_decoder::trace::Token;

pub const PARSE_DATA: &str = "rocprof_trace_decoder_parse_data";
pub const STATUS_STRING: &str = "rocprof_trace_decoder_get_status_string";
pub const INFO_STRING: &str = "rocprof_trace_decoder_get_info_string";

pub type Status = u32;
pub const SUCCESS: Status = 0;
pub const OUT_OF_RESOURCES: Status = 2;
pub const INVALID_ARGUMENT: Status = 3;

/// The types of record that are read. The pointer of some others is no pointer at all.
pub const WAVE: u32 = 3;
pub const INFO: u32 = 4;

pub type User = *mut c_void;
pub type DataCallback = unsafe extern "C" fn(*mut *mut u8, *mut u64, User) -> u64;
pub type TraceCallback = unsafe extern "C" fn(u32, *const c_void, u64, User) -> Status;
pub type IsaCallback = unsafe extern "C" fn(*mut u8, *mut u64, *mut u64, Pc, User) -> Status;
pub type ParseData = unsafe extern "C" fn(DataCallback, TraceCallback, IsaCallback, User) -> Status;
pub type Describe = unsafe extern "C" fn(u32) -> *const c_char;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Pc {
    address: u64,
    /// Only ROCm's own traces name code objects.
    code_object: u64,
}

impl Pc {
    /// Turns an address within a code object into the GPU's, if `base_of` knows the object's id.
    pub fn on_gpu(self, base_of: impl FnOnce(u64) -> Option<GpuAddress>) -> Self {
        match (self.code_object != 0).then(|| base_of(self.code_object)).flatten() {
            Some(base) => Self { address: base.get().wrapping_add(self.address), code_object: 0 },
            None => self,
        }
    }

    /// Equal only for one place, whether or not its code object is known.
    pub fn key(self, offset: i64) -> (u64, u64) {
        (self.code_object, self.address.wrapping_add_signed(offset))
    }

    pub fn code_object(self) -> Option<u64> {
        (self.code_object != 0).then_some(self.code_object)
    }

    /// `None` stands for an instruction that the library could not place.
    pub fn address(self) -> Option<GpuAddress> {
        (self.address != 0 && self.code_object == 0).then(|| GpuAddress::new(self.address))
    }
}

#[repr(C)]
pub struct Wave {
    pub life: Life,
    _states_len: u64,
    pub instructions_len: u64,
    _states: *const c_void,
    pub instructions: *const Instruction,
}

/// Where and when a wave ran.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Life {
    _compute_unit: u8,
    pub simd: u8,
    pub slot: u8,
    _reserved: [u8; 13],
    pub start: u64,
    pub end: u64,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Instruction {
    category_and_stall: u32,
    duration: i32,
    pub time: u64,
    pub pc: Pc,
}

impl Instruction {
    /// A longer stall wraps.
    pub const STALL_MASK: u32 = (1 << 24) - 1;

    pub fn stall(&self) -> u32 {
        self.category_and_stall >> 8
    }

    pub fn duration(&self) -> u32 {
        self.duration.try_into().unwrap_or(0)
    }

    /// The library has no category for barriers, computed jumps or a wave's end.
    pub fn token(&self) -> Token {
        match self.category_and_stall as u8 {
            1 => Token::Smem,
            2 => Token::Salu,
            3 => Token::Vmem,
            4 => Token::Flat,
            5 => Token::Lds,
            6 => Token::Valu,
            7 => Token::BranchTaken,
            8 => Token::BranchNotTaken,
            9 => Token::Immediate,
            10 => Token::ContextSwitch,
            11 => Token::Message,
            12 => Token::Bvh,
            _ => Token::Other,
        }
    }
}

const _: () = assert!(size_of::<Life>() == 32 && size_of::<Instruction>() == 32);
