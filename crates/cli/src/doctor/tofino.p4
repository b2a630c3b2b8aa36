// The least Tofino program whose parser has to select.

#include <core.p4>
#include <tna.p4>

header ethernet_h { bit<48> dst; bit<48> src; bit<16> ether_type; }
header tag_h { bit<16> value; }
struct headers_t { ethernet_h ethernet; tag_h tag; }
struct none_t {}

parser InParser(packet_in pkt, out headers_t hdr, out none_t md,
                out ingress_intrinsic_metadata_t intrinsic) {
    state start {
        pkt.extract(intrinsic);
        pkt.advance(PORT_METADATA_SIZE);
        pkt.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) {
            0x88b5: tagged;
            default: accept;
        }
    }
    state tagged {
        pkt.extract(hdr.tag);
        transition accept;
    }
}

control In(inout headers_t hdr, inout none_t md, in ingress_intrinsic_metadata_t intrinsic,
           in ingress_intrinsic_metadata_from_parser_t parsed,
           inout ingress_intrinsic_metadata_for_deparser_t deparser,
           inout ingress_intrinsic_metadata_for_tm_t tm) {
    apply {
        if (hdr.tag.isValid()) {
            tm.ucast_egress_port = 1;
        }
    }
}

control InDeparser(packet_out pkt, inout headers_t hdr, in none_t md,
                   in ingress_intrinsic_metadata_for_deparser_t deparser) {
    apply { pkt.emit(hdr); }
}

parser OutParser(packet_in pkt, out none_t hdr, out none_t md,
                 out egress_intrinsic_metadata_t intrinsic) {
    state start {
        pkt.extract(intrinsic);
        transition accept;
    }
}

control Out(inout none_t hdr, inout none_t md, in egress_intrinsic_metadata_t intrinsic,
            in egress_intrinsic_metadata_from_parser_t parsed,
            inout egress_intrinsic_metadata_for_deparser_t deparser,
            inout egress_intrinsic_metadata_for_output_port_t port) {
    apply {}
}

control OutDeparser(packet_out pkt, inout none_t hdr, in none_t md,
                    in egress_intrinsic_metadata_for_deparser_t deparser) {
    apply {}
}

Pipeline(InParser(), In(), InDeparser(), OutParser(), Out(), OutDeparser()) pipe;
Switch(pipe) main;
