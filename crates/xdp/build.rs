//! Compiles the programs in `bpf/`. Without clang it leaves empty objects, and the crate then
//! says how to get real ones.

#[allow(dead_code)]
#[path = "src/layout.rs"]
mod layout;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

/// The oldest clang that has BPF's atomic instructions is 12; 14 is the oldest that we test.
const CLANG_VERSIONS: std::ops::Range<u32> = 14..40;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=bpf");
    println!("cargo::rerun-if-env-changed=CLANG");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    for (name, text) in planecrypt_compiler::xdp::headers() {
        fs::write(out.join(name), text)?;
    }
    fs::write(out.join("layout.h"), layout::c_header())?;

    let clang = find_clang();
    if clang.is_none() {
        println!("cargo::warning=no clang that targets BPF: building without the XDP programs");
        // Cargo takes a missing file as changed, so the next build looks for clang again.
        println!("cargo::rerun-if-changed=clang-is-missing");
    }
    for entry in fs::read_dir("bpf")? {
        let source = entry?.path();
        let Some(name) = source
            .file_name()
            .filter(|_| source.extension() == Some("c".as_ref()))
        else {
            continue;
        };
        let object = out.join(name).with_extension("o");
        let Some(clang) = &clang else {
            fs::write(object, [])?;
            continue;
        };
        let mut command = Command::new(clang);
        command
            .args([
                "-target",
                "bpfel",
                "-mcpu=v3",
                "-std=gnu11",
                "-O2",
                "-g",
                "-nostdinc",
            ])
            .args([
                "-fno-builtin",
                "-fno-strict-aliasing",
                "-fno-stack-protector",
                "-Wall",
            ])
            .args(["-fdebug-compilation-dir=.", "-I"])
            .arg(&out)
            .arg("-c")
            .arg(&source)
            .arg("-o")
            .arg(object);
        if !command.status()?.success() {
            return Err(io::Error::other(format!("{command:?} failed")));
        }
    }
    Ok(())
}

/// `$CLANG` if it is set; else `clang`, or the newest `clang-N`.
fn find_clang() -> Option<OsString> {
    if env::var("CARGO_CFG_TARGET_ENDIAN").as_deref() != Ok("little") {
        return None;
    }
    let numbered = CLANG_VERSIONS
        .rev()
        .map(|version| format!("clang-{version}").into());
    let names: Vec<OsString> = match env::var_os("CLANG") {
        Some(name) => vec![name],
        None => ["clang".into()].into_iter().chain(numbered).collect(),
    };
    names.into_iter().find(|name| {
        let targets = Command::new(name).arg("-print-targets").output();
        targets.is_ok_and(|targets| String::from_utf8_lossy(&targets.stdout).contains("bpfel"))
    })
}
