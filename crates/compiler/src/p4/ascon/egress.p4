// Egress. Apply this to every frame with a valid hdr.loop, and do nothing else to such a frame.

%if tofino
control AsconEgress(
        inout pc_headers_t hdr,
        inout pc_metadata_t md,
        in egress_intrinsic_metadata_t eg_md,
        inout egress_intrinsic_metadata_for_deparser_t dprsr_md) {
%else
control AsconEgress(inout pc_headers_t hdr, inout pc_metadata_t md, inout standard_metadata_t std_md) {
%end
%if aead
    PcMeasure() measure;
%end
    PcEgressRounds() rounds;
%if tofino
    Counter<bit<64>, pc_reason_t>({{reason_count}}, CounterType_t.PACKETS) egress_drops;

    action drop(pc_reason_t reason) {
        dprsr_md.drop_ctl = 7;
        egress_drops.count(reason);
    }
%else
    counter({{reason_count}}, CounterType.packets) egress_drops;

    action drop(pc_reason_t reason) {
        mark_to_drop(std_md);
        egress_drops.count((bit<32>) reason);
    }

    action go_round() {
        recirculate_preserving_field_list(0);
    }
%end

    @hidden
    table verdict {
        key = {
            md.reason: ternary;
%if tofino
            eg_md.egress_port: ternary;
        }
        actions = { drop; NoAction; }
%else
            std_md.egress_port: ternary;
        }
        actions = { drop; go_round; }
%end
        const entries = {
            {{fence_entries}}
%if aead
            (PC_BAD_LENGTH, _): drop(PC_BAD_LENGTH);
            (PC_TOO_LONG, _): drop(PC_TOO_LONG);
%end
        }
        const default_action = drop(PC_LEAVING_LOOP);
    }

    apply {
        if (hdr.loop.lap != PC_INIT_0) {
            rounds.apply(hdr, md);
%if aead
        } else {
%if tofino
            measure.apply(hdr, md, eg_md.pkt_length);
%else
            measure.apply(hdr, md, md.frame_length);
%end
%end
        }
        verdict.apply();
    }
}
