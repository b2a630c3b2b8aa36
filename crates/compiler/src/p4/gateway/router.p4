%part declarations
#include "planecrypt/gateway.p4"  // planecrypt

// The gateway inside a program of your own: here, an IPv4 router with an access list. Opened packets
// meet the same tables as all others. The lines marked "planecrypt" are all that it takes.

const bit<16> ETHERTYPE_IPV4 = 0x0800;

header ipv4_h {
    bit<8>  version_and_length;
    bit<56> service_to_offset;
    bit<8>  ttl;
    bit<8>  protocol;
    bit<16> checksum;
    bit<32> src;
    bit<32> dst;
}

header ports_h {
    bit<16> src;
    bit<16> dst;
}

struct headers_t {
    pc_headers_t  pc;  // planecrypt
    pc_ethernet_h ethernet;
    ipv4_h        ipv4;
    ports_h       ports;
}

%if tofino
#include "planecrypt/containers.p4"  // planecrypt
%end
struct metadata_t {
    pc_metadata_t pc;  // planecrypt
}
%part ingress_parser
state start {
    {{begin_ingress}}
    transition pc_start;  // planecrypt
}

#include "planecrypt/states.p4"  // planecrypt

state parse_ethernet {
    pkt.extract(hdr.ethernet);
    transition select(hdr.ethernet.ethertype) {
        ETHERTYPE_IPV4: parse_ipv4;
        default: accept;
    }
}

// Only TCP and UDP have ports, and only in a packet's first fragment.
state parse_ipv4 {
    pkt.extract(hdr.ipv4);
    transition select(hdr.ipv4.service_to_offset[12:0], hdr.ipv4.protocol) {
        (0, 6): parse_ports;
        (0, 17): parse_ports;
        default: accept;
    }
}

state parse_ports {
    pkt.extract(hdr.ports);
    transition accept;
}
%part ingress
GatewayLap() lap;          // planecrypt
GatewayArrive() arrive;    // planecrypt
GatewayDepart() depart;    // planecrypt
GatewayVerdict() verdict;  // planecrypt

{{routing}}

action route(bit<9> port, bit<48> dst, bit<48> src) {
    send(port);
    hdr.ethernet.dst = dst;
    hdr.ethernet.src = src;
}

table routes {
    key = { hdr.ipv4.dst: ternary; }
    actions = { route; discard; }
    const default_action = discard();
    size = 2048;
}

action permit() {}

action deny() {
    {{drop_frame}}
%unless tofino
    exit;
%end
}

table access_list {
    key = {
        md.pc.arrival_port:  ternary @name("ingress_port");
        hdr.ipv4.src:        ternary;
        hdr.ipv4.dst:        ternary;
        hdr.ipv4.protocol:   ternary;
        hdr.ports.isValid(): ternary;
        hdr.ports.dst:       ternary;
    }
    actions = { permit; deny; }
    default_action = permit();
    size = 512;
}

// RFC 1624's update of the checksum, whose sum goes round when it overflows.
action count_hop(bit<16> step) {
    hdr.ipv4.ttl = hdr.ipv4.ttl - 1;
    hdr.ipv4.checksum = hdr.ipv4.checksum + step;
}

action refuse() {
    deny();
}

// Options would move the ports out of the access list's sight.
table hops {
    key = {
        hdr.ipv4.isValid():          ternary;
        hdr.ipv4.version_and_length: ternary;
        hdr.ipv4.ttl:                ternary;
        hdr.ipv4.checksum:           ternary;
    }
    actions = { count_hop; refuse; }
    const entries = {
        (_, _, 0 &&& 0xfe, _): refuse();
        (true, 0x45, _, 0xfeff): count_hop(0x0101);
        (true, 0x45, _, 0xff00 &&& 0xff00): count_hop(0x0101);
        (true, 0x45, _, _): count_hop(0x0100);
    }
    const default_action = refuse();
}

apply {
    if (PC_IS_LOOPING(hdr.pc)) {  // planecrypt
%if tofino
        lap.apply(hdr.pc, md.pc, ig_md.ingress_port, prsr_md);  // planecrypt
%else
        lap.apply(hdr.pc, md.pc, std_md);  // planecrypt
%end
    } else {
        arrive.apply(hdr.pc, md.pc, {{arrival_port}}, {{now}}, {{egress_port}});  // planecrypt
        if (md.pc.is_yours == 1) {  // planecrypt
            hops.apply();
            access_list.apply();
            routes.apply();
        }
        depart.apply(hdr.pc, md.pc, {{egress_port}});  // planecrypt
    }
%if tofino
    verdict.apply(hdr.pc, md.pc, prsr_md.parser_err, dprsr_md, tm_md);  // planecrypt
%else
    verdict.apply(hdr.pc, md.pc, std_md);  // planecrypt
%end
}
%part egress_parser
state start {
    pkt.extract(eg_md);
    transition pc_start;  // planecrypt
}

#include "planecrypt/egress_states.p4"  // planecrypt

state parse_ethernet {
    transition accept;
}
%part egress
GatewayEgress() gateway;  // planecrypt

apply {
%if tofino
    gateway.apply(hdr.pc, md.pc, eg_md, dprsr_md);  // planecrypt
%else
    gateway.apply(hdr.pc, md.pc, std_md);  // planecrypt
%end
}
