//! A user's own program, with its entries.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use planecrypt_compiler::Target;
use planecrypt_p4sim::{self as p4sim, Options, Sources};
use planecrypt_program::entries::EntriesFile;

use crate::source::Source;
use crate::{Connection, Error, Plan};

/// The name of the file that makes the definitions and then includes the program.
const DEFINITIONS: &str = "(definitions)";

/// Loads the P4 file `path` on the plan's switch, unless that is attached, and gives it the plan's
/// entries and groups. Nothing is remembered. Gives the program's target.
#[doc(hidden)]
pub fn load_own(path: &Path, options: &Options, plan: &Plan) -> Result<Target, Error> {
    let mut source = read(path, options)?;
    source.compiled.clone_from(&plan.compiled);
    let file = plan.entries.as_deref().map(EntriesFile::read).transpose()?;
    if let Some((file, name)) = file.as_ref().zip(plan.entries.as_ref()) {
        file.check_for_a_switch()?;
        let has_our_block = source.files.keys().any(|name| name.contains("planecrypt/"));
        if let Some(table) = crate::schema::one_start_table(file.tables()).filter(|_| has_our_block)
        {
            let cause = format_args!(
                "entries for `{table}` are safe for one start only; take them out, and let \
                 `switch load DIR --attach` and `switch key add` make them"
            );
            return Err(Error::file(name, cause));
        }
    }
    let mut switch = Connection::connect(&plan.endpoint)?;
    if !plan.attached {
        switch.load_source(&source)?;
    }
    for (group, ports) in &plan.groups {
        switch.set_group(*group, ports)?;
    }
    if let Some((file, name)) = file.zip(plan.entries.as_ref()) {
        let rules = file.rules(&mut |table| switch.shape(table))?;
        switch.install_rules(rules).map_err(|error| match error {
            Error::Request(cause) => Error::file(name, cause),
            other => other,
        })?;
    }
    Ok(source.target)
}

fn read(path: &Path, options: &Options) -> Result<Source, Error> {
    let sources = Sources::read(path, options).map_err(planecrypt_program::Error::from)?;
    let mut main = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let mut files = BTreeMap::from([(main.clone(), sources.main)]);
    for (name, text) in sources.included {
        if *files.entry(name.clone()).or_insert_with(|| text.clone()) != text {
            let cause = format_args!("it includes two different files as \"{name}\"; rename one");
            return Err(Error::file(path, cause));
        }
    }
    // Our simulator takes nothing but text.
    let chip = (options.target == Some(p4sim::Architecture::Tofino2)).then_some("2");
    let chip = chip.or((options.target == Some(p4sim::Architecture::Tofino)).then_some("1"));
    let defines = options
        .defines
        .iter()
        .map(|(name, value)| (&**name, &**value));
    let lines = (chip
        .map(|it| ("__TARGET_TOFINO__", it))
        .into_iter()
        .chain(defines.clone()))
    .map(|(name, value)| format!("#define {name} {value}\n"));
    let lines: String = lines.collect();
    if !lines.is_empty() {
        files.insert(DEFINITIONS.into(), format!("{lines}#include \"{main}\"\n"));
        main = DEFINITIONS.into();
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    Ok(Source {
        name: stem.replace(|it: char| !it.is_ascii_alphanumeric(), "_"),
        target: sources
            .target
            .to_string()
            .parse()
            .map_err(planecrypt_program::Error::from)?,
        path: PathBuf::from(path),
        include_dirs: options.include_dirs.clone(),
        defines: defines
            .map(|(name, value)| format!("{name}={value}"))
            .collect(),
        files,
        main,
        recirculation_ports: Vec::new(),
        builds: path.with_extension("build"),
        compiled: None,
    })
}
