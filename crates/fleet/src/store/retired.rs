//! Keeps a certificate of the operator's CA from admitting the next device that bears its name.

use anyhow::Result;

use super::sql::{Db, params};

/// A device's certificate, if only a token admits it. NULL admits any certificate of the operator's
/// CA for its name, a leaked one too.
pub const NO_CERTIFICATE: &[u8] = &[0];

/// SQL: a device's name as certificates compare it.
const NAME: &str = "RTRIM(LOWER(name), '.')";

/// Retires the name of a device.
pub fn retire(db: &mut Db, seq: i64) -> Result<()> {
    let sql = format!(
        "INSERT INTO retired_names SELECT {NAME} FROM devices WHERE seq = $1 ON CONFLICT DO NOTHING"
    );
    db.execute(&sql, params![seq]).map(drop)
}

/// Makes the devices from row `first` to `last` that wait to enrol under a retired name need their
/// token. One that has a key is safe: a caller must show that key.
pub fn bar(db: &mut Db, first: i64, last: i64) -> Result<()> {
    let sql = format!(
        "UPDATE devices SET certificate = $3 WHERE seq BETWEEN $1 AND $2 AND certificate IS NULL
             AND device_key IS NULL AND {NAME} IN (SELECT name FROM retired_names)"
    );
    db.execute(&sql, params![first, last, NO_CERTIFICATE])
        .map(drop)
}
