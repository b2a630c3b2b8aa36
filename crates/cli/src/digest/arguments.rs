//! The options of `digest` that captures and live interfaces share.

use planecrypt_engine::digest::{Digester, Rule};

use super::settings::Settings;
use crate::target::Backend;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub settings: Settings,
    /// Keep to flows such as src=10.0.0.0/8,dst=10.1.2.3,sport=5000-5009,dport=53. Repeat it for
    /// more; without it, every UDP flow
    #[arg(long = "flow", value_name = "RULE")]
    rules: Vec<Rule>,
    /// Let those flows' IP fragments through unchanged and unchecked, instead of dropping them
    #[arg(long)]
    pass_fragments: bool,
    /// The kernel: cpu, scalar, aesni, avx2, avx512 or neon. For XDP, see `xdp attach`
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    #[arg(hide_possible_values = true)]
    target: Backend,
    /// Print the summary as JSON
    #[arg(long)]
    pub json: bool,
    /// Print no summary unless something was dropped
    #[arg(long, short)]
    pub quiet: bool,
}

impl Arguments {
    pub fn digester(&self) -> anyhow::Result<Digester> {
        Ok((self.settings.digester(self.target.kernel()?)?)
            .with_rules(self.rules.clone())
            .passing_fragments(self.pass_fragments))
    }
}
