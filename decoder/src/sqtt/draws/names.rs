//! The words for the numbers in a driver's markers. The numbers are those of Mesa's `ac_sqtt.h`,
//! AMDVLK's `sqtt_rgp_annotations.h`, PAL's `palDeveloperHooks.h` and ROCm's `palcapturemgr.hpp`.

use crate::container::ApiKind;
use crate::sqtt::marker::EventMarker;

/// The call number of work for which the driver names no API call.
const INTERNAL_CALL: u32 = 26;
pub(super) const INTERNAL: &str = "Internal";

/// By call number. radeonsi uses them for OpenGL too. An empty name is a number that is not used.
const VULKAN_CALLS: [&str; 47] = [
    "Draw",
    "DrawIndexed",
    "DrawIndirect",
    "DrawIndexedIndirect",
    "DrawIndirectCount",
    "DrawIndexedIndirectCount",
    "Dispatch",
    "DispatchIndirect",
    "CopyBuffer",
    "CopyImage",
    "BlitImage",
    "CopyBufferToImage",
    "CopyImageToBuffer",
    "UpdateBuffer",
    "FillBuffer",
    "ClearColorImage",
    "ClearDepthStencilImage",
    "ClearAttachments",
    "ResolveImage",
    "WaitEvents",
    "PipelineBarrier",
    "ResetQueryPool",
    "CopyQueryPoolResults",
    "RenderPassColorClear",
    "RenderPassDepthStencilClear",
    "RenderPassResolve",
    INTERNAL,
    "DrawIndirectCount",
    "DrawIndexedIndirectCount",
    "",
    "TraceRays",
    "TraceRaysIndirect",
    "BuildAccelerationStructures",
    "BuildAccelerationStructuresIndirect",
    "CopyAccelerationStructure",
    "CopyAccelerationStructureToMemory",
    "CopyMemoryToAccelerationStructure",
    "",
    "",
    "",
    "",
    "DrawMeshTasks",
    "DrawMeshTasksIndirectCount",
    "DrawMeshTasksIndirect",
    "DrawIndirectCount",
    "DrawIndexedIndirectCount",
    "OverlayDispatch",
];

/// The calls of HIP and OpenCL, by number.
const COMPUTE_CALLS: [&str; 9] = [
    "LaunchKernel",
    "Scheduler",
    "CopyBuffer",
    "CopyImageToBuffer",
    "CopyBufferToImage",
    "FillBuffer",
    "CopyImage",
    "FillImage",
    "Barrier",
];

/// DirectX 12's numbers are not public. `AhmxdNYC/Nioh-3-Engine` reports these, which its author
/// checked against AMD's Radeon GPU Profiler.
const DIRECTX12_CALLS: [(u32, &str); 4] =
    [(0, "DrawInstanced"), (2, "Dispatch"), (9, "ClearRenderTargetView"), (34, "Overlay")];

/// The reason that radeonsi gives for every barrier, and that no Vulkan driver uses.
pub(super) const RADEONSI_BARRIER: u32 = 0xc000_000a;

pub(super) fn has_vulkan_numbers(api: ApiKind) -> bool {
    matches!(api, ApiKind::Vulkan | ApiKind::OpenGl)
}

/// The name of an API call, or its number if the name is not known.
pub(super) fn call(api: ApiKind, number: u32) -> String {
    let name = match api {
        ApiKind::Vulkan | ApiKind::OpenGl => VULKAN_CALLS.get(number as usize),
        ApiKind::Hip | ApiKind::OpenCl if number == INTERNAL_CALL => Some(&INTERNAL),
        ApiKind::Hip | ApiKind::OpenCl => COMPUTE_CALLS.get(number as usize),
        ApiKind::DirectX12 => DIRECTX12_CALLS.iter().find(|it| it.0 == number).map(|it| &it.1),
        _ => None,
    };
    name.filter(|name| !name.is_empty())
        .map_or_else(|| format!("call {number}"), |&name| name.into())
}

fn vulkan_call(marker: &EventMarker) -> &'static str {
    VULKAN_CALLS.get(marker.call as usize).copied().unwrap_or_default()
}

