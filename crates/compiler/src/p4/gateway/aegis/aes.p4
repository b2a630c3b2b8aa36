// What a byte adds to its column in an AES round (FIPS 197), for each of the four rows that it can
// be in. `E` makes a table's entries from the table's name, an argument, the byte and its share.

{{aes_tables}}
