// The cipher block inside a program of your own: here, a small IPv4 router with an access list,
// which also bridges VLANs to untagged ports. The lines marked "planecrypt" are all that it takes.

#include <core.p4>
#include <{{include}}>

#include "planecrypt/cipher.p4"  // planecrypt

const bit<16> ETHERTYPE_IPV4 = 0x0800;
const bit<16> ETHERTYPE_VLAN = 0x8100;

header ethernet_h {
    bit<48> dst;
    bit<48> src;
    bit<16> ethertype;
}

header vlan_h {
    bit<4>  priority;
    bit<12> id;
    bit<16> ethertype;
}

header ipv4_h {
    bit<64> version_to_offset;
    bit<8>  ttl;
    bit<8>  protocol;
    bit<16> checksum;
    bit<32> src;
    bit<32> dst;
}

struct headers_t {
    ethernet_h   ethernet;
    pc_headers_t pc;  // planecrypt
    vlan_h       vlan;
    ipv4_h       ipv4;
}

struct metadata_t {
    pc_metadata_t pc;  // planecrypt
}

parser RouterParser(
        packet_in pkt, out headers_t hdr, out metadata_t md, out ingress_intrinsic_metadata_t ig_md) {
    CipherIngressParser() cipher;  // planecrypt

    state start {
        pkt.extract(ig_md);
        pkt.advance(PORT_METADATA_SIZE);
        pkt.extract(hdr.ethernet);
        transition select(hdr.ethernet.ethertype) {
            ETHERTYPE_IPV4: parse_ipv4;
            ETHERTYPE_VLAN: parse_vlan;
            PC_ETHERTYPE: parse_cipher;  // planecrypt
            default: accept;
        }
    }

    state parse_vlan { pkt.extract(hdr.vlan); transition accept; }
    state parse_ipv4 { pkt.extract(hdr.ipv4); transition accept; }
    state parse_cipher { cipher.apply(pkt, hdr.pc, md.pc); transition accept; }  // planecrypt
}

control Router(
        inout headers_t hdr,
        inout metadata_t md,
        in ingress_intrinsic_metadata_t ig_md,
        in ingress_intrinsic_metadata_from_parser_t prsr_md,
        inout ingress_intrinsic_metadata_for_deparser_t dprsr_md,
        inout ingress_intrinsic_metadata_for_tm_t tm_md) {
    CipherIngress() cipher;  // planecrypt

    action send(PortId_t port) {
        tm_md.ucast_egress_port = port;
    }

    action discard() {
        dprsr_md.drop_ctl = 7;
    }

    // Which port may use which key, in which direction, and where the result goes.
    table tunnels {
        key = {
            ig_md.ingress_port:   exact;
            hdr.pc.cipher.key_id: exact;
            hdr.pc.cipher.form:   exact;
        }
        actions = { send; discard; }
        const default_action = discard();
        size = 1024;
    }

    table routes {
        key = { hdr.ipv4.dst: lpm; }
        actions = { send; discard; }
        const default_action = discard();
        size = 4096;
    }

    table access_list {
        key = {
            hdr.ipv4.src:      ternary;
            hdr.ipv4.protocol: ternary;
        }
        actions = { discard; NoAction; }
        size = 512;
    }

    action untag(PortId_t port) {
        send(port);
        hdr.ethernet.ethertype = hdr.vlan.ethertype;
        hdr.vlan.setInvalid();
    }

    table vlans {
        key = { hdr.vlan.id: ternary; }
        actions = { untag; discard; }
        const default_action = discard();
        size = 512;
    }

    apply {
        if (hdr.ethernet.ethertype == PC_ETHERTYPE) {
            // The block needs every stage, so only one stage's worth of tables can come before it.
            if (!hdr.pc.loop.isValid()) {
                tunnels.apply();
            }
            cipher.apply(hdr.pc, md.pc, ig_md.ingress_port, prsr_md.parser_err, dprsr_md, tm_md);  // planecrypt
        } else if (hdr.ipv4.isValid()) {
            // Other traffic can use every stage too.
            routes.apply();
            access_list.apply();
        } else if (hdr.vlan.isValid()) {
            vlans.apply();
        }
    }
}

control RouterDeparser(
        packet_out pkt, inout headers_t hdr, in metadata_t md,
        in ingress_intrinsic_metadata_for_deparser_t dprsr_md) {
    apply { pkt.emit(hdr); }
}

parser OutParser(
        packet_in pkt, out headers_t hdr, out metadata_t md, out egress_intrinsic_metadata_t eg_md) {
    CipherEgressParser() cipher;  // planecrypt

    state start {
        pkt.extract(eg_md);
        pkt.extract(hdr.ethernet);
        transition select(hdr.ethernet.ethertype) {
            PC_ETHERTYPE: parse_cipher;  // planecrypt
            default: accept;
        }
    }

    state parse_cipher { cipher.apply(pkt, hdr.pc, md.pc); transition accept; }  // planecrypt
}

control Out(
        inout headers_t hdr,
        inout metadata_t md,
        in egress_intrinsic_metadata_t eg_md,
        in egress_intrinsic_metadata_from_parser_t prsr_md,
        inout egress_intrinsic_metadata_for_deparser_t dprsr_md,
        inout egress_intrinsic_metadata_for_output_port_t port_md) {
    CipherEgress() cipher;  // planecrypt

    apply {
        if (hdr.pc.loop.isValid()) {
            cipher.apply(hdr.pc, md.pc, eg_md.egress_port, prsr_md.parser_err, dprsr_md);  // planecrypt
        }
    }
}

control OutDeparser(
        packet_out pkt, inout headers_t hdr, in metadata_t md,
        in egress_intrinsic_metadata_for_deparser_t dprsr_md) {
    apply { pkt.emit(hdr); }
}

Pipeline(RouterParser(), Router(), RouterDeparser(), OutParser(), Out(), OutDeparser()) pipe;

Switch(pipe) main;
