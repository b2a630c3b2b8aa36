action send(bit<9> port) {
    {{egress_port}} = port;
}

%if aead
action seal_and_send(bit<9> port, bit<16> key_id, bit<48> dst, bit<48> src) {
    send(port);
    md.pc.seal = 1;
    md.pc.key_id = key_id;
    hdr.pc.outer.setValid();
    hdr.pc.outer.dst = dst;
    hdr.pc.outer.src = src;
}

%end
action discard() {
%if tofino
    dprsr_md.drop_ctl = 1;
%else
    mark_to_drop(std_md);
%end
    unrouted.count(0);
%unless tofino
    exit;  // or the block would choose a port, which undoes the drop
%end
}

// Only an ordinary frame has hdr.ethernet; the block's own are forwarded by their port.
table forward {
    key = {
        {{arrival_port}}: ternary;
        hdr.ethernet.isValid(): ternary;
        hdr.ethernet.dst: ternary;
    }
%if aead
    actions = { send; seal_and_send; discard; }
%else
    actions = { send; discard; }
%end
    default_action = discard();
    size = 512;
}
