// Egress. Apply GatewayEgress to every frame, and your own tables only to those in clear:
//
//     if (PC_IS_IN_CLEAR(md.pc)) {
//         ...  // your tables
//     }
//     gateway.apply(...);

#define PC_IS_IN_CLEAR(md) (md.kind == PC_CLEAR || md.kind == PC_OPENED)

%unless aegis
control PcEgressRounds(inout pc_headers_t hdr, inout pc_metadata_t md) {
    {{egress_rounds}}
}

%end
// Ingress cannot tell where a group's copies go, so the last word on every frame is here.
control PcExit(
        inout pc_metadata_t md,
%if tofino
        in PortId_t egress_port,
        inout egress_intrinsic_metadata_for_deparser_t dprsr_md) {
    Counter<bit<64>, bit<8>>(3, CounterType_t.PACKETS) frames;
%else
        in bit<9> egress_port,
        inout standard_metadata_t std_md) {
    counter(3, CounterType.packets) frames;
%end
    {{drops}}

    action exit_plain() { md.to = PC_PLAIN_PORT; }
    action exit_sealed() { md.to = PC_SEALED_PORT; }
    action exit_ordinary() { md.to = PC_ORDINARY_PORT; }

    table exits {
        key = { egress_port: ternary @name("port"); }
        actions = { exit_plain; exit_sealed; @defaultonly exit_ordinary; }
        const default_action = exit_ordinary();
        size = 512;
    }

    action let_out() {}

    @hidden
    table verdict {
        key = {
            egress_port: ternary;
            md.kind:     ternary;
            md.to:       ternary;
        }
        actions = { drop; let_out; }
        const entries = {
            {{intruding}}
            (_, PC_CONTROL, _): let_out();
            (_, PC_SEALED, PC_SEALED_PORT): let_out();
            (_, _, PC_SEALED_PORT): drop(PC_UNSEALED);
            (_, PC_OPENED, PC_PLAIN_PORT): let_out();
            (_, PC_CLEAR, _): let_out();
        }
        const default_action = drop(PC_WRONG_PORT);
    }

    action count_frame(bit<8> kind) {
        frames.count({{to_index}}kind);
    }

    @hidden
    table tally {
        key = { md.kind: ternary; }
        actions = { count_frame; NoAction; }
        const entries = {
            PC_SEALED: count_frame(PC_SEALED);
            PC_OPENED: count_frame(PC_OPENED);
            PC_CONTROL: NoAction();
        }
        const default_action = count_frame(PC_CLEAR);
    }

    apply {
        exits.apply();
        switch (verdict.apply().action_run) {
            let_out: { tally.apply(); }
        }
    }
}

control GatewayEgress(
        inout pc_headers_t hdr,
        inout pc_metadata_t md,
%if tofino
        in egress_intrinsic_metadata_t eg_md,
        inout egress_intrinsic_metadata_for_deparser_t dprsr_md) {
%else
        inout standard_metadata_t std_md) {
%end
    PcLimitLength() limit_length;
    PcMeasure() measure;
%unless aegis
    PcEgressRounds() rounds;
%end
    PcAdvance() advance;
    PcExit() way_out;

    {{fence}}

    apply {
        if (md.kind == PC_LOOPING) {
%if tofino
            limit_length.apply(hdr.loop, eg_md.pkt_length);
            measure.apply(hdr.loop, md, eg_md.pkt_length);
%else
            limit_length.apply(hdr.loop, md.size);
            measure.apply(hdr.loop, md, md.size);
%end
%unless aegis
            rounds.apply(hdr, md);
%end
            advance.apply(hdr.loop, md);
            fence.apply();
        } else {
%if tofino
            way_out.apply(md, eg_md.egress_port, dprsr_md);
%else
            if (md.kind != PC_CONTROL) {
                hdr.loop.setInvalid();
            }
            hdr.state.setInvalid();
            way_out.apply(md, std_md.egress_port, std_md);
%end
        }
    }
}
