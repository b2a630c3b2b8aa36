Register<pc_group_t, bit<16>>({{group_cells}}) groups{{half}};
RegisterAction<pc_group_t, bit<16>, bit<32>>(groups{{half}}) raise{{half}} = {
    void apply(inout pc_group_t group, out bit<32> newest) {
        newest = 0;
        if (group.key_id != (bit<32>) hdr.loop.key_id || hdr.counter.value > group.last) {
            group.last = hdr.counter.value | 31;
        } else {
            newest = group.last;
            group.last = group.last | 31;  // if the cell was never used
        }
        group.key_id = (bit<32>) hdr.loop.key_id;
    }
};
