// The three stages before a lap's rounds: moves a block in or out of the state.

// Leaves a sealed frame's associated data in md.y2.
control PcJoinHeader(in pc_loop_h loop, inout pc_metadata_t md) {
    action join_a() {
        {{header_a}}
    }

    action join_b() {
        {{header_b}}
    }

%if tofino
    @hidden @stage(0)
    table header_a { actions = { join_a; } const default_action = join_a(); }

    @hidden @stage(0)
    table header_b { actions = { join_b; } const default_action = join_b(); }

    apply {
        header_a.apply();
        header_b.apply();
    }
%else
    apply {
        join_a();
        join_b();
    }
%end
}

control PcSponge(inout pc_headers_t hdr, inout pc_metadata_t md) {
    // The mask covers the block's bytes of payload, which get this much key stream.
    action copy_stream({{mask_parameters}}) {
        {{copy_stream}}
    }

    // Ciphertext replaces the state's bytes, where plaintext is XORed into them.
    action take_stream({{mask_parameters}}) {
        {{copy_stream}}
        {{clear_stream}}
    }

    action copy_tag() {
        hdr.cell.w0a = hdr.state.x3a; hdr.cell.w0b = hdr.state.x3b;
        hdr.cell.w1a = hdr.state.x4a; hdr.cell.w1b = hdr.state.x4b;
    }

    action compare_tag() {
        hdr.cell.w0a = hdr.cell.w0a ^ hdr.state.x3a; hdr.cell.w0b = hdr.cell.w0b ^ hdr.state.x3b;
        hdr.cell.w1a = hdr.cell.w1a ^ hdr.state.x4a; hdr.cell.w1b = hdr.cell.w1b ^ hdr.state.x4b;
    }

    @hidden{{stage0}}
    table squeeze {
        key = {
            hdr.loop.lap:    ternary;
            hdr.loop.job:    ternary;
            hdr.loop.length: ternary;
        }
        actions = { copy_stream; take_stream; copy_tag; compare_tag; NoAction; }
        const entries = {
            {{mask_entries}}
            (PC_FINISH, PC_SEAL, _): copy_tag();
            (PC_FINISH, PC_OPEN, _): compare_tag();
        }
        const default_action = NoAction();
    }

    action add_padding() {
        hdr.cell.w0a = {{padding}}000000; hdr.cell.w0b = 0;
        hdr.cell.w1a = 0; hdr.cell.w1b = 0;
    }

    {{absorbing_actions}}

    // No packet that holds a rebuilt frame has anything secret in it.
    action finish() {
        hdr.cell.w0a = hdr.cell.w0a ^ md.y3a; hdr.cell.w0b = hdr.cell.w0b ^ md.y3b;
        hdr.cell.w1a = hdr.cell.w1a ^ md.y4a; hdr.cell.w1b = hdr.cell.w1b ^ md.y4b;
        {{wipe_state}}
    }

    @hidden{{stage1}}
    table absorb {
        key = { hdr.loop.lap: ternary; }
        actions = { add_padding; {{absorbing_names}} finish; NoAction; }
        const entries = {
            {{absorb_entries}}
            PC_FINISH: finish();
        }
        const default_action = NoAction();
    }

    apply {
        squeeze.apply();
        absorb.apply();
    }
}

// The last step before the rounds, and the verdict on the pass.
control PcBeginRounds(inout pc_headers_t hdr, inout pc_metadata_t md) {
    action add_constants(bit<32> round, bit<32> domain) {
        {{constant_half}} = {{constant_half}} ^ round;
        {{domain_half}} = {{domain_half}} ^ domain;
    }

    action begin_state(bit<32> round) {
        {{initial_state}}
        hdr.state.x3a = hdr.cell.w0a; hdr.state.x3b = hdr.cell.w0b;
        hdr.state.x4a = hdr.cell.w1a; hdr.state.x4b = hdr.cell.w1b;
    }

    @hidden{{stage2}}
    table constants {
        key = { hdr.loop.lap: ternary; }
        actions = { add_constants; begin_state; NoAction; }
        const entries = {
            {{first_constants}}
        }
        const default_action = NoAction();
    }

    action refuse(pc_reason_t reason) {
        md.reason = reason;
    }

    // The frame has a slot to give back first.
    action abort(pc_reason_t reason) {
        hdr.loop.reason = reason;
    }

    action drop_aborted() {
        md.reason = hdr.loop.reason;
    }

    @hidden{{stage2}}
    table checks {
        key = {
            hdr.loop.lap: ternary;
            hdr.loop.job: ternary;
            md.has_key:   ternary;
            hdr.cell.w0a: ternary;
            hdr.cell.w0b: ternary;
            hdr.cell.w1a: ternary;
            hdr.cell.w1b: ternary;
        }
        actions = { refuse; abort; drop_aborted; NoAction; }
        const entries = {
            (PC_ABORT, _, _, _, _, _, _): drop_aborted();
            (PC_MEASURE_PLAIN, _, 0, _, _, _, _): refuse(PC_UNKNOWN_KEY);
            (PC_MEASURE_SEALED, _, _, _, _, _, _): NoAction();
            (PC_LAST_FETCH, _, _, _, _, _, _): NoAction();
            (_, _, 0, _, _, _, _): abort(PC_UNKNOWN_KEY);
            (PC_INIT_0, PC_SEAL, _, _, _, _, 0xffffffff): abort(PC_NO_NONCE);
            (PC_FINISH, PC_OPEN, _, 0, 0, 0, 0): NoAction();
            (PC_FINISH, PC_OPEN, _, _, _, _, _): abort(PC_BAD_TAG);
        }
        const default_action = NoAction();
    }

    apply {
        checks.apply();
        constants.apply();
    }
}
