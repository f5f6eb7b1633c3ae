//! AMD's decoder library, as a second opinion.

pub fn replace_waves(_: &std::path::Path, _: &mut crate::session::Session) -> anyhow::Result<()> {
    anyhow::bail!("--decoder-lib is not built yet")
}
