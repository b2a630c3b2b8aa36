//! Finds and runs the P4 compiler and its assembler.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};

use planecrypt_compiler::Target;
use planecrypt_program::Error;
use planecrypt_program::files::read_text;

use crate::Resources;

const TOFINO_ADVICE: &str = "It comes with Intel's P4 Studio and with https://github.com/p4lang/open-p4studio; \
    or build https://github.com/p4lang/p4c with -DENABLE_TOFINO=ON and the fix in its pull request 5753. \
    `planecrypt p4 run` needs no compiler.";
const BMV2_ADVICE: &str = "It is part of https://github.com/p4lang/p4c, and of the p4lang-p4c package. \
    `planecrypt p4 run` needs no compiler.";

/// The most lines of a compiler's complaint that an error repeats.
const MESSAGE_LINES: usize = 40;

/// The installed compiler for one target.
#[derive(Clone, Debug)]
pub struct Toolchain {
    target: Target,
    compiler: PathBuf,
    assembler: Option<PathBuf>,
    version: String,
    schema: Option<PathBuf>,
}

impl Toolchain {
    /// Looks in `folder` if there is one, and otherwise on the `PATH` and in `$SDE_INSTALL/bin`.
    pub fn find(target: Target, folder: Option<&Path>) -> Result<Self, Error> {
        let (compiler, assembler) = match target {
            Target::V1model => (locate("p4c-bm2-ss", folder, BMV2_ADVICE)?, None),
            _ => (
                locate("p4c-barefoot", folder, TOFINO_ADVICE)?,
                Some(locate("bfas", folder, TOFINO_ADVICE)?),
            ),
        };
        let said = run(
            Command::new(&compiler).arg("--version"),
            Path::new("--version"),
        )?;
        // The first line is the compiler's own path.
        let version = said
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .unwrap_or_default();
        let version = version.trim().trim_start_matches("Version ").to_owned();
        Ok(Self {
            target,
            compiler,
            assembler,
            version,
            schema: None,
        })
    }

    /// Makes the compiler describe the tables to a controller too, in the file at the absolute
    /// `path`: as a P4Info for v1model, and as `bfrt.json` for a Tofino.
    pub fn with_schema(self, path: PathBuf) -> Self {
        let schema = Some(path);
        Self { schema, ..self }
    }

    /// The version that the compiler gives.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// Compiles and assembles `source` into the folder `out`. Only a Tofino has resources to report.
    ///
    /// Each of `defines` is `NAME` or `NAME=VALUE`.
    pub fn compile(
        &self,
        source: &Path,
        include_dirs: &[PathBuf],
        defines: &[String],
        out: &Path,
    ) -> Result<Option<Resources>, Error> {
        std::fs::create_dir_all(out).map_err(|error| Error::file(out, error))?;
        let (input, out) = (absolute(source)?, absolute(out)?);
        let stem = input.file_stem().unwrap_or_default().to_string_lossy();
        // The compiler hands these words to a shell, so it runs beside the file and gets only its name.
        let mut words = defines
            .iter()
            .map(|define| OsString::from(format!("-D{define}")))
            .collect::<Vec<_>>();
        for folder in include_dirs {
            words.extend(["-I".into(), absolute(folder)?.into()]);
        }
        words.push(
            Path::new(".")
                .join(input.file_name().unwrap_or_default())
                .into(),
        );
        if let Some(word) = words.iter().find(|word| !is_plain(word)) {
            return Err(Error::NotPlain(word.to_string_lossy().into_owned()));
        }
        let mut compile = Command::new(&self.compiler);
        match (&self.schema, self.target) {
            (Some(path), Target::V1model) => compile.arg("--p4runtime-files").arg(path),
            (Some(path), _) => compile.arg("--bf-rt-schema").arg(path),
            (None, _) => &mut compile,
        };
        compile
            .current_dir(input.parent().unwrap_or(&input))
            .args(words)
            .arg("-o");
        let Some(assembler) = &self.assembler else {
            return run(compile.arg(out.join(format!("{stem}.json"))), source).map(|_| None);
        };
        let (architecture, generation) = if self.target == Target::Tofino {
            ("tna", 1)
        } else {
            ("t2na", 2)
        };
        let target = ["--target", self.target.name()];
        // `-g` makes it write resources.json.
        compile
            .arg(&out)
            .args(target)
            .args(["--arch", architecture, "-g"]);
        run(
            compile.arg(format!("-D__TARGET_TOFINO__={generation}")),
            source,
        )?;

        let pipe = pipe_folder(&out, &stem)?;
        let assembly = pipe.join(format!("{stem}.bfa"));
        let text = read_text(&assembly)?;
        if has_lost_selects(&text) {
            return Err(Error::LostSelects(source.display().to_string()));
        }
        if let Some((gress, field)) = misplaced_parser_error(&text) {
            let cause = format_args!(
                "the compiler put {field} in bits that the parser does not write, so the program \
                 would see no error; add @pa_container_size(\"{gress}\", \"{field}\", 16)"
            );
            return Err(Error::file(source, cause));
        }
        run(
            Command::new(assembler)
                .args(target)
                .arg("-o")
                .arg(&pipe)
                .arg(&assembly),
            source,
        )?;
        Resources::read(&assembly, &pipe.join("logs/resources.json")).map(Some)
    }
}

