//! Writes each target's first inputs, made by the project's own encoders, to `corpus/`.

fn main() -> std::io::Result<()> {
    for (name, _, seeds) in rgp_fuzz::all() {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(name);
        std::fs::create_dir_all(&folder)?;
        for (index, seed) in seeds().iter().enumerate() {
            std::fs::write(folder.join(format!("seed-{index}")), seed)?;
        }
    }
    Ok(())
}
