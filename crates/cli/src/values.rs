//! Reads the kinds of value that several commands take.

use anyhow::bail;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use planecrypt_primitives::Algorithm;
use zeroize::Zeroizing;

/// Parses the name of any algorithm, and lists them all in `--help`.
pub fn algorithm() -> impl TypedValueParser<Value = Algorithm> {
    PossibleValuesParser::new(Algorithm::all().map(Algorithm::name))
        .try_map(|name| Algorithm::named(&name).ok_or("no such algorithm"))
}

/// Reads hexadecimal as specifications print it: in either case, with or without `0x`, and with
/// white space, colons or commas between the digits. The value may be a key, so errors omit it.
pub fn hex(flag: &str, text: &str) -> anyhow::Result<Zeroizing<Vec<u8>>> {
    let mut digits = Zeroizing::new(Vec::with_capacity(text.len()));
    let mut place = 1;
    for group in text.split(|c: char| c.is_whitespace() || c == ':' || c == ',') {
        let bare = group
            .strip_prefix("0x")
            .or(group.strip_prefix("0X"))
            .unwrap_or(group);
        place += group.len() - bare.len();
        if let Some(at) = bare.find(|c: char| !c.is_ascii_hexdigit()) {
            bail!(
                "{flag}: character {} is not a hexadecimal digit",
                place + at
            );
        }
        if bare.len() % 2 == 1 {
            bail!(
                "{flag}: an odd number of hexadecimal digits ({}) starts at character {place}",
                bare.len()
            );
        }
        digits.extend(bare.bytes());
        place += bare.len() + 1;
    }
    let mut bytes = Zeroizing::new(vec![0; digits.len() / 2]);
    hex::decode_to_slice(&*digits, &mut bytes)?;
    Ok(bytes)
}

/// Reads an Ethernet address, with colons, hyphens or dots between its digits.
#[cfg(any(feature = "control", feature = "xdp"))]
pub fn address(text: &str) -> Result<planecrypt_wire::ethernet::Address, &'static str> {
    let mut address = [0; 6];
    hex::decode_to_slice(text.trim().replace([':', '-', '.'], ""), &mut address)
        .map_err(|_| "expected an Ethernet address, such as 02:00:00:00:00:01")?;
    Ok(address)
}

/// Reads a multicast group's number and its ports.
#[cfg(feature = "switch")]
pub fn multicast_group(text: &str) -> Result<(u16, Vec<u16>), &'static str> {
    let read = |(group, ports): (&str, &str)| {
        let ports = ports.split(',').map(|port| port.trim().parse().ok());
        let ports = ports.collect::<Option<_>>()?;
        Some((group.trim().parse().ok().filter(|group| *group > 0)?, ports))
    };
    text.split_once('=')
        .and_then(read)
        .ok_or("expected a group from 1 up and its ports, as in 1=2,3,4")
}
