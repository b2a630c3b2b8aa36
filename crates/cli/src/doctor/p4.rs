//! The P4 compilers and BMv2.

use std::env;
use std::path::Path;

use super::finding::{Finding, Found, Lack};

const BMV2: &str = "simple_switch_grpc";

pub fn bmv2() -> Finding {
    let folders = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&folders).map(|folder| folder.join(BMV2));
    let found = candidates.find(|path| path.is_file()).ok_or_else(|| {
        Lack::missing(
            format!("{BMV2} is not on the PATH"),
            "build https://github.com/p4lang/behavioral-model with P4Runtime, \
             or install the p4lang-bmv2 package",
        )
    });
    let needed_for = "a software switch other than `switch simulate`";
    let found = found.map(|path| path.display().to_string());
    Finding::new("bmv2", needed_for, found)
}

pub fn v1model_compiler(folder: Option<&Path>) -> Finding {
    let needed_for = "p4 check --target v1model; switch load on BMv2";
    Finding::new("p4c_bmv2", needed_for, compile_probe("v1model", folder))
}

pub fn tofino_compiler(folder: Option<&Path>) -> Finding {
    let needed_for = "p4 check --target tofino or tofino2; switch load on a Tofino";
    Finding::new("p4c_tofino", needed_for, compile_probe("tofino", folder))
}

/// Compiles a tiny program, since a compiler that loses `select`s has the same version as others.
#[cfg(feature = "switch")]
fn compile_probe(target: &str, folder: Option<&Path>) -> Found {
    use planecrypt_switch::Error;
    use planecrypt_switch::check::Toolchain;

    let is_tofino = target == "tofino";
    let (target, text) = if is_tofino {
        (
            planecrypt_compiler::Target::Tofino,
            include_str!("tofino.p4"),
        )
    } else {
        (
            planecrypt_compiler::Target::V1model,
            include_str!("v1model.p4"),
        )
    };
    let broken = |error: Error| {
        let fix = "install the whole compiler, with its p4include folder and a C preprocessor";
        Lack::faulty(error.to_string(), fix)
    };
    let toolchain = Toolchain::find(target, folder).map_err(|error| match error {
        Error::NotInstalled { program, advice } => Lack::missing(
            format!("{program} is not on the PATH or in $SDE_INSTALL/bin"),
            advice,
        ),
        Error::File { .. } if folder.is_some() => Lack::missing(
            error.to_string(),
            "give --compiler-dir or $PLANECRYPT_P4C_DIR the folder that holds it",
        ),
        other => broken(other),
    })?;
    let version = toolchain.version();
    let scratch = tempfile::tempdir()
        .and_then(|scratch| std::fs::write(scratch.path().join("probe.p4"), text).map(|()| scratch))
        .map_err(|error| {
            let cause = format!("cannot write a program for {version} to try: {error}");
            Lack::denied(cause, "set TMPDIR to a folder that this user can write")
        })?;
    let scratch = scratch.path();
    match toolchain.compile(&scratch.join("probe.p4"), &[], &[], &scratch.join("out")) {
        Ok(_) if is_tofino => Ok(format!("{version} compiles, and keeps a parser's selects")),
        Ok(_) => Ok(format!("{version} compiles")),
        Err(Error::LostSelects(_)) => Err(Lack::faulty(
            format!("{version} drops a parser's selects, and reports no error"),
            "build it with the fix in https://github.com/p4lang/p4c/pull/5753",
        )),
        Err(other) => Err(broken(other)),
    }
}

#[cfg(not(feature = "switch"))]
fn compile_probe(_: &str, _: Option<&Path>) -> Found {
    Err(super::build::without(&["switch"]))
}
