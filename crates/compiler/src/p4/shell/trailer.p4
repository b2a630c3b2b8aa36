// A Tofino's parser reads a frame's check sequence as data, and that of a circling frame depends on
// the key. Extracting these four bytes after a payload shows that it took none of the sequence.
header pc_trailer_h {
    bit<32> bytes;
}
