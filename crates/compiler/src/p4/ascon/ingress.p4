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
control AsconLap(inout pc_headers_t hdr, inout pc_metadata_t md, in PortId_t ingress_port) {
%else
control AsconLap(inout pc_headers_t hdr, inout pc_metadata_t md, in bit<32> instance_type) {
%end
    PcCheckOrigin() check_origin;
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

    apply {
%if tofino
        check_origin.apply(ingress_port, md.loop_port, md.reason);
%else
        check_origin.apply(instance_type, md.reason);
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
    PcPickPort() pick_port;
%end

    apply {
%if aead
        if (hdr.sealed.isValid() || md.seal == 1) {
%else
        if (hdr.message.isValid()) {
%end
%if tofino
            pick_port.apply(md.loop_port);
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
%else
%if aead
control AsconVerdict(inout pc_headers_t hdr, inout pc_metadata_t md, inout standard_metadata_t std_md) {
%else
control AsconVerdict(inout pc_headers_t hdr, in pc_metadata_t md, inout standard_metadata_t std_md) {
%end
    bit<1> parser_err = std_md.parser_error == error.NoError ? 1w0 : 1w1;
%end
    {{drops}}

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

    action leave_loop() {
        hdr.loop.setInvalid();
        hdr.state.setInvalid();
%if aead
        hdr.key0.setInvalid();
        hdr.key1.setInvalid();
%end
    }

    action deliver() {
        {{egress_port}} = hdr.loop.port;
        leave_loop();
    }

%if routed
    // An opened frame comes round again as an ordinary one, and meets your tables.
    action hand_over() {
        leave_loop();
%if tofino
        tm_md.ucast_egress_port = md.loop_port;
        tm_md.bypass_egress = 1;
%else
        std_md.egress_spec = PC_LOOP_PORT;
%end
    }

%end
%if short_bypass
    // The egress parser would lengthen an opened frame under {{shortest_in_egress}} bytes with the check sequence of
    // its last lap, which depends on the key.
    action deliver_short() {
        deliver();
        tm_md.bypass_egress = 1;
    }

%end
    @hidden
    table verdict {
        key = {
            parser_err:          ternary;
            md.reason:           ternary;
            hdr.loop.isValid():  ternary;
            hdr.outer.isValid(): ternary;
            hdr.loop.lap:        ternary;
%if short_bypass
            hdr.loop.skip:       range;
        }
        actions = { recirculate_frame; deliver; deliver_short; drop; NoAction; }
%else
        }
%if routed
        actions = { recirculate_frame; deliver; hand_over; drop; NoAction; }
%else
        actions = { recirculate_frame; deliver; drop; NoAction; }
%end
%end
        const entries = {
            (_, PC_NONE, false, false, _{{any_length}}): NoAction();
%if short_bypass
            (0, PC_NONE, true, false, PC_DONE, 0..{{short_skip}}): deliver_short();
%end
%if routed
            (0, PC_NONE, true, false, PC_DONE): hand_over();
%end
            (0, PC_NONE, true, _, PC_DONE{{any_length}}): deliver();
            (0, PC_NONE, true, _, _{{any_length}}): recirculate_frame();
            (_, PC_FORGED_LOOP, _, _, _{{any_length}}): drop(PC_FORGED_LOOP);
            {{ingress_drops}}
        }
        const default_action = drop(PC_TRUNCATED);
    }

    apply {
        verdict.apply();
    }
}
