const bit<16> PC_ETHERTYPE = {{ethertype}};

// The first byte after the ethertype. The first six are those of P4DRA (Pierini et al.).
const bit<8> PC_OP_START     = 0;  // controller to switch
const bit<8> PC_OP_REQUEST   = 1;  // switch to device
const bit<8> PC_OP_REPLY     = 2;  // device to switch, with a proof
const bit<8> PC_OP_COMPUTING = 3;  // inside the switch only
const bit<8> PC_OP_VERIFIED  = 4;  // switch to controller: the proof is right
const bit<8> PC_OP_SET_UP    = 5;  // controller to device
const bit<8> PC_OP_HINT      = 6;  // switch to controller: the proof is wrong

// Wrong proofs are reported this many times in each window of about 17 ms, and then only counted.
const bit<16> PC_HINTS_PER_WINDOW = 16;

// Why a frame was dropped: the indices of the drop counters.
typedef bit<8> pc_reason_t;
{{reasons}}

header pc_op_h {
    bit<8> code;
}

header pc_challenge_h {
    bit<32> request0; bit<32> request1;
    bit<32> nonce0;   bit<32> nonce1;
}

header pc_device_h {
    bit<128> id;
}

header pc_proof_h {
    bit<32> w0;  bit<32> w1;  bit<32> w2;  bit<32> w3;
    bit<32> w4;  bit<32> w5;  bit<32> w6;  bit<32> w7;
    bit<32> w8;  bit<32> w9;  bit<32> w10; bit<32> w11;
    bit<32> w12; bit<32> w13; bit<32> w14; bit<32> w15;
}
