%part declarations
#include "planecrypt/{{block}}.p4"

header ethernet_h {
    bit<48> dst;
    bit<48> src;
    bit<16> ethertype;
}

struct headers_t {
    ethernet_h   ethernet;
    pc_headers_t pc;
}

%if tofino
struct metadata_t {
    pc_metadata_t pc;
}
%else
struct metadata_t {}
%end

%part ingress_parser
%if tofino
{{Block}}IngressParser() {{block}};
%else
{{Block}}Parser() {{block}};
%end

state start {
    {{begin_ingress}}
    pkt.extract(hdr.ethernet);
    transition select(hdr.ethernet.ethertype) {
        PC_ETHERTYPE: parse_{{block}};
        default: accept;
    }
}

state parse_{{block}} {
%if tofino
    {{block}}.apply(pkt, hdr.pc, md.pc);
%else
    {{block}}.apply(pkt, hdr.pc);
%end
    transition accept;
}

%part ingress
{{Block}}Ingress() {{block}};
{{routing}}

table forward {
    key = {
        {{arrival_port}}: ternary;
        hdr.ethernet.dst: ternary;
    }
    actions = { send; discard; }
    default_action = discard();
    size = 512;
}

apply {
    {{bypass_egress}}
%if tofino
%if is_cipher
    // A frame keeps the port that it was given on its first pass.
    if (!hdr.pc.loop.isValid()) {
        forward.apply();
    }
    if (hdr.ethernet.ethertype == PC_ETHERTYPE) {
        cipher.apply(hdr.pc, md.pc, ig_md.ingress_port, prsr_md.parser_err, dprsr_md, tm_md);
    }
%else
    if (hdr.ethernet.ethertype == PC_ETHERTYPE) {
        attest.apply(hdr.pc, md.pc, hdr.ethernet.dst, ig_md.ingress_port, prsr_md, dprsr_md, tm_md);
    } else {
        forward.apply();
    }
%end
%else
%if is_cipher
    forward.apply();
    if (hdr.ethernet.isValid() && hdr.ethernet.ethertype == PC_ETHERTYPE) {
        cipher.apply(hdr.pc, std_md);
    }
%else
    if (hdr.ethernet.isValid() && hdr.ethernet.ethertype == PC_ETHERTYPE) {
        attest.apply(hdr.pc, hdr.ethernet.dst, std_md);
    } else {
        forward.apply();
    }
%end
%end
}

%part egress_parser
{{Block}}EgressParser() {{block}};

state start {
    pkt.extract(eg_md);
    pkt.extract(hdr.ethernet);
    transition select(hdr.ethernet.ethertype) {
        PC_ETHERTYPE: parse_{{block}};
        default: accept;
    }
}

state parse_{{block}} {
    {{block}}.apply(pkt, hdr.pc, md.pc);
    transition accept;
}

%part egress
%if tofino
{{Block}}Egress() {{block}};

apply {
    if (hdr.pc.loop.isValid()) {
        {{block}}.apply(hdr.pc, md.pc, eg_md.egress_port, prsr_md.parser_err, dprsr_md);
    }
}
%else
apply {}
%end