fn absolute(path: &Path) -> Result<PathBuf, Error> {
    path::absolute(path).map_err(|error| Error::file(path, error))
}

/// Whether a shell would leave `word` as it is.
fn is_plain(word: &OsStr) -> bool {
    word.to_str().is_some_and(|word| {
        word.chars()
            .all(|c| c.is_alphanumeric() || "_-+=.,:/@%".contains(c))
    })
}

fn locate(
    program: &'static str,
    folder: Option<&Path>,
    advice: &'static str,
) -> Result<PathBuf, Error> {
    if let Some(path) = folder.map(|folder| folder.join(program)) {
        return if path.is_file() {
            absolute(&path)
        } else {
            Err(Error::file(&path, format_args!("not found. {advice}")))
        };
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let studio = env::var_os("SDE_INSTALL").map(|root| Path::new(&root).join("bin"));
    let mut candidates = env::split_paths(&path)
        .chain(studio)
        .map(|folder| folder.join(program));
    absolute(
        &candidates
            .find(|path| path.is_file())
            .ok_or(Error::NotInstalled { program, advice })?,
    )
}

/// The folder, named for the program's one pipeline, that the compiler put its assembly in.
fn pipe_folder(out: &Path, stem: &str) -> Result<PathBuf, Error> {
    let entries = out.read_dir().map_err(|error| Error::file(out, error))?;
    let folders = entries.flatten().map(|entry| entry.path());
    let mut found = folders.filter(|folder| folder.join(format!("{stem}.bfa")).is_file());
    match (found.next(), found.next()) {
        (Some(folder), None) => Ok(folder),
        (None, _) => Err(Error::file(out, "the compiler wrote no assembly here")),
        _ => Err(Error::file(
            out,
            "it holds several pipelines; only a program with one can be checked",
        )),
    }
}

/// Whether a parser loads keys from the frame but never matches on one.
///
/// A faulty compiler leaves it so and succeeds, and the assembler does not always warn.
fn has_lost_selects(assembly: &str) -> bool {
    assembly.split("\nparser ").skip(1).any(|rest| {
        let section = rest
            .lines()
            .skip(1)
            .take_while(|line| line.is_empty() || line.starts_with(' '));
        let has = |key: &str| {
            section
                .clone()
                .any(|line| line.trim_start().starts_with(key))
        };
        has("load:") && !has("match:")
    })
}

/// The gress and name of a `parser_err` that does not start at its container's lowest bit, which is
/// where the parser reports. The compiler can place it so, and succeeds.
fn misplaced_parser_error(assembly: &str) -> Option<(&'static str, &'static str)> {
    let fields = [
        ("ingress", "ig_intr_md_from_prsr.parser_err"),
        ("egress", "eg_intr_md_from_prsr.parser_err"),
    ];
    fields.into_iter().find(|(_, field)| {
        let start = format!("  {field}: ");
        let mut places = assembly.lines().filter_map(|it| it.strip_prefix(&start));
        places.any(|place| place.split('(').skip(1).any(|it| !it.starts_with("0..")))
    })
}

/// Runs a command to its end, and gives all that it printed.
fn run(command: &mut Command, source: &Path) -> Result<String, Error> {
    let program = PathBuf::from(command.get_program());
    let output = command
        .stdin(Stdio::null())
        .output()
        .map_err(|error| Error::file(&program, error))?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() {
        return Ok(said);
    }
    // Warnings come first and can be many.
    let lines: Vec<&str> = said.lines().collect();
    let first_error = lines.iter().position(|line| line.contains("error:"));
    let start = first_error.unwrap_or(lines.len().saturating_sub(MESSAGE_LINES));
    Err(Error::Rejected {
        program: program
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        file: source.display().to_string(),
        status: output.status,
        messages: lines[start..lines.len().min(start + MESSAGE_LINES)].join("\n"),
    })
}

#[cfg(test)]
mod tests {
    use super::{has_lost_selects, misplaced_parser_error};

    #[test]
    fn a_parsers_error_must_be_in_the_low_bits_of_its_container() {
        let gress = |place: &str| {
            let field = "ig_intr_md_from_prsr.parser_err";
            let assembly = format!("phv ingress:\n  {field}: {{  stage 0..11: {place} }}\n");
            misplaced_parser_error(&assembly).map(|it| it.0)
        };
        assert_eq!(
            ["H17", "W53(0..15)", "W53(16..31)"].map(gress),
            [None, None, Some("ingress")]
        );
    }

    #[test]
    fn a_parser_that_loads_a_key_must_match_on_it() {
        let assembly = |state: &str| {
            format!(
                "version: 1\nparser ingress:\n  states:\n{state}stage 0 ingress:\n  match: [ a ]\n"
            )
        };
        assert!(has_lost_selects(&assembly("    load: { byte1 : 16 }\n")));
        assert!(!has_lost_selects(&assembly(
            "    load: { byte1 : 16 }\n    match: [ byte1 ]\n"
        )));
        assert!(!has_lost_selects(&assembly("    next: end\n")));
    }
}
