//! What a kernel's launches add to its metadata.

use super::Function;
use super::descriptor::lds_step_bytes;
use crate::container::KernelLaunch;

/// Gives a kernel the workgroup size and the LDS that it ran with, if all its launches agree on both.
pub(super) fn apply(launches: &[&KernelLaunch], kernel: &mut Function) {
    let mut shapes = launches.iter().map(|launch| (launch.workgroup_size, launch.lds_steps));
    let Some((size, lds_steps)) = shapes.next().filter(|&first| shapes.all(|it| it == first))
    else {
        return;
    };
    let (resources, step) = (&mut kernel.resources, lds_step_bytes(kernel.target));
    resources.workgroup_size = size.or(resources.workgroup_size);
    // The register is rounded up, so the metadata is the better figure unless the launch added some.
    let is_more = |&steps: &u32| resources.lds_bytes.is_none_or(|own| steps > own.div_ceil(step));
    resources.lds_bytes = lds_steps.filter(is_more).map(|it| it * step).or(resources.lds_bytes);
}
