// States for the ingress parser. Include this in it, and go to `pc_start` at a frame's first byte.
// A new frame and an opened one go on to your state `parse_ethernet`.

state pc_start {
    md.pc.reason = PC_NONE;
%if tofino
    transition select(ig_md.ingress_port) {
        {{loop_cases}}
%else
    transition select(std_md.instance_type, md.pc.is_ours) {
        (PC_RECIRCULATED, 1): pc_loop;
%end
        default: pc_new;
    }
}

state pc_new {
    transition select(pkt.lookahead<pc_ethernet_h>().ethertype) {
        PC_ETHERTYPE: pc_new_sealed;
        default: pc_new_clear;
    }
}

state pc_new_sealed {
    md.pc.looks_sealed = 1;
    transition parse_ethernet;
}

state pc_new_clear {
    md.pc.looks_sealed = 0;
    transition parse_ethernet;
}

state pc_loop {
    pkt.extract(hdr.pc.loop);
%if aegis
    transition select(hdr.pc.loop.lap) {
        PC_UPDATING &&& PC_UPDATING: pc_update;
        PC_WITH_STATE &&& PC_WITH_STATE: pc_state;
        default: pc_filler;
    }
}

state pc_filler {
%end
    pkt.extract(hdr.pc.state);
    transition select(hdr.pc.loop.lap) {
        PC_DELIVER: pc_opened;
        PC_RETURN: parse_ethernet;
        PC_WRAP: pc_wrap;
        PC_SORT: pc_sort;
        PC_COMMAND: pc_command;
        PC_OVERSIZE: pc_oversize;
        PC_MEASURE_PLAIN: pc_make_room;
        PC_MEASURE_SEALED: pc_sealed_header;
        PC_CLAIM &&& {{claim_mask}}: pc_park;
        PC_PARK: pc_park;
        PC_FINISH: {{finish_state}};
        PC_FETCH: pc_fetch;
        PC_LAST_FETCH: pc_fetch;
        {{lap_cases}}
        default: accept;
    }
}

#include "link_states.p4"

// Of the nonce and the tag, only the counter is still wanted.
state pc_opened {
    pkt.advance(96);
    pkt.extract(hdr.pc.counter);
    pkt.advance(128);
    transition parse_ethernet;
}

state pc_sealed_header {
    pkt.extract(hdr.pc.outer);
    pkt.extract(hdr.pc.sealed);
    transition pc_cell;
}

state pc_cell {
    pkt.extract(hdr.pc.cell);
    transition accept;
}

// Only a frame's first row can be short.
state pc_park {
%unless aegis
    pkt.extract(hdr.pc.cell);  // the nonce stays in hand
%end
    {{park_choice}}
}

{{park_states}}

state pc_fetch {
    {{fetch_choice}}
}

{{fetch_states}}

// Passes over the bytes after the last whole cell: to put a cell of padding behind them, and later
// to take it away again.
{{tail_states}}

state pc_remove_padding {
    pkt.advance({{cell_bits}});
    transition accept;
}

{{cipher_states}}
