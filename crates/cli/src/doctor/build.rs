//! What this binary holds, and which of its kernels the CPU runs.

use planecrypt_primitives::Kernel;

use super::finding::{Finding, Lack};

const FEATURES: [(&str, bool); 6] = [
    ("control", cfg!(feature = "control")),
    ("fleet", cfg!(feature = "fleet")),
    ("link", cfg!(feature = "link")),
    ("switch", cfg!(feature = "switch")),
    ("tpm", cfg!(feature = "tpm")),
    ("xdp", cfg!(feature = "xdp")),
];

fn names(are_built: bool) -> Vec<&'static str> {
    let chosen = FEATURES.iter().filter(|&&(_, is)| is == are_built);
    chosen.map(|&(name, _)| name).collect()
}

pub fn built_in() -> Vec<&'static str> {
    names(true)
}

/// The lack of Cargo features.
pub fn without(features: &[&str]) -> Lack {
    let needs = [("tpm", " libtss2-dev pkg-config"), ("xdp", " clang")];
    let needed = needs.iter().filter(|(name, _)| features.contains(name));
    let first = match needed.map(|&(_, it)| it).collect::<String>().as_str() {
        "" => String::new(),
        packages => format!("`apt install{packages}`, and "),
    };
    Lack::missing(
        format!("built without {}", features.join(", ")),
        format!(
            "{first}install again with `--features {}`",
            features.join(",")
        ),
    )
}

pub fn features() -> Finding {
    let found = match names(false).as_slice() {
        [] => Ok(built_in().join(", ")),
        absent => Err(without(absent)),
    };
    Finding::new("features", "the commands of those features", found)
}

pub fn vectors() -> Finding {
    let best = Kernel::best();
    let list = |is_there| {
        let chosen = Kernel::variants().filter(|(_, kernel)| kernel.is_some() == is_there);
        chosen.map(|(name, _)| name).collect::<Vec<_>>().join(", ")
    };
    let mut detail = format!("{best} is chosen; this CPU runs {}", list(true));
    if !list(false).is_empty() {
        detail += &format!(", but not {}", list(false));
    }
    let found = if best == Kernel::SCALAR {
        let fix = "use an x86-64 CPU with AVX2 and BMI2, or a 64-bit Arm; in a virtual machine, pass \
                   the host's CPU through (QEMU: -cpu host)";
        Err(Lack::missing(detail, fix))
    } else {
        Ok(detail)
    };
    Finding::new(
        "vectors",
        "speed; everything also runs in scalar code",
        found,
    )
}

/// Which suite to choose, for a CPU whose best is `kernel`.
pub fn suite(kernel: Kernel) -> Finding {
    let advice = if kernel.has_aes() {
        "aegis-128l is the fastest here, and on a switch. XDP cannot run it:\n\
         there choose chacha20-poly1305, or ascon-aead128 to reach a switch"
    } else {
        "chacha20-poly1305 is the fastest here, as this CPU has no AES\n\
         instructions; to reach a switch, choose ascon-aead128"
    };
    Finding::new("suite", "choosing --suite", Ok(advice.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aegis_is_advised_only_with_aes_instructions() {
        for kernel in Kernel::variants().filter_map(|(_, kernel)| kernel) {
            let advice = suite(kernel).to_string();
            assert_eq!(advice.contains("aegis-128l"), kernel.has_aes(), "{kernel}");
        }
        assert!(!Kernel::SCALAR.has_aes());
    }
}
