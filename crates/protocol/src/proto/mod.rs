//! The messages of P4Runtime and BF-RT that we use, declared here so that a build needs no `protoc`.
//!
//! A `oneof` is a set of optional fields, which is the same on the wire. No message has `Debug`,
//! because entries hold keys.

/// Declares messages. Each field is `name: Type = number (how prost encodes it)`.
macro_rules! messages {
    ($($name:ident = $full:literal { $($field:ident: $type:ty = $tag:tt ($($how:tt)*),)* })*) => {
        $(
            #[derive(Clone, PartialEq, prost::Message)]
            #[prost(skip_debug)]
            pub struct $name {
                $(#[prost($($how)*, tag = $tag)] pub $field: $type,)*
            }
        )*

        #[cfg(test)]
        pub const DECLARED: &[super::tests::Declared] =
            &[$(($full, &[$((stringify!($field), $tag, stringify!($($how)*))),*])),*];
    };
}

pub mod bfrt;
pub mod p4info;
pub mod p4runtime;
pub mod rpc;
#[cfg(test)]
mod tests;

/// `value` in big-endian bytes, as few as hold it: P4Runtime's canonical form.
pub fn shortest(value: u128) -> Vec<u8> {
    padded(value, (u128::BITS - value.leading_zeros()).max(1))
}

/// `value` in the big-endian bytes of a field of `width` bits, as BF-RT wants it.
pub fn padded(value: u128, width: u32) -> Vec<u8> {
    let bytes = value.to_be_bytes();
    let length = width.div_ceil(8) as usize;
    let mut field = vec![0; length.saturating_sub(bytes.len())];
    field.extend(&bytes[bytes.len().saturating_sub(length)..]);
    field
}

/// The number in big-endian `bytes`, unless there are none or it is over 128 bits.
pub fn number(bytes: &[u8]) -> Option<u128> {
    bytes.first()?;
    bytes.iter().try_fold(0_u128, |value, &byte| {
        Some(value.checked_mul(256)? | u128::from(byte))
    })
}
