// The least v1model program.

#include <core.p4>
#include <v1model.p4>

struct none_t {}

parser Parse(packet_in pkt, out none_t hdr, inout none_t md, inout standard_metadata_t standard) {
    state start { transition accept; }
}
control Checksum(inout none_t hdr, inout none_t md) { apply {} }
control Pass(inout none_t hdr, inout none_t md, inout standard_metadata_t standard) { apply {} }
control Deparse(packet_out pkt, in none_t hdr) { apply {} }

V1Switch(Parse(), Checksum(), Pass(), Pass(), Checksum(), Deparse()) main;
