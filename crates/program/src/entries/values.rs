//! How an entries file spells numbers, addresses and matches. No error repeats a value, which could
//! be part of a key.

use std::fmt;
use std::marker::PhantomData;
use std::net::IpAddr;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use zeroize::Zeroize;

const NUMBER: &str = "expected a whole number such as 7 or \"0x1f\", or an IP or MAC address";
const MATCH: &str =
    "expected a number, an address, \"VALUE/LENGTH\", \"VALUE &&& MASK\", \"LOW..HIGH\" or \"any\"";

pub struct Number {
    pub value: u128,
    /// Its width, if it was written as an address.
    pub bits: Option<u32>,
}

impl Drop for Number {
    fn drop(&mut self) {
        self.value.zeroize();
    }
}

impl Number {
    fn of(json: &Value) -> Option<Self> {
        let value = match json {
            Value::String(text) => return Self::parse(text),
            Value::Bool(truth) => (*truth).into(),
            _ => json.as_number()?.as_u128()?,
        };
        Some(Self { value, bits: None })
    }

    fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (value, bits) = match (text.parse(), text.split_at_checked(2)) {
            (Ok(IpAddr::V4(address)), _) => (address.to_bits().into(), Some(32)),
            (Ok(IpAddr::V6(address)), _) => (address.to_bits(), Some(128)),
            (_, Some(("0x" | "0X", digits))) => (u128::from_str_radix(digits, 16).ok()?, None),
            _ => match mac_address(text) {
                Some(address) => (address, Some(48)),
                None => (text.parse().ok()?, None),
            },
        };
        Some(Self { value, bits })
    }
}

/// Six pairs of digits with `:` or `-` between them, or three fours with `.`.
fn mac_address(text: &str) -> Option<u128> {
    let forms = [(':', 2), ('-', 2), ('.', 4)];
    let digits = forms.into_iter().find_map(|(separator, length)| {
        let mut groups = text.split(separator);
        groups
            .all(|group| group.len() == length)
            .then(|| text.replace(separator, ""))
    })?;
    let is_address = digits.len() == 12 && digits.bytes().all(|it| it.is_ascii_hexdigit());
    u128::from_str_radix(&digits, 16)
        .ok()
        .filter(|_| is_address)
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::of(&Value::deserialize(deserializer)?).ok_or_else(|| de::Error::custom(NUMBER))
    }
}

/// What an entry asks of one key.
pub enum Wanted {
    Any,
    Exact(Number),
    Ternary(Number, Number),
    Prefix(Number, u32),
    Range(Number, Number),
}

impl Wanted {
    fn of(json: &Value) -> Option<Self> {
        match json {
            Value::String(text) => Self::parse(text),
            Value::Object(one) if one.len() == 1 => match one.iter().next()? {
                (kind, Value::Null) if kind == "any" => Some(Self::Any),
                (kind, value) if kind == "exact" => Number::of(value).map(Self::Exact),
                (kind, Value::Object(both)) if kind == "ternary" && both.len() == 2 => {
                    Some(Self::Ternary(
                        Number::of(both.get("value")?)?,
                        Number::of(both.get("mask")?)?,
                    ))
                }
                _ => None,
            },
            _ => Number::of(json).map(Self::Exact),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        Some(if let Some((value, mask)) = text.split_once("&&&") {
            Self::Ternary(Number::parse(value)?, Number::parse(mask)?)
        } else if let Some((low, high)) = text.split_once("..") {
            Self::Range(Number::parse(low)?, Number::parse(high)?)
        } else if let Some((value, length)) = text.split_once('/') {
            Self::Prefix(Number::parse(value)?, length.trim().parse().ok()?)
        } else if text.trim().eq_ignore_ascii_case("any") {
            Self::Any
        } else {
            Self::Exact(Number::parse(text)?)
        })
    }
}

impl<'de> Deserialize<'de> for Wanted {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::of(&Value::deserialize(deserializer)?).ok_or_else(|| de::Error::custom(MATCH))
    }
}

/// An entry's matches or arguments.
pub enum Given<T> {
    InOrder(Vec<T>),
    /// With any name that is repeated.
    Named(Vec<(String, T)>),
}

impl<T> Default for Given<T> {
    fn default() -> Self {
        Self::InOrder(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Given<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Either(PhantomData))
    }
}

struct Either<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
    type Value = Given<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list, or an object of names and values")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(list)).map(Given::InOrder)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let pairs = std::iter::from_fn(|| object.next_entry().transpose());
        let pairs: Vec<_> = pairs.collect::<Result<_, _>>()?;
        Ok(if pairs.is_empty() {
            Given::default()
        } else {
            Given::Named(pairs)
        })
    }
}
