// A frame's last pass: writes its tag, or checks it. The parser has put the tag in the two words.

%if window
control PcFindSender(in pc_sealed_h sealed, inout pc_metadata_t md) {
    action known_sender(bit<32> first_cell) {
        md.cell = md.cell | first_cell;
        md.is_known = 1;
    }

    action unknown_sender() {
        md.is_known = 0;
    }

    // A restart forgets the cells, so the key must change with it.
    table senders {
        key = {
            sealed.key_id:  exact;
            sealed.stream0: exact;
            sealed.stream1: exact;
            sealed.stream2: exact;
        }
        actions = { known_sender; @defaultonly unknown_sender; }
        const default_action = unknown_sender();
        size = {{senders}};
    }

    apply {
        md.cell = sealed.counter & {{window_mask}};
        senders.apply();
    }
}

// Rejects a frame that came before. A short frame overtakes a long one in the loop, so order is
// not enough: each sender has {{window}} cells, and a cell keeps the highest counter of its residue.
control PcCheckReplay(in pc_sealed_h sealed, inout pc_metadata_t md) {
%if tofino
    Register<bit<32>, bit<32>>({{cells}}, 0) seen;
    RegisterAction<bit<32>, bit<32>, bit<1>>(seen) record = {
        void apply(inout bit<32> value, out bit<1> fresh) {
            fresh = 0;
            if (value == 0 || sealed.counter > value) {
                value = sealed.counter | {{window_mask}};
                fresh = 1;
            }
        }
    };

    action remember() {
        md.fresh = record.execute(md.cell);
    }
%else
    register<bit<32>>({{cells}}) seen;
    bit<32> highest;
%end

    apply {
        if (md.is_known == 0) {
            md.reason = PC_UNKNOWN_SENDER;
        } else {
%if tofino
            remember();
%else
            md.fresh = 0;
            @atomic {
                seen.read(highest, md.cell);
                if (highest == 0 || sealed.counter > highest) {
                    seen.write(md.cell, sealed.counter | {{window_mask}});
                    md.fresh = 1;
                }
            }
%end
            if (md.fresh == 0) {
                md.reason = PC_REPLAYED;
            }
        }
    }
}

%end
control PcFinish(inout pc_headers_t hdr, inout pc_metadata_t md) {
%if window
    PcFindSender() find_sender;
    PcCheckReplay() check_replay;

%end
    action make_tag() {
        {{add_key}}
        hdr.loop.lap = PC_DONE;
    }

    action write_tag() {
        hdr.block0.a = hdr.state.x3a; hdr.block0.b = hdr.state.x3b;
        hdr.block1.a = hdr.state.x4a; hdr.block1.b = hdr.state.x4b;
    }

    action compare_tag() {
        hdr.block0.a = hdr.block0.a ^ hdr.state.x3a; hdr.block0.b = hdr.block0.b ^ hdr.state.x3b;
        hdr.block1.a = hdr.block1.a ^ hdr.state.x4a; hdr.block1.b = hdr.block1.b ^ hdr.state.x4b;
    }

    action unwrap() {
        hdr.outer.setInvalid();
        hdr.sealed.setInvalid();
        hdr.block0.setInvalid();
        hdr.block1.setInvalid();
    }

    action bad_tag() {
        md.reason = PC_BAD_TAG;
    }

    @hidden
    table difference {
        key = {
            hdr.block0.a: ternary;
            hdr.block0.b: ternary;
            hdr.block1.a: ternary;
            hdr.block1.b: ternary;
        }
        actions = { bad_tag; NoAction; }
        const entries = {
            (0, 0, 0, 0): NoAction();
        }
        const default_action = bad_tag();
    }

    apply {
        make_tag();
        if (hdr.loop.job[0:0] == 0) {
            write_tag();
        } else {
%if window
            // Early, so that the replay check gets a stage whose hash units are free.
            find_sender.apply(hdr.sealed, md);
%end
            compare_tag();
            if (md.reason == PC_NONE) {
                difference.apply();
            }
            if (md.reason == PC_NONE && hdr.loop.job == PC_OPEN) {
%if window
%if routed
                // It is bound for a port that is trusted, so it must not hold a loop header.
                if (hdr.inner.ethertype == PC_ETHERTYPE) {
                    md.reason = PC_BAD_HEADER;
                } else {
                    check_replay.apply(hdr.sealed, md);
                }
%else
                check_replay.apply(hdr.sealed, md);
%end
%else
                // It is bound for a port that is trusted, and only the channel rejects replays.
                if (hdr.inner.ethertype != PC_CHANNEL_ETHERTYPE) {
                    md.reason = PC_BAD_HEADER;
                }
%end
                unwrap();
            }
        }
    }
}
