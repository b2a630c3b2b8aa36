// The registers that hold the frames.
//
// A slot is {{rows}} rows of {{banks}} banks, and each bank has a stage. A cell's address is the
// count of the bytes after it. Every cell that a frame fetches is one that it wrote, so nothing of
// the slot's last frame can come out.

#define PC_ROW {{to_index}}(hdr.loop.slot[{{slot_top}}:0] ++ hdr.loop.left[{{row_top}}:7])

%if tofino
#define PC_ON_REGISTER(REGISTER, NAME, BODY) \
    RegisterAction<bit<32>, bit<{{index_bits}}>, bit<32>>(REGISTER) NAME = { \
        void apply(inout bit<32> value, out bit<32> old) { BODY; } \
    };

// A register, and the actions that fill and empty it.
#define PC_REGISTER(NAME, PARKED) \
    Register<bit<32>, bit<{{index_bits}}>>({{all_rows}}) NAME; \
    RegisterAction<bit<32>, bit<{{index_bits}}>, bit<32>>(NAME) NAME##_put = { \
        void apply(inout bit<32> value) { value = PARKED; } \
    }; \
    PC_ON_REGISTER(NAME, NAME##_take, old = value; value = 0) \
    action NAME##_park() { NAME##_put.execute(PC_ROW); } \
    action NAME##_fetch() { PARKED = NAME##_take.execute(PC_ROW); }
%else
#define PC_JOIN(CELL) CELL.w0a ++ CELL.w0b ++ CELL.w1a ++ CELL.w1b
#define PC_SPLIT(CELL) CELL.w0a = old[127:96]; CELL.w0b = old[95:64]; CELL.w1a = old[63:32]; CELL.w1b = old[31:0]

// A register, and the actions that fill and empty it.
#define PC_REGISTER(NAME, PARKED) \
    register<bit<128>>({{all_rows}}) NAME; \
    action NAME##_park() { NAME.write(PC_ROW, PC_JOIN(PARKED)); } \
    action NAME##_fetch() { NAME.read(old, PC_ROW); NAME.write(PC_ROW, 0); PC_SPLIT(PARKED); }
%end

// Decides what the pass does with the registers. Without a ticket it does nothing.
control PcChooseAccess(in pc_loop_h loop, inout pc_metadata_t md) {
    action choose(bit<8> access) {
        md.access = access;
    }

    @hidden{{access_stage}}
    table accesses {
        key = {
            loop.lap:    ternary;
            loop.job:    ternary;
            loop.ticket: ternary;
        }
        actions = { choose; }
        const entries = {
            (PC_CLAIM &&& {{claim_mask}}, _, 0): choose(PC_WAITS);
            (_, _, 0): choose(PC_IDLE);
            (PC_CLAIM &&& {{claim_mask}}, _, _): choose(PC_PARKS);
            (PC_PARK, _, _): choose(PC_PARKS);
            {{trading_laps}}
            (PC_FETCH, _, _): choose(PC_FETCHES);
            (PC_LAST_FETCH, _, _): choose(PC_FETCHES);
        }
        const default_action = choose(PC_IDLE);
    }

    apply {
        accesses.apply();
    }
}
