%if tofino
Counter<bit<64>, bit<1>>(1, CounterType_t.PACKETS) unrouted;
%else
counter(1, CounterType.packets) unrouted;
%end

action send(bit<9> port) {
    {{egress_port}} = port;
}

action discard() {
    {{drop_frame}}
    unrouted.count(0);
%unless tofino
    exit;  // or the block could choose a port, which undoes the drop
%end
}
