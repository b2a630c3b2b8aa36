// The frames, and the packet that loops for each one.

const bit<16> PC_ETHERTYPE = {{ethertype}};
const bit<8>  PC_FORM      = {{form}};  // a sealed frame's version and suite
const bit<16> PC_ETHERNET  = {{ethernet_link_type}};  // the link type of what is sealed
const bit<9>  PC_NO_PORT   = 511;
const bit<16> PC_IPV4      = 0x0800;
const bit<16> PC_IPV6      = 0x86dd;
const bit<8>  PC_UDP       = 17;

// Why a frame was dropped: the indices of the drop counters.
typedef bit<8> pc_reason_t;
{{reasons}}

// What a frame is here for. A key is installed for one job.
const bit<8> PC_SEAL = 0;
const bit<8> PC_OPEN = 1;

// What a port is.
const bit<3> PC_ORDINARY_PORT = 0;
const bit<3> PC_PLAIN_PORT    = 1;
const bit<3> PC_SEALED_PORT   = 2;
const bit<3> PC_LINK_PORT     = 3;  // sealed, and a process reads its other frames
const bit<3> PC_CPU_PORT      = 4;  // ordinary, and a process sends by it

// What a frame is. The first three are the indices of the counter `frames`.
// A copy that was made without its metadata must count as clear.
const bit<8> PC_CLEAR    = 0;
const bit<8> PC_SEALED   = 1;
const bit<8> PC_OPENED   = 2;
const bit<8> PC_LOOPING  = 3;
const bit<8> PC_PLAIN    = 4;  // clear, and from a plain port
const bit<8> PC_UNOPENED = 5;
const bit<8> PC_UNSORTED = 6;  // from a link's port
const bit<8> PC_ORDERED  = 7;  // from a link's process, under a header that says where to
const bit<8> PC_CONTROL  = 8;  // on its way from that process, or to it

// What a pass does with the registers.
const bit<8> PC_IDLE    = 0;
const bit<8> PC_PARKS   = 1;
const bit<8> PC_TRADES  = 2;
const bit<8> PC_FETCHES = 3;
const bit<8> PC_WAITS   = 4;  // for a slot
%if aegis
// These have the top bit, and update the state. The last two also trade a cell.
const bit<8> PC_UPDATES  = 0x80;
const bit<8> PC_ENCRYPTS = 0x81;
const bit<8> PC_DECRYPTS = 0x82;
%end

// The laps. In those below 0x80 a frame is whole, and its way through the loop is at an end.
{{laps}}
%if aegis

// The laps with these bits have the cipher's state, and update it.
const bit<8> PC_WITH_STATE = {{with_state}};
const bit<8> PC_UPDATING   = {{updating}};
%end

header pc_ethernet_h {
    bit<48> dst;
    bit<48> src;
    bit<16> ethertype;
}

// An IPv4 header, or the first half of an IPv6 header.
header pc_ip_h {
    bit<16> half0; bit<16> half1; bit<16> half2; bit<16> half3;
    bit<32> word2; bit<32> word3; bit<32> word4;
}

header pc_ipv6_h { bit<32> word5; bit<32> word6; bit<32> word7; bit<32> word8; bit<32> word9; }
header pc_udp_h { bit<32> ports; bit<16> length; bit<16> checksum; }

// The last 20 bytes of an IP header, a UDP header, and the byte that follows.
header pc_datagram_h { bit<160> ip; bit<64> udp; bit<8> form; }

// A sealed frame's associated data. Its nonce and its tag follow, a cell each.
header pc_sealed_h {
    bit<8>  form;
    bit<16> key_id;
    bit<16> link_type;
    bit<8>  length_high;
    bit<16> length;
}

