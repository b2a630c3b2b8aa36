//! The simulator's device configuration: a program as text.

use std::collections::BTreeMap;

use planecrypt_p4sim::{Options, ParsedProgram, Switch};
use serde::{Deserialize, Serialize};

/// Ends the API version that the simulator reports, so that our client knows to send P4 text.
pub const API_VERSION_SUFFIX: &str = "+planecrypt";
const VERSION: u32 = 1;

/// A program of several files. One file of P4, as it is, is a configuration too.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bundle {
    version: u32,
    pub main: String,
    files: BTreeMap<String, String>,
    #[serde(default)]
    recirculation_ports: Vec<u16>,
}

impl Bundle {
    pub fn new(main: &str, files: BTreeMap<String, String>, recirculation_ports: &[u16]) -> Self {
        Self {
            version: VERSION,
            main: main.into(),
            files,
            recirculation_ports: recirculation_ports.into(),
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("the map's keys are strings")
    }

    pub fn decode(config: &[u8]) -> Result<Self, String> {
        let text = planecrypt_files::exact_text(config)
            .map_err(|_| "the device configuration is not text")?;
        if !text.trim_start().starts_with('{') {
            let files = [("main.p4".into(), text.to_string())].into();
            return Ok(Self::new("main.p4", files, &[]));
        }
        planecrypt_files::json::parse(config, VERSION).map_err(|error| {
            format!(
                "the simulator takes P4 text or a bundle of it, not a compiler's output: {error}"
            )
        })
    }

    /// A switch that has just loaded the program.
    pub fn start(&self) -> Result<Switch, String> {
        let text = self
            .files
            .get(&self.main)
            .ok_or("the bundle lacks its main file")?;
        // The text comes from the network, so it may include nothing from this host's disk.
        let mut options = Options {
            confined: true,
            ..Options::default()
        };
        for (path, text) in &self.files {
            // A file is included by its path from the main file, and by its name from its neighbours.
            let name = path.rsplit('/').next().unwrap_or_default();
            options
                .files
                .entry(name.to_owned())
                .or_insert_with(|| text.clone());
            options.files.insert(path.clone(), text.clone());
        }
        let program =
            ParsedProgram::parse(&self.main, text, &options).map_err(|error| error.to_string())?;
        let mut switch = Switch::new(program);
        let ports = [switch.recirculation_ports(), &self.recirculation_ports].concat();
        switch
            .set_recirculation_ports(&ports)
            .map_err(|error| error.to_string())?;
        Ok(switch)
    }
}
