// Each value of a byte in one row of an AES block, and what it adds to its column in a round.
// Define PC_SHARE before you include this.

