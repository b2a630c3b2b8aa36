// A new frame's first pass: checks its header and starts its loop.

control PcAdmit(inout pc_headers_t hdr, inout pc_metadata_t md, in bit<9> egress_port) {
    // The first permutation has a fixed input, so all but its last lap is done already.
    action enter_loop() {
        hdr.message.form = PC_HASHED;
        hdr.loop.setValid();
        hdr.loop.marker = PC_LOOP_MARKER;
        hdr.loop.lap = PC_INIT_0;
        hdr.loop.left = hdr.message.length;
        hdr.loop.skip = hdr.message.length + {{header_len}};
        hdr.loop.unused = 0;
        hdr.loop.port = egress_port;
        hdr.state.setValid();
        {{initial_state}}
    }

    action refuse(pc_reason_t reason) {
        md.reason = reason;
    }

    @hidden
    table forms {
        key = {
            hdr.message.form:        ternary;
            hdr.message.length_high: ternary;
            hdr.message.length:      range;
        }
        actions = { enter_loop; refuse; }
        const entries = {
            (PC_UNHASHED, 0, 0..{{max_payload}}): enter_loop();
            (PC_UNHASHED, _, _): refuse(PC_TOO_LONG);
        }
        const default_action = refuse(PC_BAD_HEADER);
    }

    apply {
        forms.apply();
    }
}
