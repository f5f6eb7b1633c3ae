//! The words for the numbers in markers.

use crate::container::ApiKind;
use crate::sqtt::marker::EventMarker;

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
    "Internal",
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

/// DirectX's numbers are not public.
pub(super) fn call(api: ApiKind, number: u32) -> String {
    let name = match api {
        ApiKind::Vulkan | ApiKind::OpenGl => VULKAN_CALLS.get(number as usize),
        ApiKind::Hip | ApiKind::OpenCl if number == 26 => Some(&"Internal"),
        ApiKind::Hip | ApiKind::OpenCl => COMPUTE_CALLS.get(number as usize),
        _ => None,
    };
    name.filter(|name| !name.is_empty())
        .map_or_else(|| format!("call {number}"), |&name| name.into())
}

/// A guess until the hardware announces the work: a copy or a clear can be of either sort.
pub(super) fn is_dispatch(marker: &EventMarker) -> bool {
    marker.dimensions.is_some() || matches!(marker.call, 6 | 7 | 30 | 31)
}

pub(super) fn is_indirect(marker: &EventMarker) -> bool {
    matches!(marker.call, 2..=5 | 27 | 28 | 42..=45)
}

/// The reason, and whether the driver added the barrier by itself.
pub(super) fn barrier_reason(api: ApiKind, word: u32) -> Option<(String, bool)> {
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
    let name = match (word, matches!(api, ApiKind::Vulkan | ApiKind::OpenGl)) {
        (u32::MAX, _) => return None,
        (0x8000_0000..0x8000_0014, _) => PAL[word as usize & 31],
        (1, true) => "pipeline barrier",
        (2, true) => "render pass",
        (3, true) => "wait for events",
        (0xc000_0000, true) => "before a query pool reset",
        (0xc000_0001, true) => "after a query pool reset",
        (0xc000_0002, true) => "event recycling",
        (0xc000_0003, true) => "before copying query results",
        (0xc000_0004, true) => "instruction trace stall",
        (0xc000_0005, true) => "ray tracing",
        (0xc000_000a, true) => "cache flush",
        _ => return Some((format!("reason {word:#x}"), word >> 31 == 1)),
    };
    Some((name.into(), word >> 31 == 1))
}

fn set(bits: u64, names: &[(u32, &'static str)]) -> Vec<&'static str> {
    names.iter().filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, name)| *name).collect()
}

/// What a barrier waited for, flushed and invalidated.
pub(super) fn barrier_actions(bits: u64) -> [Vec<&'static str>; 3] {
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
    [set(bits, &waits), set(bits, &flushes), set(bits, &invalidations)]
}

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
    set(flags.into(), &names)
}
