// What a frame may do, by the ports that it comes and goes by. A port with no entry is ordinary.

// Apply this before your tables, and those only if md.is_yours is 1.
control GatewayArrive(
        inout pc_headers_t hdr,
        inout pc_metadata_t md,
        in bit<9> ingress_port,
        out bit<9> egress_port) {
    PcCheckReplay() check_replay;

    action from_plain() { md.from = PC_PLAIN_PORT; }
    action from_sealed() { md.from = PC_SEALED_PORT; }
    action from_ordinary() { md.from = PC_ORDINARY_PORT; }

    table arrivals {
        key = { ingress_port: ternary @name("port"); }
        actions = { from_plain; from_sealed; @defaultonly from_ordinary; }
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

    action take_opened() {
        md.kind = PC_OPENED;
        md.is_yours = 1;
        md.arrival_port = hdr.loop.port;
        egress_port = PC_NO_PORT;
        hdr.counter.setInvalid();
    }

    action wrap() {
        md.kind = PC_SEALED;
        md.is_yours = 0;
        egress_port = hdr.loop.port;
        hdr.outer.setValid();
        hdr.outer.ethertype = PC_ETHERTYPE;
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
        actions = { take; take_returned; take_opened; wrap; refuse; }
        const entries = {
            (true, PC_WRAP, _, _, _): wrap();
            (true, PC_RETURN, _, _, _): take_returned();
            (true, PC_DELIVER, 0, _, _): take_opened();
            (true, _, _, _, _): refuse(PC_REPLAYED);
            (false, _, _, PC_ORDINARY_PORT, _): take(PC_CLEAR, 1);
            (false, _, _, PC_PLAIN_PORT, _): take(PC_PLAIN, 1);
            (false, _, _, PC_SEALED_PORT, 1): take(PC_UNOPENED, 0);
        }
        const default_action = refuse(PC_UNSEALED);
    }

    apply {
        if (hdr.counter.isValid()) {
            check_replay.apply(hdr, md);
        } else {
            arrivals.apply();
        }
        kinds.apply();
    }
}

// Apply this after your tables have chosen a port.
control GatewayDepart(inout pc_headers_t hdr, inout pc_metadata_t md, in bit<9> egress_port) {
%if tofino
    PcPickPort() pick_port;

%end
    action to_plain() { md.to = PC_PLAIN_PORT; }
    action to_ordinary() { md.to = PC_ORDINARY_PORT; }

    action to_sealed(bit<16> key_id, bit<48> dst, bit<48> src) {
        md.to = PC_SEALED_PORT;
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
%if tofino
        pick_port.apply(md.loop_port);
%end
        departures.apply();
    }
}
