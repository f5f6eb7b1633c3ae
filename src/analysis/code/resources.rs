//! What a function's metadata and code warn of.

use rgp_decoder::code::{Function, Listing};

/// One phrase for each of spills, scratch memory and code that outgrows the instruction cache.
pub fn warnings(function: &Function, listing: &Listing, cache_bytes: Option<u32>) -> Vec<String> {
    let resources = function.resources;
    let mut warnings = Vec::new();
    for (spills, file) in [(resources.vgpr_spills, "VGPR"), (resources.sgpr_spills, "SGPR")] {
        warnings.extend(spills.filter(|&count| count > 0).map(|n| format!("{file} spills: {n}")));
    }
    let mut names = listing.instructions().iter().filter_map(|line| line.mnemonic());
    if let Some(bytes) = resources.scratch_bytes.filter(|&bytes| bytes > 0) {
        warnings.push(format!("uses scratch memory: {bytes} bytes a lane"));
    } else if names.any(|name| name.starts_with("scratch_")) {
        warnings.push("uses scratch memory, of a size that its metadata does not give".into());
    }
    // The function's own size can include constant data.
    let bytes: u32 = listing.instructions().iter().map(|line| line.size()).sum();
    if let Some(cache) = cache_bytes.filter(|&cache| bytes > cache) {
        warnings.push(format!("its {bytes} bytes of code exceed the instruction cache's {cache}"));
    }
    warnings
}

#[cfg(test)]
mod tests {
    use rgp_decoder::Target;
    use rgp_decoder::code::Program;
    use rgp_decoder::testing::assembler::assemble;
    use rgp_decoder::testing::elf::{Elf, Shader};

    fn warnings(source: &str, scratch_bytes: u32, cache_bytes: Option<u32>) -> Vec<String> {
        let target = Target::from_name("gfx1100").unwrap();
        let kernel = Shader::kernel("k", &assemble(target, source)).scratch_bytes(scratch_bytes);
        let program = Program::from_elf(Elf::hsa(target).with(kernel).build().into()).unwrap();
        let (id, function) = program.iter().next().unwrap();
        super::warnings(function, program.listing(id), cache_bytes)
    }

    #[test]
    fn scratch_is_found_in_the_metadata_or_else_in_the_code() {
        assert_eq!(warnings("s_endpgm", 0, None), [""; 0]);
        assert_eq!(warnings("s_endpgm", 48, None), ["uses scratch memory: 48 bytes a lane"]);
        assert!(warnings("scratch_load_b32 v0, off, s0", 0, None)[0].contains("does not give"));
    }

    #[test]
    fn code_that_outgrows_the_cache_is_named() {
        assert_eq!(warnings("s_nop 0; s_endpgm", 0, Some(8)), [""; 0]);
        assert!(warnings("s_nop 0; s_endpgm", 0, Some(4))[0].starts_with("its 8 bytes"));
    }
}
