// What a frame needs of the controller: a key, and a nonce to be sealed or a window to be opened.

// Leaves the key in md.y3 and md.y4. It is looked up on every pass, and never travels.
// A link's key names the link's port, and the time during which it may be used.
control PcFindKey(in pc_loop_h loop, inout pc_metadata_t md, in bit<20> time) {
    action load_key(bit<32> key0a, bit<32> key0b, bit<32> key1a, bit<32> key1b) {
        md.y3a = key0a; md.y3b = key0b;
        md.y4a = key1a; md.y4b = key1b;
        md.has_key = 1;
    }

    action no_key() {
        md.has_key = 0;
    }

%if tofino
    @stage(0)
%end
    table keys {
        key = {
            loop.key_id: ternary;
            loop.job:    exact;
            loop.port:   ternary;
            time:        ternary @name("time");
        }
        actions = { load_key; no_key; }
        const default_action = no_key();
        size = 2048;
    }

    apply {
        keys.apply();
    }
}

// Checks a sealed frame's header before it is given a slot, and takes that header off.
control PcReadHeader(inout pc_headers_t hdr, inout pc_metadata_t md) {
    action known_sender(bit<32> first_cell) {
        hdr.loop.sender = first_cell[15:8];
    }

    // The same, for a window that a link's process will free.
    action link_sender(bit<32> first_cell) {
        known_sender(first_cell);
    }

    action unknown_sender() {
        md.reason = PC_UNKNOWN_SENDER;
    }

    // A restart forgets the windows, so the key must change with it.
%if tofino
    @stage(0)
%end
    table senders {
        key = {
            hdr.sealed.key_id: exact;
            hdr.cell.w0a:      exact @name("stream0");
            hdr.cell.w0b:      exact @name("stream1");
            hdr.cell.w1a:      exact @name("stream2");
        }
        actions = { known_sender; link_sender; @defaultonly unknown_sender; }
        const default_action = unknown_sender();
        size = {{senders_room}};
    }

    action unwrap() {
        hdr.loop.key_id = hdr.sealed.key_id;
        hdr.loop.length = hdr.sealed.length;
        hdr.outer.setInvalid();
        hdr.sealed.setInvalid();
    }

    action refuse(pc_reason_t reason) {
        md.reason = reason;
    }

    @hidden{{stage1}}
    table forms {
        key = {
            hdr.sealed.form:        ternary;
            hdr.sealed.link_type:   ternary;
            hdr.sealed.length_high: ternary;
        }
        actions = { unwrap; refuse; }
        const entries = {
            (PC_FORM, PC_ETHERNET, 0): unwrap();
            (PC_FORM, PC_ETHERNET, _): refuse(PC_TOO_LONG);
            (PC_FORM, _, _): refuse(PC_NOT_ETHERNET);
        }
        const default_action = refuse(PC_BAD_HEADER);
    }

    apply {
        senders.apply();
        forms.apply();
    }
}

// A nonce is a random stream id from the controller, and a count of frames that never wraps. Each
// pipe needs an id of its own, and a new one after a restart. To change the id, zero the even or
// the odd counts in `sent`, whichever are not in use, and name those in the new entry.
//
// Short frames overtake long ones by more than a receiver's window allows. So each class of
// lengths has a count of its own, and its number is XORed into the top of the id's last word.
control PcMakeNonce(inout pc_headers_t hdr, inout pc_metadata_t md, in bit<2> pipe) {
%if tofino
    Register<bit<32>, bit<8>>({{counts}}, 0) sent;
    RegisterAction<bit<32>, bit<8>, bit<32>>(sent) take = {
        void apply(inout bit<32> value, out bit<32> result) {
            result = value;
            value = value |+| 1;
        }
    };
%else
    register<bit<32>>({{counts}}) sent;
%end

    action use_stream(bit<32> stream0, bit<32> stream1, bit<32> stream2, bit<1> count) {
        hdr.cell.w0a = stream0;
        hdr.cell.w0b = stream1;
        hdr.cell.w1a = stream2;
        md.count = count;
        md.has_stream = 1;
    }

    action no_stream() {
        md.has_stream = 0;
    }

%if tofino
    @stage(0)
%end
    table streams {
        key = { pipe: exact @name("pipe"); }
        actions = { use_stream; @defaultonly no_stream; }
        const default_action = no_stream();
        size = 4;
    }

    action count_frame(bit<8> index, bit<32> class) {
        hdr.cell.w1a = hdr.cell.w1a ^ class;
%if tofino
        hdr.cell.w1b = take.execute(index);
%else
        sent.read(hdr.cell.w1b, (bit<32>) index);
        sent.write((bit<32>) index, hdr.cell.w1b |+| 1);
%end
    }

    action no_nonce() {
        hdr.cell.w1b = 0xffffffff;
    }

    @hidden{{stage1}}
    table classes {
        key = {
            md.has_stream:   ternary;
            md.count:        ternary;
            hdr.loop.length: ternary;
        }
        actions = { count_frame; no_nonce; }
        const entries = {
            {{classes}}
        }
        const default_action = no_nonce();
    }

    // A link has streams and counts of its own for each key. A count starts again under another key
    // id, so two entries must never share one.
%if tofino
    Register<pc_count_t, bit<16>>({{link_counts}}) link_sent;
    RegisterAction<pc_count_t, bit<16>, bit<32>>(link_sent) take_for_link = {
        void apply(inout pc_count_t count, out bit<32> result) {
            if (count.key_id == (bit<32>) hdr.loop.key_id) {
                count.frames = count.frames |+| 1;
            } else {
                count.frames = 0;
            }
            count.key_id = (bit<32>) hdr.loop.key_id;
            result = count.frames;
        }
    };
%else
    register<bit<48>>({{link_counts}}) link_sent;
    bit<48> old;
%end

    action count_for_link(bit<32> stream0, bit<32> stream1, bit<32> stream2, bit<16> index) {
        hdr.cell.w0a = stream0;
        hdr.cell.w0b = stream1;
        hdr.cell.w1a = stream2;
%if tofino
        hdr.cell.w1b = take_for_link.execute(index);
%else
        link_sent.read(old, (bit<32>) index);
        hdr.cell.w1b = old[47:32] == hdr.loop.key_id ? old[31:0] |+| 1 : 0;
        link_sent.write((bit<32>) index, hdr.loop.key_id ++ hdr.cell.w1b);
%end
    }

%if tofino
    @stage(1)
%end
    table link_streams {
        key = {
            hdr.loop.port:   ternary @name("port");
            hdr.loop.key_id: ternary @name("key_id");
            pipe:            ternary @name("pipe");
            hdr.loop.length: ternary @name("length");
        }
        actions = { count_for_link; @defaultonly NoAction; }
        const default_action = NoAction();
        size = 1024;
    }

    apply {
        streams.apply();
        if (!link_streams.apply().hit) {
            classes.apply();
        }
    }
}
