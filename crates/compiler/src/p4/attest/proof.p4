// Both ends of a proof's computation.
//
// The first pass adds the initial state to zeros, and the last adds it to the permuted state, so
// one table of devices serves both.

control PcProof(inout pc_headers_t hdr, inout pc_metadata_t md) {
    {{credentials}}

    // Each round begins with the last operations of the round before it. The first has none
    // before it, so these do their opposite.
    {{undo_actions}}

    action xor_proof() {
        {{difference}}
    }

    action low_differs() {
        md.low_differs = 1;
    }

    action high_differs() {
        md.high_differs = 1;
    }

    @hidden
    table low_half {
        key = {
            {{low_words}}
        }
        actions = { low_differs; NoAction; }
        const entries = { (0, 0, 0, 0, 0, 0, 0, 0): NoAction(); }
        const default_action = low_differs();
        size = 1;
    }

    @hidden
    table high_half {
        key = {
            {{high_words}}
        }
        actions = { high_differs; NoAction; }
        const entries = { (0, 0, 0, 0, 0, 0, 0, 0): NoAction(); }
        const default_action = high_differs();
        size = 1;
    }

    apply {
%unless masked
        use_challenge();
%end
        if (!previous.apply().hit) {
            devices.apply();
        }
%if masked
        use_challenge();
%end
        if (hdr.loop.lap == 0) {
            {{undo_calls}}
        } else {
            xor_proof();
            low_half.apply();
            high_half.apply();
        }
    }
}

struct pc_window_t {
    bit<16> number;
    bit<16> count;
}

// Counts wrong proofs in the current window, so that a flood of them cannot reach the controller.
control PcCountWrong(inout pc_metadata_t md, in bit<16> now) {
    Register<pc_window_t, bit<1>>(1) hint_window;
    RegisterAction<pc_window_t, bit<1>, bit<16>>(hint_window) next = {
        void apply(inout pc_window_t window, out bit<16> result) {
            if (window.number != now) {
                window.number = now;
                window.count = 1;
            } else {
                window.count = window.count |+| 1;
            }
            result = window.count;
        }
    };

    apply {
        md.wrong_proofs = next.execute(0);
    }
}
