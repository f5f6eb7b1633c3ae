//! What the capture says of its GPU, as far as that can be believed.

use rgp_decoder::container::{ApiKind, Capture, Gpu};

use crate::analysis::clock::Frequency;
use crate::session::Session;

/// tinygrad fills most of the description with one Navi 31's figures, whatever the GPU. Its
/// captures are known by that card's revision, and by a version that HIP does not have.
pub fn is_placeholder(capture: &Capture) -> bool {
    let api = capture.api.map(|api| (api.kind, api.version));
    api == Some((ApiKind::Hip, Some((12, 0))))
        && capture.gpu.as_ref().is_some_and(|gpu| gpu.revision == 0xc8)
}

/// `None` if there is no description, or only a placeholder.
pub fn described(session: &Session) -> Option<&Gpu> {
    session.capture.as_ref().filter(|capture| !is_placeholder(capture))?.gpu.as_ref()
}

/// The shader clock that turns cycles into time.
pub fn frequency(session: &Session) -> Option<Frequency> {
    let frequency = session.clock().frequency()?;
    (frequency.measured || described(session).is_some()).then_some(frequency)
}
