// Ingress. The two branches share stages, so your own tables may use most of them:
//
//     if (hdr.pc.loop.isValid()) {
//         lap.apply(...);
//     } else {
//         ...  // your program, which picks the egress port
//         admit.apply(...);
//     }
//     verdict.apply(...);

%if tofino
const PortId_t PC_LOOP_PORT = {{first_port}};

control AsconLap(inout pc_headers_t hdr, inout pc_metadata_t md, in PortId_t ingress_port) {
%else
// No real port may have this number: egress recirculates whatever is sent to it.
const bit<9>  PC_LOOP_PORT    = 510;
const bit<32> PC_RECIRCULATED = 4;

control AsconLap(inout pc_headers_t hdr, inout pc_metadata_t md, in bit<32> instance_type) {
%end
    PcSponge() sponge;
    PcIngressRounds() rounds;
%if pairs
    PcMidway() midway;
%end
%if aead
    PcFinish() finish;
%else

    action finish() {
        hdr.block0.a = hdr.state.x0a; hdr.block0.b = hdr.state.x0b;
        hdr.loop.lap = PC_DONE;
    }
%end
%if tofino

    action stay(PortId_t port) {
        md.loop_port = port;
    }

    action forged() {
        md.reason = PC_FORGED_LOOP;
    }

    @hidden
    table origin {
        key = { ingress_port: ternary; }
        actions = { stay; forged; }
        const entries = {
            {{stay_entries}}
        }
        const default_action = forged();
    }
%end

    apply {
%if tofino
        origin.apply();
%else
        if (instance_type != PC_RECIRCULATED) {
            md.reason = PC_FORGED_LOOP;
        }
%end
        if (hdr.loop.lap == PC_FINISH) {
%if aead
            finish.apply(hdr, md);
%else
            finish();
%end
        } else {
            sponge.apply(hdr, md);
            rounds.apply(hdr, md);
%if pairs
            midway.apply(hdr, md);
%end
        }
    }
}

control AsconAdmit(
        inout pc_headers_t hdr,
        inout pc_metadata_t md,
%if aead
        in bit<9> ingress_port,
%end
        in bit<9> egress_port) {
    PcAdmit() admit;
%if tofino
%if spread
    Random<bit<8>>() random;
    bit<8> draw;

    action use_port(PortId_t port) {
        md.loop_port = port;
    }

    @hidden
    table shares {
        key = { draw: range; }
        actions = { use_port; }
        const entries = {
            {{port_shares}}
        }
        const default_action = use_port(PC_LOOP_PORT);
    }
%end
%end

    apply {
%if aead
        if (hdr.sealed.isValid() || md.seal == 1) {
%else
        if (hdr.message.isValid()) {
%end
%if tofino
%if spread
            draw = random.get();
            shares.apply();
%else
            md.loop_port = PC_LOOP_PORT;
%end
%end
%if aead
            admit.apply(hdr, md, ingress_port, egress_port);
%else
            admit.apply(hdr, md, egress_port);
%end
        }
    }
}

%if tofino
control AsconVerdict(
        inout pc_headers_t hdr,
        in pc_metadata_t md,
        in bit<16> parser_err,
        inout ingress_intrinsic_metadata_for_deparser_t dprsr_md,
        inout ingress_intrinsic_metadata_for_tm_t tm_md) {
    Counter<bit<64>, pc_reason_t>({{reason_count}}, CounterType_t.PACKETS) drops;
%else
%if aead
control AsconVerdict(inout pc_headers_t hdr, inout pc_metadata_t md, inout standard_metadata_t std_md) {
%else
control AsconVerdict(inout pc_headers_t hdr, in pc_metadata_t md, inout standard_metadata_t std_md) {
%end
    counter({{reason_count}}, CounterType.packets) drops;
    bit<1> parser_err = std_md.parser_error == error.NoError ? 1w0 : 1w1;
%end

    action recirculate_frame() {
%if tofino
        tm_md.ucast_egress_port = md.loop_port;
        tm_md.bypass_egress = 0;
%else
        std_md.egress_spec = PC_LOOP_PORT;
%if aead
        // In egress, packet_length also counts the headers that ingress has added.
        md.frame_length = std_md.packet_length > 0xffff ? 0xffff : std_md.packet_length[15:0];
%end
%end
    }

    action deliver() {
        {{egress_port}} = hdr.loop.port;
        hdr.loop.setInvalid();
        hdr.state.setInvalid();
%if aead
        hdr.key0.setInvalid();
        hdr.key1.setInvalid();
%end
    }

    action drop(pc_reason_t reason) {
%if tofino
        dprsr_md.drop_ctl = 7;  // mirrored copies and the CPU's too
        drops.count(reason);
%else
        mark_to_drop(std_md);
        drops.count((bit<32>) reason);
%end
    }

    @hidden
    table verdict {
        key = {
            parser_err:          ternary;
            md.reason:           ternary;
            hdr.loop.isValid():  ternary;
            hdr.outer.isValid(): ternary;
            hdr.loop.lap:        ternary;
        }
        actions = { recirculate_frame; deliver; drop; NoAction; }
        const entries = {
            (_, PC_NONE, false, false, _): NoAction();
            (0, PC_NONE, true, _, PC_DONE): deliver();
            (0, PC_NONE, true, _, _): recirculate_frame();
            (_, PC_FORGED_LOOP, _, _, _): drop(PC_FORGED_LOOP);
            {{ingress_drops}}
        }
        const default_action = drop(PC_TRUNCATED);
    }

    apply {
        verdict.apply();
    }
}