// The first bytes of whatever a recirculation port carries. No other port's frames are read so.
header pc_loop_h {
    bit<8>  lap;
    bit<8>  round;      // the lap's first round
    bit<8>  job;
    bit<8>  sender;     // whose replay window an opened frame meets
    bit<16> left;       // the bytes after the cell that is in hand, which are also its address
    bit<16> slot;
    bit<32> ticket;     // the proof that the slot is this frame's, or 0
    bit<16> ethertype;  // where a port in loopback expects one
    bit<16> key_id;
    bit<16> length;
    bit<7>  unused;
    bit<9>  port;       // the sealed port that the frame is bound for, or came by
    pc_reason_t reason; // why the slot is to be given up
}

%if aegis
// The state is too long to travel with a parked frame. A filler keeps the packet from being padded.
header pc_state_h { bit<320> filler; }
%else
// A 64-bit word is kept as the wire has it: half `a` is its first four bytes, half `b` the rest.
header pc_state_h {
    bit<32> x0a; bit<32> x0b;
    bit<32> x1a; bit<32> x1b;
    bit<32> x2a; bit<32> x2b;
    bit<32> x3a; bit<32> x3b;
    bit<32> x4a; bit<32> x4b;
}
%end

header pc_cell_h {
    bit<32> w0a; bit<32> w0b;
    bit<32> w1a; bit<32> w1b;
}

header pc_counter_h { bit<32> value; }

// The bytes after the last whole cell. They are never parked.
{{part_types}}
%if tofino

// Ingress puts this before every frame, so that egress need not believe the frame itself.
header pc_bridge_h { bit<8> kind; }
%end

// Emit these before all other headers.
struct pc_headers_t {
%if tofino
    pc_bridge_h   bridge;
%end
    pc_loop_h     loop;
    pc_state_h    state;
    pc_ethernet_h outer;
    pc_ip_h       ip;
    pc_ipv6_h     ipv6;
    pc_udp_h      udp;
    pc_sealed_h   sealed;
    pc_counter_h  counter;

%if aegis
    // A row of cells on its way into the registers or out of them, or else the cipher's state.
    {{row_members}}

    pc_cell_h     cell;
    pc_cell_h     cell2;

    // Copies of the state's even blocks. At the tail, they hold its key stream and its padding.
    pc_cell_h     old0;
    pc_cell_h     old2;
    {{part_members}}
    pc_cell_h     old4;
    pc_cell_h     old6;
%else
    {{part_members}}

    pc_cell_h     cell;

    // A row of cells, on its way into the registers or out of them.
    {{row_members}}
%end
}

struct pc_metadata_t {
    // For your tables: whether the frame is theirs, and the port that it came by, sealed or not.
    bit<1>  is_yours;
    bit<9>  arrival_port;

    pc_reason_t reason;
    bit<8>  kind;
    bit<3>  from;
    bit<3>  to;
    bit<1>  looks_sealed;
    bit<16> key_id;
%if tofino
    bit<9>  loop_port;
%else
    // Tells the gateway's recirculations from your own.
    @field_list(0) bit<1> is_ours;
%end

    bit<32> newest;
    bit<32> group;
    bit<32> mark;
    bit<32> seen;

    bit<8>  access;
    bit<1>  has_key;
    bit<1>  has_stream;
    bit<1>  count;

    bit<16> size;
    bit<16> excess;
    bit<16> top;
    bit<16> row_end;
    bit<16> next_row;
    bit<16> gap;

%if aegis
    // The frame's length in bits, its associated data and its key.
    bit<32> bits;
%else
    // Room for a second copy of the state.
    bit<32> y0a; bit<32> y0b;
    bit<32> y1a; bit<32> y1b;
%end
    bit<32> y2a; bit<32> y2b;
    bit<32> y3a; bit<32> y3b;
    bit<32> y4a; bit<32> y4b;
}

// The time in ticks of {{tick}}.
%if tofino
#define PC_NOW(prsr_md) ((int<32>) prsr_md.global_tstamp[47:16])
%else
#define PC_NOW(std_md) ((int<32>) std_md.ingress_global_timestamp[41:10])
%end

// Whether a packet is the gateway's alone in this pass.
#define PC_IS_LOOPING(hdr) (hdr.loop.isValid() && hdr.loop.lap[7:7] == 1)
