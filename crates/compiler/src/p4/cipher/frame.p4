const bit<16> PC_ETHERTYPE = {{ethertype}};
const bit<8>  PC_ALGORITHM = {{algorithm}};

// The first byte after the ethertype.
const bit<8> PC_ENCRYPTED   = {{encrypted}};
const bit<8> PC_CLEAR       = {{clear}};
const bit<8> PC_LOOP_MARKER = {{loop_marker}};

// Why a frame was dropped: the indices of the drop counters.
typedef bit<8> pc_reason_t;
{{reasons}}

header pc_cipher_h {
    bit<8>  form;    // PC_ENCRYPTED or PC_CLEAR
    bit<8>  algorithm;
    bit<16> key_id;
    bit<16> inner_ethertype;
    bit<16> length;  // of the payload, before it was padded to whole rows
    bit<32> nonce0;
    bit<32> nonce1;
    bit<32> nonce2;
}

// Sixteen bytes of payload.
header pc_row_h {
    bit<32> w0; bit<32> w1; bit<32> w2; bit<32> w3;
}