/// Whether a marker describes a dispatch. This is a guess until the hardware's own token arrives,
/// because a copy or a clear can be a draw or a dispatch.
pub(super) fn is_dispatch(marker: &EventMarker) -> bool {
    let call = vulkan_call(marker);
    marker.dimensions.is_some() || call.starts_with("Dispatch") || call.starts_with("TraceRays")
}

/// Whether a marker's number is that of an indirect draw in Vulkan. Other APIs differ.
pub(super) fn may_be_indirect(marker: &EventMarker) -> bool {
    let call = vulkan_call(marker);
    call.starts_with("Draw") && call.contains("Indirect")
}

/// The reason, and whether the driver added the barrier by itself.
pub(super) fn barrier_reason(api: ApiKind, word: u32) -> Option<(String, bool)> {
    const UNKNOWN: u32 = u32::MAX;
    const BY_DRIVER: u32 = 1 << 31;
    const PAL_END: u32 = BY_DRIVER + PAL.len() as u32;
    /// PAL's own reasons, which count from `BY_DRIVER`.
    const PAL: [&str; 20] = [
        "before a compute colour clear",
        "after a compute colour clear",
        "before a compute depth-stencil clear",
        "after a compute depth-stencil clear",
        "MLAA resolve",
        "waiting for a parent kernel",
        "waiting for child kernels",
        "peer-to-peer copy",
        "before the time graph",
        "after the time graph",
        "before the debug overlay",
        "after the debug overlay",
        "developer overlay",
        "DMA scanline copy",
        "after the trace",
        "before copying performance data",
        "L2 flush",
        "image resolve",
        "per-pixel copy",
        "mipmap generation",
    ];
    let name = match (word, has_vulkan_numbers(api)) {
        (UNKNOWN, _) => return None,
        (BY_DRIVER..PAL_END, _) => PAL[(word - BY_DRIVER) as usize],
        (1, true) => "pipeline barrier",
        (2, true) => "render pass",
        (3, true) => "wait for events",
        (0xc000_0000, true) => "before a query pool reset",
        (0xc000_0001, true) => "after a query pool reset",
        (0xc000_0002, true) => "event recycling",
        (0xc000_0003, true) => "before copying query results",
        (0xc000_0004, true) => "instruction trace stall",
        (0xc000_0005, true) => "ray tracing",
        (RADEONSI_BARRIER, true) => "cache flush",
        _ => return Some((format!("reason {word:#x}"), word & BY_DRIVER != 0)),
    };
    Some((name.into(), word & BY_DRIVER != 0))
}

/// The names of the bits that are set.
fn set_bits(bits: u64, names: &[(u32, &'static str)]) -> Vec<&'static str> {
    names.iter().filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, name)| *name).collect()
}

pub(super) struct BarrierActions {
    pub waits: Vec<&'static str>,
    pub flushes: Vec<&'static str>,
    pub invalidations: Vec<&'static str>,
}

/// What a barrier did, from the bits of its end marker.
pub(super) fn barrier_actions(bits: u64) -> BarrierActions {
    let waits = [
        (27, "pipeline"),
        (28, "vertex waves"),
        (29, "pixel waves"),
        (30, "compute waves"),
        (31, "micro-engine"),
        (32, "DMA"),
        (59, "timestamp"),
    ];
    let flushes = [(36, "L2"), (38, "colour"), (40, "depth")];
    let invalidations = [
        (33, "vector"),
        (34, "instruction"),
        (35, "scalar"),
        (58, "GL1"),
        (37, "L2"),
        (39, "colour"),
        (41, "depth"),
    ];
    BarrierActions {
        waits: set_bits(bits, &waits),
        flushes: set_bits(bits, &flushes),
        invalidations: set_bits(bits, &invalidations),
    }
}

/// What a layout transition did to an image.
pub(super) fn transitions(flags: u32) -> Vec<&'static str> {
    let names = [
        (0, "depth-stencil expand"),
        (1, "HiZ range expand"),
        (2, "depth-stencil resummarise"),
        (3, "DCC decompress"),
        (4, "FMASK decompress"),
        (5, "fast-clear eliminate"),
        (6, "FMASK colour expand"),
        (7, "metadata initialisation"),
    ];
    set_bits(flags.into(), &names)
}
