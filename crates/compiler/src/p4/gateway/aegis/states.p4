// For the nonce and the tag, or for an update's message.
state pc_make_room {
    hdr.pc.cell = { 0, 0, 0, 0 };
    hdr.pc.cell2 = { 0, 0, 0, 0 };
    transition accept;
}

state pc_begin {
    {{validate_row}}
    transition pc_both_cells;
}

state pc_both_cells {
    pkt.extract(hdr.pc.cell);
    pkt.extract(hdr.pc.cell2);
    transition select(hdr.pc.loop.lap) {
        PC_TAIL_ABSORB: pc_tail;
        default: accept;
    }
}

state pc_update {
    {{extract_and_copy}}
    transition select(hdr.pc.loop.lap) {
        PC_HEADER: accept;
        PC_BLOCK: pc_make_room;
        PC_FINAL_0: pc_make_room;
        default: pc_both_cells;
    }
}

state pc_state {
    {{extract_row}}
    transition select(hdr.pc.loop.lap) {
        PC_TAIL_STREAM: pc_tail;
        PC_TAIL_CRYPT: pc_padded_tail;
        default: pc_make_room;
    }
}

state pc_padded_tail {
    pkt.extract(hdr.pc.old0);
    pkt.extract(hdr.pc.old2);
    pkt.extract(hdr.pc.old4);
    pkt.extract(hdr.pc.old6);
    transition accept;
}

state pc_tail_end {
    transition select(hdr.pc.loop.lap) {
        PC_TAIL_ABSORB: pc_remove_padding;
        default: pc_add_padding;
    }
}

state pc_add_padding {
    hdr.pc.old4 = { 0, 0, 0, 0 };
    hdr.pc.old6 = { 0, 0, 0, 0 };
    transition pc_make_room;
}

// The nonce is passed over. What follows is zero if an opened frame's tag was right.
state pc_finish {
    pkt.advance(128);
    transition pc_cell;
}
