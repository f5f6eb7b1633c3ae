//! The calls into Vulkan. Only the child process makes them, and it ends without freeing anything.
#![allow(unsafe_code, reason = "Vulkan is a C interface")]

use std::ffi::{CStr, CString, FromBytesUntilNulError};
use std::mem::ManuallyDrop;

use anyhow::{Context, Result, anyhow, ensure};
use ash::khr::pipeline_executable_properties as executables;
use ash::vk::{self, ShaderStageFlags};
use rgp_decoder::ApiStage;

use super::protocol::Executable;
use super::state::with_default_state;
use crate::compile::spirv::{Pipeline, Stage};

/// In pipeline order.
const STAGES: [(ApiStage, ShaderStageFlags); 8] = [
    (ApiStage::Vs, ShaderStageFlags::VERTEX),
    (ApiStage::Hs, ShaderStageFlags::TESSELLATION_CONTROL),
    (ApiStage::Ds, ShaderStageFlags::TESSELLATION_EVALUATION),
    (ApiStage::Gs, ShaderStageFlags::GEOMETRY),
    (ApiStage::Task, ShaderStageFlags::TASK_EXT),
    (ApiStage::Mesh, ShaderStageFlags::MESH_EXT),
    (ApiStage::Ps, ShaderStageFlags::FRAGMENT),
    (ApiStage::Cs, ShaderStageFlags::COMPUTE),
];

pub struct Vulkan {
    _library: ManuallyDrop<ash::Entry>,
    /// `None` if the loader found no driver.
    instance: Option<ash::Instance>,
}

pub struct Device {
    handle: vk::PhysicalDevice,
    pub name: String,
    /// Such as `Mesa 25.0.7 (LLVM 19.1.7)`.
    pub driver: String,
}

fn text(string: Result<&CStr, FromBytesUntilNulError>) -> String {
    string.unwrap_or_default().to_string_lossy().into()
}

impl Vulkan {
    pub fn load() -> Result<Self> {
        // SAFETY: the library is the system's loader, and it is never unloaded.
        let library = unsafe { ash::Entry::load() }.map_err(|error| {
            anyhow!(
                "cannot load Vulkan ({error}); install the packages libvulkan1 and \
                 mesa-vulkan-drivers (vulkan-radeon on Arch)"
            )
        })?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: `info` outlives the call.
        let instance = unsafe { library.create_instance(&info, None) }.ok();
        Ok(Self { _library: ManuallyDrop::new(library), instance })
    }

    pub fn radv_devices(&self) -> Result<Vec<Device>> {
        let Some(instance) = &self.instance else { return Ok(Vec::new()) };
        let describe = |handle| {
            let mut driver = vk::PhysicalDeviceDriverProperties::default();
            let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
            // SAFETY: the handle is this instance's.
            unsafe { instance.get_physical_device_properties2(handle, &mut all) };
            let name = text(all.properties.device_name_as_c_str());
            let is_radv = driver.driver_id == vk::DriverId::MESA_RADV;
            is_radv.then(|| Device { handle, name, driver: text(driver.driver_info_as_c_str()) })
        };
        // SAFETY: the instance is valid. With no device at all, the loader returns an error.
        let handles = unsafe { instance.enumerate_physical_devices() }.unwrap_or_default();
        Ok(handles.into_iter().filter_map(describe).collect())
    }

    pub fn compile(&self, device: &Device, pipeline: &Pipeline) -> Result<Vec<Executable>> {
        let instance = self.instance.as_ref().context("there is no instance")?;
        let device = open(instance, device, pipeline)?;
        let made = create_pipeline(&device, pipeline).context("RADV refused the pipeline")?;
        describe(&executables::Device::new(instance, &device), made, pipeline)
    }
}

/// RADV compiles whatever the GPU can do, whether or not its feature is enabled. The features that
/// change the code, such as robust access, stay off.
fn open(instance: &ash::Instance, device: &Device, pipeline: &Pipeline) -> Result<ash::Device> {
    let has = |stage| pipeline.stage(stage).is_some();
    let mut wanted = vec![executables::NAME];
    wanted.extend(has(ApiStage::Mesh).then_some(ash::ext::mesh_shader::NAME));
    // SAFETY: the handle is this instance's.
    let offered = unsafe { instance.enumerate_device_extension_properties(device.handle) }?;
    for name in &wanted {
        ensure!(
            offered.iter().any(|it| it.extension_name_as_c_str() == Ok(name)),
            "{} has no {} for this GPU; choose a newer GPU or a newer Mesa",
            device.driver,
            name.to_string_lossy()
        );
    }
    let names = Vec::from_iter(wanted.iter().map(|name| name.as_ptr()));
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let mut statistics = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default()
        .pipeline_executable_info(true);
    let mut rendering =
        vk::PhysicalDeviceDynamicRenderingFeatures::default().dynamic_rendering(true);
    let mut mesh = vk::PhysicalDeviceMeshShaderFeaturesEXT::default()
        .mesh_shader(has(ApiStage::Mesh))
        .task_shader(has(ApiStage::Task));
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&names)
        .push_next(&mut statistics)
        .push_next(&mut rendering)
        .push_next(&mut mesh);
    // SAFETY: the handle is this instance's, and all that `info` points to outlives the call.
    unsafe { instance.create_device(device.handle, &info, None) }
        .context("RADV cannot open the device")
}

