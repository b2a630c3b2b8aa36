// Apply these after an Ethernet header with PC_ETHERTYPE.
//
// The deparser emits the slots in order, so extracting them in another order moves the words of
// the state, at no cost in stages.

parser CipherIngressParser(packet_in pkt, inout pc_headers_t hdr, inout pc_metadata_t md) {
    state start {
        md.reason = PC_NONE;
        md.forged = PC_NONE;
        transition select(pkt.lookahead<bit<8>>()) {
            PC_LOOP_MARKER: circling;
            default: unloaded;
        }
    }

    state unloaded {
        pkt.extract(hdr.cipher);
        transition accept;
    }

    state circling {
        pkt.extract(hdr.loop);
        transition select(hdr.loop.lap) {
            {{ingress_cases}}
%if egress_finishes
%unless interleaved
            {{finish_lap}}: unloaded;
%end
%else
            {{finish_lap}}: finished;
%if interleaved
            {{lap_after_finish}}: held;
%end
%end
            default: accept;
        }
    }

    {{ingress_orders}}
%unless egress_finishes

    {{parse_finish}}
%end
}

parser CipherEgressParser(packet_in pkt, inout pc_headers_t hdr, inout pc_metadata_t md) {
    state start {
        md.reason = PC_NONE;
        transition select(pkt.lookahead<bit<8>>()) {
            PC_LOOP_MARKER: circling;
            default: accept;
        }
    }

    state circling {
        pkt.extract(hdr.loop);
        transition select(hdr.loop.lap) {
            {{egress_cases}}
%if egress_finishes
            {{finish_lap}}: finished;
%if interleaved
            {{lap_after_finish}}: held;
%end
%end
            default: accept;
        }
    }

    {{egress_orders}}
%if egress_finishes

    {{parse_finish}}
%end
}
