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
        let fix = "use an x86-64 CPU with AVX2 and BMI2; in a virtual machine, pass the host's \
                   CPU through (QEMU: -cpu host)";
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
