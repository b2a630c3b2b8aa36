// A program with every kind of match, for finsy_client.py.

#include <core.p4>
#include <v1model.p4>

header ethernet_h { bit<48> dst; bit<48> src; bit<16> ethertype; }
struct headers_t { ethernet_h ethernet; }
struct metadata_t {}

parser Parse(packet_in pkt, out headers_t hdr, inout metadata_t md, inout standard_metadata_t std_md) {
    state start {
        pkt.extract(hdr.ethernet);
        transition accept;
    }
}

control Route(inout headers_t hdr, inout metadata_t md, inout standard_metadata_t std_md) {
    counter(4, CounterType.packets_and_bytes) arrivals;

    action send(bit<9> port) { std_md.egress_spec = port; }
    action flood(bit<16> group) { std_md.mcast_grp = group; }

    table routes {
        key = { hdr.ethernet.dst: lpm; }
        actions = { send; flood; }
        size = 4;
    }

    table rules {
        key = {
            hdr.ethernet.src:       ternary;
            hdr.ethernet.ethertype: range;
            std_md.ingress_port:    optional;
        }
        actions = { send; }
    }

    apply {
        arrivals.count((bit<32>) std_md.ingress_port);
        if (!rules.apply().hit) {
            routes.apply();
        }
    }
}

control Leave(inout headers_t hdr, inout metadata_t md, inout standard_metadata_t std_md) { apply {} }
control Checksums(inout headers_t hdr, inout metadata_t md) { apply {} }
control Deparse(packet_out pkt, in headers_t hdr) { apply { pkt.emit(hdr); } }

V1Switch(Parse(), Checksums(), Route(), Leave(), Checksums(), Deparse()) main;
