// Finds out whether an authentic frame came before, and leaves md.seen at 0 if it did not.
//
// A sender has {{cells}} cells, each for the groups of 32 counters that share a residue. A cell has its
// newest group's last counter, and a bit for each of that group's frames. It also has the id of
// the key that it was last used under, and is empty under any other. So a window can go to a new
// key's sender as it is, once the old key is gone.
%if tofino

struct pc_group_t {
    bit<32> last;
    bit<32> key_id;
}
%end

control PcCheckReplay(in pc_headers_t hdr, inout pc_metadata_t md) {
%if tofino
    {{group_registers}}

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
    register<bit<48>>({{window_cells}}) groups;
    register<bit<32>>({{window_cells}}) marks;
    bit<48> group;
    bit<32> value;
%end

#define PC_CELL {{to_index}}(hdr.loop.sender ++ hdr.counter.value[12:5])

    {{group_tables}}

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
%if halves
        if (hdr.loop.sender[7:7] == 0) {
            places0.apply();
        } else {
            places1.apply();
        }
%else
        places.apply();
%end
        if (md.newest == 0) {
            start_group();
        } else if (md.newest == md.group) {
            join_group();
        }
    }
}
