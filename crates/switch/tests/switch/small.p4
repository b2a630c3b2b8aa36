// The least that exercises a Tofino compiler: a select, three dependent steps in ingress, one in egress.
#include <core.p4>
#include <tna.p4>

header words_h { bit<32> a; bit<32> b; }
struct headers_t { words_h words; }
struct empty_t {}

parser InParser(packet_in pkt, out headers_t hdr, out empty_t meta, out ingress_intrinsic_metadata_t md) {
    state start {
        pkt.extract(md);
        pkt.advance(PORT_METADATA_SIZE);
        transition select(pkt.lookahead<bit<8>>()) {
            1: words;
            2: skip;
            default: accept;
        }
    }
    state skip {
        pkt.advance(8);
        transition words;
    }
    state words {
        pkt.extract(hdr.words);
        transition accept;
    }
}

control In(inout headers_t hdr, inout empty_t meta, in ingress_intrinsic_metadata_t md,
           in ingress_intrinsic_metadata_from_parser_t prsr,
           inout ingress_intrinsic_metadata_for_deparser_t dprsr,
           inout ingress_intrinsic_metadata_for_tm_t tm) {
    action send(PortId_t port, bit<32> a) {
        tm.ucast_egress_port = port;
        hdr.words.a = a;
    }
    action add() { hdr.words.b = hdr.words.b + hdr.words.a; }
    action mix() { hdr.words.a = hdr.words.a ^ hdr.words.b; }
    table route {
        key = { hdr.words.a: ternary; }
        actions = { send; }
        size = 512;
    }
    apply {
        route.apply();
        add();
        mix();
    }
}

control InDeparser(packet_out pkt, inout headers_t hdr, in empty_t meta,
                   in ingress_intrinsic_metadata_for_deparser_t dprsr) {
    apply { pkt.emit(hdr); }
}

parser EgParser(packet_in pkt, out headers_t hdr, out empty_t meta, out egress_intrinsic_metadata_t md) {
    state start {
        pkt.extract(md);
        pkt.extract(hdr.words);
        transition accept;
    }
}

control Eg(inout headers_t hdr, inout empty_t meta, in egress_intrinsic_metadata_t md,
           in egress_intrinsic_metadata_from_parser_t prsr,
           inout egress_intrinsic_metadata_for_deparser_t dprsr,
           inout egress_intrinsic_metadata_for_output_port_t port) {
    apply { hdr.words.a = hdr.words.a + STEP; }
}

control EgDeparser(packet_out pkt, inout headers_t hdr, in empty_t meta,
                   in egress_intrinsic_metadata_for_deparser_t dprsr) {
    apply { pkt.emit(hdr); }
}

Pipeline(InParser(), In(), InDeparser(), EgParser(), Eg(), EgDeparser()) pipe;
Switch(pipe) main;