fn create_layout(device: &ash::Device, pipeline: &Pipeline) -> Result<vk::PipelineLayout> {
    let layout = &pipeline.layout;
    let create_set = |set| {
        let bindings = layout.bindings.range((set, 0)..(set + 1, 0));
        let bindings = Vec::from_iter(bindings.map(|(&(_, binding), &(kind, count))| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding)
                .descriptor_type(kind)
                .descriptor_count(count)
                .stage_flags(ShaderStageFlags::ALL)
        }));
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: `info` outlives the call.
        unsafe { device.create_descriptor_set_layout(&info, None) }
    };
    let sets = (0..layout.sets()).map(create_set).collect::<Result<Vec<_>, _>>()?;
    let (stage_flags, size) = (ShaderStageFlags::ALL, layout.push_constant_bytes);
    let ranges = Vec::from_iter((size > 0).then_some(vk::PushConstantRange {
        stage_flags,
        offset: 0,
        size,
    }));
    let info =
        vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
    // SAFETY: the sets are this device's, and `info` outlives the call.
    Ok(unsafe { device.create_pipeline_layout(&info, None) }?)
}

fn create_pipeline(device: &ash::Device, pipeline: &Pipeline) -> Result<vk::Pipeline> {
    let layout = create_layout(device, pipeline)?;
    let names = pipeline.stages.iter().map(|stage| CString::new(&*stage.entry.name));
    let names = names.collect::<Result<Vec<_>, _>>()?;
    let mut stages = Vec::new();
    for (stage, name) in pipeline.stages.iter().zip(&names) {
        let info = vk::ShaderModuleCreateInfo::default().code(&stage.module.words);
        // SAFETY: `info` outlives the call.
        let module = unsafe { device.create_shader_module(&info, None) }?;
        let flag = STAGES.iter().find(|it| it.0 == stage.entry.stage).context("no such stage")?.1;
        stages.push(
            vk::PipelineShaderStageCreateInfo::default().stage(flag).module(module).name(name),
        );
    }
    let (flags, cache) =
        (vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR, vk::PipelineCache::null());
    let made = if pipeline.is_compute() {
        let info =
            vk::ComputePipelineCreateInfo::default().flags(flags).stage(stages[0]).layout(layout);
        // SAFETY: the handles are this device's. Invalid SPIR-V can crash the driver, which ends
        // only this process.
        unsafe { device.create_compute_pipelines(cache, &[info], None) }
    } else {
        with_default_state(pipeline, |state| {
            let info = state.flags(flags).stages(&stages).layout(layout);
            // SAFETY: as for a compute pipeline.
            unsafe { device.create_graphics_pipelines(cache, &[info], None) }
        })
    };
    Ok(made.map_err(|(_, error)| error)?[0])
}

fn describe(
    device: &executables::Device,
    made: vk::Pipeline,
    pipeline: &Pipeline,
) -> Result<Vec<Executable>> {
    let info = vk::PipelineInfoKHR::default().pipeline(made);
    // SAFETY: the pipeline is this device's.
    let all = unsafe { device.get_pipeline_executable_properties(&info) }?;
    let describe = |(index, properties): (u32, &vk::PipelineExecutablePropertiesKHR)| {
        let info = vk::PipelineExecutableInfoKHR::default().pipeline(made).executable_index(index);
        // SAFETY: the pipeline has this executable, and was made to keep its statistics.
        let statistics = unsafe { device.get_pipeline_executable_statistics(&info) }?;
        let numbers = statistics
            .iter()
            .filter(|it| it.format == vk::PipelineExecutableStatisticFormatKHR::UINT64);
        let held = STAGES.iter().filter(|stage| properties.stages.contains(stage.1));
        let held: Vec<&Stage> = held.filter_map(|stage| pipeline.stage(stage.0)).collect();
        Ok(Executable {
            name: Vec::from_iter(held.iter().filter_map(|stage| pipeline.label(stage))).join("+"),
            stages: held.iter().map(|stage| stage.entry.stage.name().into()).collect(),
            is_generated: held.iter().all(|stage| stage.source.is_none())
                || text(properties.name_as_c_str()).to_lowercase().contains("copy"),
            wave_size: properties.subgroup_size,
            workgroup_size: held.last().and_then(|stage| stage.workgroup_size()),
            // SAFETY: the format names this member of the union.
            statistics: numbers
                .map(|it| (text(it.name_as_c_str()), unsafe { it.value.u64 }))
                .collect(),
        })
    };
    (0..).zip(&all).map(describe).collect()
}
