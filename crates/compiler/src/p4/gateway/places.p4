action find_group{{half}}(bit<32> mark) {
%if tofino
    md.newest = raise{{half}}.execute({{group_cell}});
%else
    groups.read(group, PC_CELL);
    value = group[47:32] == hdr.loop.key_id ? group[31:0] : 0;
    md.newest = hdr.counter.value > value ? 0 : value;
    groups.write(PC_CELL, hdr.loop.key_id ++ (md.newest == 0 ? hdr.counter.value | 31 : value));
%end
    md.mark = mark;
    md.group = hdr.counter.value | 31;
    md.seen = mark;
}

@hidden
table places{{half}} {
    key = { hdr.counter.value[4:0]: ternary; }
    actions = { find_group{{half}}; NoAction; }
    const entries = {
        {{marks}}
    }
    const default_action = NoAction();
}
