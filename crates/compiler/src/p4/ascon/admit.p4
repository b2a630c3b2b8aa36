// A new frame's first pass: checks its header, finds its key and its nonce, and starts its loop.

// A nonce is a random stream id from the controller, and a count of frames that never wraps. Each
// pipe needs an id of its own, and a new one after a restart. To change the id, zero the count
// that is not in use and name that one in the new entry.
control PcMakeNonce(inout pc_sealed_h sealed, inout pc_reason_t reason, in bit<9> ingress_port) {
%if tofino
    Register<bit<32>, bit<1>>(2, 0) sent;
    RegisterAction<bit<32>, bit<1>, bit<32>>(sent) take = {
        void apply(inout bit<32> value, out bit<32> result) {
            result = value;
            value = value |+| 1;
        }
    };
%else
    register<bit<32>>(2) sent;
    bit<2> pipe = 0;
%end

    action use_stream(bit<32> stream0, bit<32> stream1, bit<32> stream2, bit<1> count) {
        sealed.stream0 = stream0;
        sealed.stream1 = stream1;
        sealed.stream2 = stream2;
%if tofino
        sealed.counter = take.execute(count);
%else
        @atomic {
            sent.read(sealed.counter, (bit<32>) count);
            sent.write((bit<32>) count, sealed.counter |+| 1);
        }
%end
    }

    action no_stream() {
        sealed.counter = 0xffffffff;
    }

    table streams {
%if tofino
        key = { ingress_port[8:7]: exact @name("pipe"); }
%else
        key = { pipe: exact; }
%end
        actions = { use_stream; @defaultonly no_stream; }
        const default_action = no_stream();
        size = 4;
    }

    apply {
        streams.apply();
        if (sealed.counter == 0xffffffff) {
            reason = PC_NO_NONCE;
        }
    }
}

control PcAdmit(
        inout pc_headers_t hdr,
        inout pc_metadata_t md,
        in bit<9> ingress_port,
        in bit<9> egress_port) {
    PcMakeNonce() make_nonce;

    action enter_loop(bit<8> job) {
        hdr.loop.setValid();
        hdr.loop.marker = PC_LOOP_MARKER;
        hdr.loop.lap = PC_INIT_0;
        hdr.loop.due = 0;
        hdr.loop.job = job;
        hdr.loop.unused = 0;
        hdr.loop.port = egress_port;
    }

    // Only egress knows the frame's length, and fills it in. The two words hold the tag's place.
    action begin_seal() {
        enter_loop(PC_SEAL);
        hdr.loop.ad = 0;
        hdr.outer.setValid();
        hdr.outer.ethertype = PC_ETHERTYPE;
        hdr.sealed.setValid();
        hdr.sealed.form = PC_SEALED;
        hdr.sealed.key_id = md.key_id;
        hdr.sealed.link_type = {{ethernet_link_type}};
        hdr.sealed.length_high = 0;
        hdr.block0.setValid();
        hdr.block1.setValid();
    }

    action begin_open() {
        enter_loop(PC_OPEN);
        hdr.loop.ad = 0;
        hdr.loop.left = hdr.sealed.length;
        hdr.loop.skip = hdr.sealed.length + {{header_len}};
    }

    action begin_message(bit<8> job, bit<8> next_form) {
        enter_loop(job);
        hdr.loop.ad = hdr.sealed.link_type;
        hdr.loop.left = hdr.sealed.length;
        hdr.loop.skip = hdr.sealed.length + {{header_len}};
        hdr.sealed.form = next_form;
    }

    action refuse(pc_reason_t reason) {
        md.reason = reason;
    }

    // The masks keep the sums of lengths from wrapping. Egress applies the real limit.
    @hidden
    table forms {
        key = {
            hdr.sealed.form:        ternary;
            hdr.sealed.link_type:   ternary;
            hdr.sealed.length_high: ternary;
            hdr.sealed.length:      ternary;
        }
        actions = { begin_open; begin_message; refuse; }
        const entries = {
            (PC_SEALED, {{ethernet_link_type}}, 0, 0 &&& 0xc000): begin_open();
            (PC_SEALED, {{ethernet_link_type}}, _, _): refuse(PC_TOO_LONG);
            (PC_SEALED, _, _, _): refuse(PC_NOT_ETHERNET);
%unless channel
            (PC_PLAINTEXT, 0 &&& {{ad_mask}}, 0, 0 &&& 0xc000): begin_message(PC_SEAL_MESSAGE, PC_CIPHERTEXT);
            (PC_CIPHERTEXT, 0 &&& {{ad_mask}}, 0, 0 &&& 0xc000): begin_message(PC_OPEN_MESSAGE, PC_PLAINTEXT);
%end
        }
        const default_action = refuse(PC_BAD_HEADER);
    }

    // The key travels with the frame, so changing an entry harms no frame in flight.
    action load_key(bit<32> key0a, bit<32> key0b, bit<32> key1a, bit<32> key1b) {
        hdr.key0.setValid();
        hdr.key0.a = key0a; hdr.key0.b = key0b;
        hdr.key1.setValid();
        hdr.key1.a = key1a; hdr.key1.b = key1b;
        hdr.state.setValid();
        {{initial_state}}
        hdr.state.x1a = key0a; hdr.state.x1b = key0b;
        hdr.state.x2a = key1a; hdr.state.x2b = key1b;
        hdr.loop.skip = hdr.loop.skip + hdr.loop.ad;
    }

    action no_key() {
        md.reason = PC_UNKNOWN_KEY;
    }

    table keys {
        key = {
            hdr.sealed.key_id: exact;
            hdr.loop.job:      exact;
        }
        actions = { load_key; @defaultonly no_key; }
        const default_action = no_key();
        size = 1024;
    }

    apply {
        if (hdr.sealed.isValid()) {
            forms.apply();
        } else {
            begin_seal();
            make_nonce.apply(hdr.sealed, md.reason, ingress_port);
        }
        if (md.reason == PC_NONE) {
            keys.apply();
        }
    }
}

// The end of that pass, in egress: compares the frame's length with its header and the limit.
control PcMeasure(inout pc_headers_t hdr, inout pc_metadata_t md, in bit<16> length) {
    action write_length() {
        hdr.sealed.length = length{{less_checksum}};
        hdr.loop.left = length{{less_checksum}};
        hdr.loop.skip = length |+| {{header_less_checksum}};
    }

    action find_excess() {
        md.excess = length - hdr.loop.skip;
    }

    action refuse(pc_reason_t reason) {
        md.reason = reason;
    }

    // No tag covers bytes after the ciphertext, and they would leave with the opened frame.
    @hidden
    table lengths {
        key = {
            hdr.loop.job:  ternary;
            hdr.loop.skip: range;
            md.excess:     ternary;
        }
        actions = { refuse; NoAction; }
        const entries = {
            (PC_OPEN, {{shortest_open}}..{{longest}}, {{expected_excess}}): NoAction();
            (PC_OPEN, 0..{{longest}}, _): refuse(PC_BAD_LENGTH);
            (_, 0..{{longest}}, _): NoAction();
        }
        const default_action = refuse(PC_TOO_LONG);
    }

    apply {
        if (hdr.loop.job == PC_SEAL) {
            write_length();
        } else {
            find_excess();
        }
        lengths.apply();
    }
}
