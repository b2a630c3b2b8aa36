// What every suite needs around its rounds.

// Leaves a sealed frame's associated data in md.y2.
control PcJoinHeader(in pc_loop_h loop, inout pc_metadata_t md) {
    action join_a() {
%if tofino
        @in_hash { md.y2a = PC_FORM ++ loop.key_id ++ PC_ETHERNET[15:8]; }
%else
        md.y2a = PC_FORM ++ loop.key_id ++ PC_ETHERNET[15:8];
%end
    }

    action join_b() {
%if tofino
        @in_hash { md.y2b = PC_ETHERNET[7:0] ++ 8w0 ++ loop.length; }
%else
        md.y2b = PC_ETHERNET[7:0] ++ 8w0 ++ loop.length;
%end
    }

%if tofino
    @hidden @stage({{header_stage}})
    table header_a { actions = { join_a; } const default_action = join_a(); }

    @hidden @stage({{header_stage}})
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

// The verdict on a pass.
control PcCheck(inout pc_headers_t hdr, inout pc_metadata_t md) {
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

    @hidden{{checks_stage}}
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
            ({{first_lap}}, PC_SEAL, _, _, _, _, 0xffffffff): abort(PC_NO_NONCE);
            (PC_FINISH, PC_OPEN, _, 0, 0, 0, 0): NoAction();
            (PC_FINISH, PC_OPEN, _, _, _, _, _): abort(PC_BAD_TAG);
        }
        const default_action = NoAction();
    }

    apply {
        checks.apply();
    }
}
