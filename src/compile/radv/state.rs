//! The fixed-function state of a graphics pipeline, which its shaders leave open.

use ash::vk::{self, Format};

use crate::compile::spirv::{Number, Pipeline, Slot};

/// Calls `create` with all of the state filled in.
pub fn with_default_state<T>(
    pipeline: &Pipeline,
    create: impl FnOnce(vk::GraphicsPipelineCreateInfo) -> T,
) -> T {
    let (attributes, stride) = attributes(&pipeline.attributes);
    let buffers = [vk::VertexInputBindingDescription::default().stride(stride)];
    let vertices = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&buffers)
        .vertex_attribute_descriptions(&attributes);
    let assembly =
        vk::PipelineInputAssemblyStateCreateInfo::default().topology(pipeline.topology());
    let tessellation = vk::PipelineTessellationStateCreateInfo::default()
        .patch_control_points(pipeline.control_points().unwrap_or(0));
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
    let rasterisation = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let samples = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(true)
        .depth_write_enable(true)
        .depth_compare_op(vk::CompareOp::LESS);
    let formats = colour_formats(&pipeline.colours);
    let target = vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::RGBA)
        .blend_enable(pipeline.has_second_source())
        .src_color_blend_factor(vk::BlendFactor::ONE)
        .src_alpha_blend_factor(vk::BlendFactor::ONE)
        .dst_color_blend_factor(vk::BlendFactor::SRC1_COLOR)
        .dst_alpha_blend_factor(vk::BlendFactor::SRC1_ALPHA);
    let targets = vec![target; formats.len()];
    let blending = vk::PipelineColorBlendStateCreateInfo::default().attachments(&targets);
    let mut rendering = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&formats)
        .depth_attachment_format(Format::D32_SFLOAT);
    create(
        vk::GraphicsPipelineCreateInfo::default()
            .vertex_input_state(&vertices)
            .input_assembly_state(&assembly)
            .tessellation_state(&tessellation)
            .viewport_state(&viewport)
            .dynamic_state(&dynamic)
            .rasterization_state(&rasterisation)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blending)
            .push_next(&mut rendering),
    )
}

/// The attributes, one after the other in one buffer, and the bytes of a vertex.
fn attributes(slots: &[Slot]) -> (Vec<vk::VertexInputAttributeDescription>, u32) {
    let mut slots = slots.to_vec();
    // Of the variables that share a location, the last one tells how many components it needs.
    slots.sort_by_key(|slot| (slot.location, std::cmp::Reverse(slot.component)));
    slots.dedup_by_key(|slot| slot.location);
    let mut end = 0u32;
    let attribute = |slot: &Slot| {
        let (bytes, count) = match slot.bits {
            64 => (8, slot.component / 2 + slot.count),
            _ => (4, slot.component + slot.count),
        };
        let offset = end.next_multiple_of(bytes);
        end = offset + bytes * count;
        let format = format(slot.number, bytes, count);
        vk::VertexInputAttributeDescription { location: slot.location, binding: 0, format, offset }
    };
    (slots.iter().map(attribute).collect(), end)
}

/// Vulkan numbers these formats by size, then by components, and then as UINT, SINT and SFLOAT.
fn format(number: Number, bytes: u32, count: u32) -> Format {
    let first = if bytes == 8 { Format::R64_UINT } else { Format::R32_UINT };
    let kind = match number {
        Number::Unsigned => 0,
        Number::Signed => 1,
        Number::Float => 2,
    };
    Format::from_raw(first.as_raw() + 3 * (count as i32 - 1) + kind)
}

fn colour_formats(slots: &[Slot]) -> Vec<Format> {
    let targets = slots.iter().map(|slot| slot.location + 1).max().unwrap_or(0);
    let of_target = |location| match slots.iter().find(|slot| slot.location == location) {
        None => Format::UNDEFINED,
        Some(Slot { number: Number::Float, .. }) => Format::R8G8B8A8_UNORM,
        Some(slot) => format(slot.number, 4, 4),
    };
    (0..targets).map(of_target).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_are_counted_as_vulkan_does() {
        assert_eq!(format(Number::Float, 4, 3), Format::R32G32B32_SFLOAT);
        assert_eq!(format(Number::Signed, 4, 4), Format::R32G32B32A32_SINT);
        assert_eq!(format(Number::Unsigned, 8, 2), Format::R64G64_UINT);
    }
}
