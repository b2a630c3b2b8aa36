// What a frame may do, by the ports that it comes and goes by. A port with no entry is ordinary.

// Apply this before your tables, and those only if md.is_yours is 1.
control GatewayArrive(
        inout pc_headers_t hdr,
        inout pc_metadata_t md,
        in bit<9> ingress_port,
        in int<32> now,
        inout bit<9> egress_port) {
    PcCheckReplay() check_replay;
    PcErrands() errands;

    action from_plain() { md.from = PC_PLAIN_PORT; }
    action from_sealed() { md.from = PC_SEALED_PORT; }
    action from_link() { md.from = PC_LINK_PORT; }
    action from_cpu() { md.from = PC_CPU_PORT; }
    action from_ordinary() { md.from = PC_ORDINARY_PORT; }

    table arrivals {
        key = { ingress_port: ternary @name("port"); }
        actions = { from_plain; from_sealed; from_link; from_cpu; @defaultonly from_ordinary; }
        const default_action = from_ordinary();
        size = 512;
    }

    action take(bit<8> kind, bit<1> is_yours) {
        md.kind = kind;
        md.is_yours = is_yours;
        md.arrival_port = ingress_port;
        egress_port = PC_NO_PORT;
    }

    action take_returned() {
        take(PC_CLEAR, 1);
        hdr.loop.setInvalid();
        hdr.state.setInvalid();
    }

    action take_again(bit<8> kind, bit<1> is_yours) {
        md.kind = kind;
        md.is_yours = is_yours;
        md.arrival_port = hdr.loop.port;
        egress_port = PC_NO_PORT;
        hdr.counter.setInvalid();
    }

    action hand_over() {
        md.kind = PC_CONTROL;
        md.is_yours = 0;
        hdr.state.setInvalid();
    }

    action obey() {
        hand_over();
        hdr.loop.setInvalid();
        hdr.outer.setInvalid();
    }

    action wrap(bit<16> ethertype) {
        md.kind = PC_SEALED;
        md.is_yours = 0;
        egress_port = hdr.loop.port;
        hdr.outer.setValid();
        hdr.outer.ethertype = ethertype;
        hdr.sealed.setValid();
        hdr.sealed.form = PC_FORM;
        hdr.sealed.key_id = hdr.loop.key_id;
        hdr.sealed.link_type = PC_ETHERNET;
        hdr.sealed.length_high = 0;
        hdr.sealed.length = hdr.loop.length;
    }

    action refuse(pc_reason_t reason) {
        md.reason = reason;
        md.is_yours = 0;
        egress_port = PC_NO_PORT;
    }

    @hidden
    table kinds {
        key = {
            hdr.loop.isValid(): ternary;
            hdr.loop.lap:       ternary;
            md.seen:            ternary;
            md.from:            ternary;
            md.looks_sealed:    ternary;
        }
        actions = { take; take_returned; take_again; hand_over; obey; wrap; refuse; }
        const entries = {
            (true, PC_WRAP, PC_IN_IPV4, _, _): wrap(PC_IPV4);
            (true, PC_WRAP, PC_IN_IPV6, _, _): wrap(PC_IPV6);
            (true, PC_WRAP, _, _, _): wrap(PC_ETHERTYPE);
            (true, PC_RETURN, _, _, _): take_returned();
            (true, PC_DELIVER, 0, _, _): take_again(PC_OPENED, 1);
            (true, PC_DELIVER, _, _, _): refuse(PC_REPLAYED);
            (true, PC_SORT, _, _, 1): take_again(PC_UNOPENED, 0);
            (true, _, 0, _, _): obey();
            (true, _, 0 &&& 0xffffff00, _, _): hand_over();
            (true, _, _, _, _): refuse(PC_CPU_LIMIT);
            (false, _, _, PC_LINK_PORT, _): take(PC_UNSORTED, 0);
            (false, _, _, PC_CPU_PORT, 1): take(PC_ORDERED, 0);
            (false, _, _, PC_CPU_PORT, _): take(PC_CLEAR, 1);
            (false, _, _, PC_ORDINARY_PORT, _): take(PC_CLEAR, 1);
            (false, _, _, PC_PLAIN_PORT, _): take(PC_PLAIN, 1);
            (false, _, _, PC_SEALED_PORT, 1): take(PC_UNOPENED, 0);
        }
        const default_action = refuse(PC_UNSEALED);
    }

    apply {
        if (hdr.counter.isValid()) {
            check_replay.apply(hdr, md);
        } else if (hdr.loop.isValid()) {
            errands.apply(hdr, md, now, egress_port);
        } else {
            arrivals.apply();
        }
        kinds.apply();
    }
}

// Apply this after your tables have chosen a port.
control GatewayDepart(inout pc_headers_t hdr, inout pc_metadata_t md, in bit<9> egress_port) {
%if spread
    PcPickPort() pick_port;

%end
    action to_port(bit<3> role) {
        md.to = role;
%if one_loop_port
        md.loop_port = PC_LOOP_PORT;
%end
    }

    action to_plain() { to_port(PC_PLAIN_PORT); }
    action to_ordinary() { to_port(PC_ORDINARY_PORT); }

    action to_sealed(bit<16> key_id, bit<48> dst, bit<48> src) {
        to_port(PC_SEALED_PORT);
        md.key_id = key_id;
        hdr.outer.dst = dst;
        hdr.outer.src = src;
    }

    table departures {
        key = { egress_port: ternary @name("port"); }
        actions = { to_plain; to_sealed; @defaultonly to_ordinary; }
        const default_action = to_ordinary();
        size = 512;
    }

    apply {
%if spread
        pick_port.apply(md.loop_port);
%end
        departures.apply();
    }
}
