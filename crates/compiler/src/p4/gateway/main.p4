%part declarations
#include "planecrypt/gateway.p4"

struct headers_t {
    pc_headers_t  pc;
    pc_ethernet_h ethernet;
}

%if tofino
#include "planecrypt/containers.p4"
%end
struct metadata_t {
    pc_metadata_t pc;
}
%part ingress_parser
state start {
    {{begin_ingress}}
    transition pc_start;
}

#include "planecrypt/states.p4"

state parse_ethernet {
    pkt.extract(hdr.ethernet);
    transition accept;
}
%part ingress
GatewayLap() lap;
GatewayArrive() arrive;
GatewayDepart() depart;
GatewayVerdict() verdict;

{{routing}}

// An opened frame comes here as if it had just arrived by its sealed port.
table forward {
    key = {
        md.pc.arrival_port: ternary @name("ingress_port");
        hdr.ethernet.dst:   ternary;
    }
    actions = { send; discard; }
    default_action = discard();
    size = 512;
}

apply {
    if (PC_IS_LOOPING(hdr.pc)) {
%if tofino
        lap.apply(hdr.pc, md.pc, ig_md.ingress_port, prsr_md);
%else
        lap.apply(hdr.pc, md.pc, std_md);
%end
    } else {
        arrive.apply(hdr.pc, md.pc, {{arrival_port}}, {{now}}, {{egress_port}});
        if (md.pc.is_yours == 1) {
            forward.apply();
        }
        depart.apply(hdr.pc, md.pc, {{egress_port}});
    }
%if tofino
    verdict.apply(hdr.pc, md.pc, prsr_md.parser_err, dprsr_md, tm_md);
%else
    verdict.apply(hdr.pc, md.pc, std_md);
%end
}
%part egress_parser
state start {
    pkt.extract(eg_md);
    transition pc_start;
}

#include "planecrypt/egress_states.p4"

state parse_ethernet {
    transition accept;
}
%part egress
GatewayEgress() gateway;

apply {
%if tofino
    gateway.apply(hdr.pc, md.pc, eg_md, dprsr_md);
%else
    gateway.apply(hdr.pc, md.pc, std_md);
%end
}
