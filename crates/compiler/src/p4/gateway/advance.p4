// The end of a lap, in egress: only egress knows a packet's length, and it has stages to spare.

// Works out the lengths and addresses that the next lap may need.
control PcMeasure(inout pc_loop_h loop, inout pc_metadata_t md, in bit<16> length) {
    action prepare(bit<16> less_overhead) {
        md.size = length + less_overhead;
        md.top = loop.length + {{in_hand}};
        md.row_end = loop.left | {{last_cell}};
        md.next_row = loop.left + {{row_len}};
    }

    // The length is the packet's as it arrived, so it holds whatever your tables added or removed.
    @hidden
    table overheads {
        key = { loop.job: ternary; }
        actions = { prepare; }
        const entries = {
            PC_OPEN: prepare({{less_sealed_overhead}});
        }
        const default_action = prepare({{less_plain_overhead}});
    }

    action compare() {
        md.excess = md.size ^ loop.length;
        md.gap = md.top ^ md.next_row;
    }

    action refuse(pc_reason_t reason) {
        md.reason = reason;
    }

    action write_length() {
        loop.length = md.size;
    }

    // No tag covers bytes after the ciphertext, and they would leave with the opened frame.
    @hidden
    table lengths {
        key = {
            loop.lap:  ternary;
            md.size:   range;
            md.excess: ternary;
        }
        actions = { write_length; refuse; NoAction; }
        const entries = {
            (PC_MEASURE_PLAIN, {{shortest}}..{{max_payload}}, _): write_length();
            (PC_MEASURE_PLAIN, 0..{{shortest}}, _): refuse(PC_TRUNCATED);
            (PC_MEASURE_PLAIN, _, _): refuse(PC_TOO_LONG);
            (PC_MEASURE_SEALED, {{shortest}}..{{max_payload}}, 0): NoAction();
            (PC_MEASURE_SEALED, {{max_payload}}..0xffff, 0): refuse(PC_TOO_LONG);
            (PC_MEASURE_SEALED, _, _): refuse(PC_BAD_LENGTH);
        }
        const default_action = NoAction();
    }

    apply {
        overheads.apply();
        compare();
        lengths.apply();
    }
}

// A frame's whole way, as a state machine.
control PcAdvance(inout pc_loop_h loop, inout pc_metadata_t md) {
%if tofino
    Random<bit<16>>() random;
    bit<16> draw;

%end
    action go(bit<8> lap, bit<8> round) {
        loop.lap = lap;
        loop.round = round;
    }

    action to_nonce(bit<8> lap, bit<8> round) { go(lap, round); loop.left = md.top; }
    action to_tag(bit<8> lap, bit<8> round) { go(lap, round); loop.left = loop.length; }
    action to_next_cell(bit<8> lap, bit<8> round) { go(lap, round); loop.left = loop.left - {{cell_len}}; }
    action park_next_row() { loop.lap = PC_PARK; loop.left = md.row_end - {{row_len}}; }
    action fetch_first_row() { loop.lap = PC_FETCH; loop.left = {{last_cell}}; }
    action fetch_next_row() { loop.left = md.next_row; }

    // Few slots are busy at any load that the ports can carry, so a random one is as good as any.
    action try_slot(bit<8> lap) {
        loop.lap = lap;
        loop.left = loop.length;
%if tofino
        loop.slot = draw & {{last_slot}};
%else
        random(loop.slot, 16w0, 16w{{last_slot}});
%end
    }

    action refuse(pc_reason_t reason) {
        md.reason = reason;
    }

    @hidden
    table steps {
        key = {
            loop.lap:    ternary;
            loop.job:    ternary;
            loop.reason: ternary;
            loop.ticket: ternary;
            loop.left:   ternary;
            md.top:      ternary;
            md.gap:      ternary;
        }
        actions = {
            go; to_nonce; to_tag; to_next_cell;
            park_next_row; fetch_first_row; fetch_next_row; try_slot; refuse;
        }
        const entries = {
            {{steps}}
        }
        const default_action = go(PC_ABORT, 0);
    }

    apply {
%if tofino
        draw = random.get();
%end
        steps.apply();
    }
}
