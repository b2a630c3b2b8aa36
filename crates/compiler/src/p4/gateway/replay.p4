// Finds out whether an authentic frame came before, and leaves md.seen at 0 if it did not.
//
// A sender has {{cells}} cells, each for the groups of 32 counters that share a residue. A cell has its
// newest group's last counter, and a bit for each of that group's frames.

control PcCheckReplay(in pc_headers_t hdr, inout pc_metadata_t md) {
%if tofino
    Register<bit<32>, bit<16>>({{window_cells}}, 0) groups;
    RegisterAction<bit<32>, bit<16>, bit<32>>(groups) raise = {
        void apply(inout bit<32> value, out bit<32> newest) {
            newest = 0;
            if (value == 0 || hdr.counter.value > value) {
                value = hdr.counter.value | 31;
            } else {
                newest = value;
            }
        }
    };

    Register<bit<32>, bit<16>>({{window_cells}}, 0) marks;
    RegisterAction<bit<32>, bit<16>, bit<32>>(marks) restart = {
        void apply(inout bit<32> value) {
            value = md.mark;
        }
    };
    RegisterAction<bit<32>, bit<16>, bit<32>>(marks) add = {
        void apply(inout bit<32> value, out bit<32> seen) {
            seen = value & md.mark;
            value = value | md.mark;
        }
    };
%else
    register<bit<32>>({{window_cells}}) groups;
    register<bit<32>>({{window_cells}}) marks;
    bit<32> value;
%end

#define PC_CELL {{to_index}}(hdr.loop.sender ++ hdr.counter.value[12:5])

    action find_group() {
%if tofino
        md.newest = raise.execute(PC_CELL);
%else
        groups.read(value, PC_CELL);
        md.newest = hdr.counter.value > value ? 0 : value;
        groups.write(PC_CELL, md.newest == 0 ? hdr.counter.value | 31 : value);
%end
    }

    action use_mark(bit<32> mark) {
        md.mark = mark;
        md.group = hdr.counter.value | 31;
        md.seen = mark;
    }

    @hidden
    table places {
        key = { hdr.counter.value[4:0]: ternary; }
        actions = { use_mark; }
        const entries = {
            {{marks}}
        }
        const default_action = use_mark(1);
    }

    action start_group() {
%if tofino
        restart.execute(PC_CELL);
%else
        marks.write(PC_CELL, md.mark);
%end
        md.seen = 0;
    }

    action join_group() {
%if tofino
        md.seen = add.execute(PC_CELL);
%else
        marks.read(value, PC_CELL);
        md.seen = value & md.mark;
        marks.write(PC_CELL, value | md.mark);
%end
    }

    apply {
        find_group();
        places.apply();
        if (md.newest == 0) {
            start_group();
        } else if (md.newest == md.group) {
            join_group();
        }
    }
}
