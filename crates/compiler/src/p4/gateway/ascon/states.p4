// For the nonce and the tag.
state pc_make_room {
    hdr.pc.cell.setValid();
    hdr.pc.bank0.setValid();
    transition accept;
}

state pc_empty_cell {
    hdr.pc.cell.setValid();
    transition accept;
}

state pc_tail_end {
    transition select(hdr.pc.loop.lap) {
        PC_LAST_1: pc_remove_padding;
        default: pc_empty_cell;
    }
}
