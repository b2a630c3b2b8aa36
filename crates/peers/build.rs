//! Compiles the calls into each C library that is installed.

fn main() {
    for (peer, library, header) in [
        ("openssl", "crypto", "openssl/evp.h"),
        ("ipsec_mb", "IPSec_MB", "intel-ipsec-mb.h"),
    ] {
        let source = format!("c/{peer}.c");
        println!("cargo::rerun-if-changed={source}");
        println!("cargo::rerun-if-changed=/usr/include/{header}");
        println!("cargo::rustc-check-cfg=cfg({peer})");
        if cc::Build::new()
            .file(source)
            .cargo_warnings(false)
            .try_compile(peer)
            .is_ok()
        {
            println!("cargo::rustc-cfg={peer}");
            println!("cargo::rustc-link-lib={library}");
        }
    }
}
