// States for the egress parser. Include this in it, and go to `pc_start` at a frame's first byte.
// A frame that leaves in clear, opened or not, goes on to your state `parse_ethernet`.

state pc_start {
    md.pc.reason = PC_NONE;
    md.pc.kind = pkt.lookahead<bit<8>>();
    pkt.advance(8);
    transition select(md.pc.kind) {
        PC_LOOPING: pc_loop;
        PC_SEALED: accept;
        PC_CONTROL: accept;
        PC_OPENED: pc_opened;
        default: parse_ethernet;
    }
}

state pc_loop {
    pkt.extract(hdr.pc.loop);
    pkt.extract(hdr.pc.state);
    transition accept;
}

// It may be shorter than this parser can take, so it has kept its loop header until now.
state pc_opened {
    pkt.advance({{loop_bits}});
    transition parse_ethernet;
}
