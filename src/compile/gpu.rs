//! The names of GPUs: LLVM's, Mesa's and those on the box.

use std::fmt;

use anyhow::Result;
use rgp_decoder::Target;

use crate::exit::wrong_call;

/// A chip that can be compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpu {
    pub target: Target,
    /// What releases of Mesa have called it. There are none if RADV does not support it.
    pub families: &'static [&'static str],
}

/// LLVM's name, Mesa's names and the products.
type Names = (&'static str, &'static [&'static str], &'static [&'static str]);

const CHIPS: &[Names] = &[
    ("gfx900", &["vega10"], &["vega56", "vega64"]),
    ("gfx902", &["raven"], &[]),
    ("gfx904", &["vega12"], &[]),
    ("gfx906", &["vega20"], &["radeon-vii", "mi50", "mi60"]),
    ("gfx908", &[], &["mi100"]),
    ("gfx909", &["raven2"], &[]),
    ("gfx90a", &[], &["mi210", "mi250", "mi250x"]),
    ("gfx90c", &["renoir"], &[]),
    ("gfx942", &[], &["mi300", "mi300a", "mi300x", "mi325x"]),
    ("gfx950", &[], &["mi350x", "mi355x"]),
    ("gfx1010", &["navi10"], &["rx5600xt", "rx5700", "rx5700xt"]),
    ("gfx1011", &["navi12"], &[]),
    ("gfx1012", &["navi14"], &["rx5500", "rx5500xt"]),
    ("gfx1013", &["gfx1013"], &["bc-250"]),
    ("gfx1030", &["navi21"], &["rx6800", "rx6800xt", "rx6900xt", "rx6950xt"]),
    ("gfx1031", &["navi22"], &["rx6700", "rx6700xt", "rx6750xt"]),
    ("gfx1032", &["navi23"], &["rx6600", "rx6600xt", "rx6650xt"]),
    ("gfx1033", &["vangogh"], &["deck", "steam-deck"]),
    ("gfx1034", &["navi24"], &["rx6400", "rx6500xt"]),
    ("gfx1035", &["rembrandt"], &["660m", "680m"]),
    ("gfx1036", &["raphael_mendocino", "gfx1036"], &["610m"]),
    ("gfx1100", &["navi31", "gfx1100"], &["rx7900gre", "rx7900xt", "rx7900xtx", "w7900"]),
    ("gfx1101", &["navi32", "gfx1101"], &["rx7700xt", "rx7800xt"]),
    ("gfx1102", &["navi33", "gfx1102"], &["rx7600", "rx7600xt"]),
    (
        "gfx1103",
        &["phoenix", "phoenix2", "gfx1103_r1", "gfx1103_r2"],
        &["760m", "780m", "rog-ally"],
    ),
    ("gfx1150", &["strix1", "gfx1150"], &["880m", "890m"]),
    ("gfx1151", &["strix_halo", "gfx1151"], &["8050s", "8060s"]),
    ("gfx1152", &["krackan1", "gfx1152"], &["840m", "860m"]),
    ("gfx1153", &["gfx1153"], &[]),
    ("gfx1200", &["gfx1200"], &["navi44", "rx9060", "rx9060xt"]),
    ("gfx1201", &["gfx1201"], &["navi48", "rx9070", "rx9070xt"]),
];

impl Gpu {
    /// Takes any of a chip's names. Case, spaces and punctuation do not count, and neither does a
    /// brand in front, so `Radeon RX 7900 XTX` is `7900xtx`.
    pub fn named(name: &str) -> Result<Self> {
        let wanted = bare(name);
        let is_named = |(llvm, families, products): &&Names| {
            [*llvm].iter().chain(*families).chain(*products).any(|name| bare(name) == wanted)
        };
        let (llvm, families) =
            CHIPS.iter().find(is_named).map_or((name, &[][..]), |it| (it.0, it.1));
        let target = Target::from_name(llvm).ok_or_else(|| {
            wrong_call(format!(
                "\"{name}\" is not a GPU that is known here; these are:\n{}",
                list()
            ))
        })?;
        Ok(Self { target, families })
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.target.name())
    }
}

fn bare(name: &str) -> String {
    let mut name = name.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
    for brand in ["amd", "radeon", "instinct", "pro", "rx"] {
        name = name.strip_prefix(brand).unwrap_or(&name).to_owned();
    }
    name
}

/// A line for each chip, with its other names.
fn list() -> String {
    let line = |(llvm, families, products): &Names| {
        let family = families.iter().take(1).filter(|family| *family != llvm);
        format!("  {llvm:8} {}", Vec::from_iter(family.chain(*products).copied()).join(", "))
    };
    Vec::from_iter(CHIPS.iter().map(|chip| line(chip).trim_end().to_owned())).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_leads_to_its_own_chip() {
        for (llvm, families, products) in CHIPS {
            for name in [*llvm].iter().chain(*families).chain(*products) {
                assert_eq!(Gpu::named(name).unwrap().to_string(), *llvm, "{name}");
            }
        }
    }

    #[test]
    fn a_product_may_be_spelled_as_on_its_box() {
        for (name, chip) in [
            ("Steam Deck", "gfx1033"),
            ("AMD Radeon RX 7900 XTX", "gfx1100"),
            ("9070XT", "gfx1201"),
            ("Instinct MI300X", "gfx942"),
            ("gfx11-generic", "gfx11-generic"),
        ] {
            assert_eq!(Gpu::named(name).unwrap().to_string(), chip);
        }
        assert!(Gpu::named("rx").is_err());
    }
}
