%part declarations
#include "planecrypt/ascon.p4"
%if channel
#include "planecrypt/channel.p4"
#include "planecrypt/registers.p4"
%end
%if cache
#include "planecrypt/cache.p4"
%end

struct headers_t {
    pc_headers_t  pc;
    pc_ethernet_h ethernet;
%if channel
    pc_channel_h  channel;
    pc_operations_h operations;
%if tofino
    pc_trailer_h  trailer;
%end
%end
%if cache
    pc_query_h    query;
%end
}

%if tofino
#include "planecrypt/containers.p4"
%end
struct metadata_t {
    pc_metadata_t pc;
%if channel
    pc_access_t   access;
%end
}

%part ingress_parser
AsconIngressParser() ascon;

state start {
    {{begin_ingress}}
    PC_RESET(md.pc);
%if channel
    md.access = PC_NO_ACCESS;
%end
    transition select(pkt.lookahead<pc_ethernet_h>().ethertype) {
        PC_ETHERTYPE: parse_ascon;
        default: parse_ethernet;
    }
}

state parse_ascon {
    ascon.apply(pkt, hdr.pc);
    transition accept;
}

state parse_ethernet {
    pkt.extract(hdr.ethernet);
%if channel
    transition select(hdr.ethernet.ethertype) {
        PC_CHANNEL_ETHERTYPE: parse_channel;
%if cache
        PC_QUERY_ETHERTYPE: parse_query;
%end
        default: accept;
    }
}

state parse_channel {
    pkt.extract(hdr.channel);
    pkt.extract(hdr.operations);
%if tofino
    pkt.extract(hdr.trailer);
%end
%if cache
    transition accept;
}

state parse_query {
    pkt.extract(hdr.query);
%end
%end
    transition accept;
}

%part ingress
AsconLap() lap;
AsconAdmit() admit;
AsconVerdict() verdict;
%if channel
Channel() channel;
Registers() registers;
%end
%if cache
CacheLookUp() look_up;
CacheAnswer() answer;
%end
{{routing}}

%if aead
action seal_and_send(bit<9> port, bit<16> key_id, bit<48> dst, bit<48> src) {
    send(port);
    md.pc.seal = 1;
    md.pc.key_id = key_id;
    hdr.pc.outer.setValid();
    hdr.pc.outer.dst = dst;
    hdr.pc.outer.src = src;
}

%end
%if routed
// A sealed frame meets this table as it arrives, and again from a recirculation port once opened.
%unless tofino
bit<9> arrival = std_md.instance_type == PC_RECIRCULATED ? PC_LOOP_PORT : std_md.ingress_port;
%end

%end
// Only an ordinary frame has hdr.ethernet; the block's own are forwarded by their port.
table forward {
    key = {
        {{route_key}}: ternary;
        hdr.ethernet.isValid(): ternary;
        hdr.ethernet.dst: ternary;
    }
%if aead
    actions = { send; seal_and_send; discard; }
%else
    actions = { send; discard; }
%end
    default_action = discard();
    size = 512;
}

apply {
    {{bypass_egress}}
    if (hdr.pc.loop.isValid()) {
%if tofino
        lap.apply(hdr.pc, md.pc, ig_md.ingress_port);
%else
        lap.apply(hdr.pc, md.pc, std_md.instance_type);
%end
    } else {
%if channel
        if (hdr.pc.sealed.isValid()) {
            // Once it is opened, it comes round again as an ordinary frame.
            {{egress_port}} = PC_LOOP_PORT;
        } else if (hdr.ethernet.ethertype == PC_CHANNEL_ETHERTYPE) {
%if tofino
            channel.apply(hdr.channel, hdr.ethernet, hdr.pc.outer, md.pc, md.access, ig_md.ingress_port, prsr_md.parser_err, tm_md.ucast_egress_port);
%else
            channel.apply(hdr.channel, hdr.ethernet, hdr.pc.outer, md.pc, md.access, std_md);
%end
        } else {
            forward.apply();
%if cache
            if (hdr.query.isValid()) {
                look_up.apply(hdr.query, hdr.operations, md.access);
            }
%end
        }
        registers.apply(hdr.operations, md.access);
%if cache
        if (hdr.query.isValid()) {
            answer.apply(hdr.query, hdr.operations, hdr.ethernet, {{arrival_port}}, {{egress_port}});
        }
%end
%else
        forward.apply();
%end
%if aead
        admit.apply(hdr.pc, md.pc, {{arrival_port}}, {{egress_port}});
%else
        admit.apply(hdr.pc, md.pc, {{egress_port}});
%end
    }
%if tofino
    verdict.apply(hdr.pc, md.pc, prsr_md.parser_err, dprsr_md, tm_md);
%else
    verdict.apply(hdr.pc, md.pc, std_md);
%end
}

%part egress_parser
AsconEgressParser() ascon;

state start {
    pkt.extract(eg_md);
    PC_RESET(md.pc);
    transition select(pkt.lookahead<pc_ethernet_h>().ethertype) {
        PC_ETHERTYPE: parse_ascon;
        default: accept;
    }
}

state parse_ascon {
    ascon.apply(pkt, hdr.pc);
    transition accept;
}

%part egress
AsconEgress() ascon;

apply {
    if (hdr.pc.loop.isValid()) {
%if tofino
        ascon.apply(hdr.pc, md.pc, eg_md, dprsr_md);
%else
        ascon.apply(hdr.pc, md.pc, std_md);
%if returns_opened
    } else if (std_md.egress_port == PC_LOOP_PORT) {
        recirculate_preserving_field_list(0);
%end
%end
    }
}
