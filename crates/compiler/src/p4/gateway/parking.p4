// The registers that hold the frames, and ingress's share of a lap's {{rounds_per_pass}}.
//
// A slot is {{rows}} rows of {{banks}} cells, and each bank of cells has a stage. A cell's address is the
// count of the bytes after it. Every cell that a frame fetches is one that it wrote, so nothing of
// the slot's last frame can come out.

#define PC_ROW {{to_index}}(hdr.loop.slot[{{slot_top}}:0] ++ hdr.loop.left[{{row_top}}:7])

// The table that works one register.
#define PC_ACCESS(NAME, BANK) \
    table NAME##_access { \
        key = { md.access: ternary; hdr.loop.left[6:4]: ternary; } \
        actions = { NAME##_park; NAME##_trade; NAME##_fetch; NoAction; } \
        const entries = { \
            (PC_PARKS, _): NAME##_park(); \
            (PC_TRADES, BANK): NAME##_trade(); \
            (PC_FETCHES, _): NAME##_fetch(); \
        } \
        const default_action = NoAction(); \
    }

%if tofino
#define PC_WORD(NAME, BANK, STAGE, PARKED, IN_HAND) \
    Register<bit<32>, bit<{{index_bits}}>>({{all_rows}}) NAME; \
    RegisterAction<bit<32>, bit<{{index_bits}}>, bit<32>>(NAME) NAME##_put = { \
        void apply(inout bit<32> value) { value = PARKED; } \
    }; \
    RegisterAction<bit<32>, bit<{{index_bits}}>, bit<32>>(NAME) NAME##_swap = { \
        void apply(inout bit<32> value, out bit<32> old) { old = value; value = IN_HAND; } \
    }; \
    RegisterAction<bit<32>, bit<{{index_bits}}>, bit<32>>(NAME) NAME##_take = { \
        void apply(inout bit<32> value, out bit<32> old) { old = value; value = 0; } \
    }; \
    action NAME##_park() { NAME##_put.execute(PC_ROW); } \
    action NAME##_trade() { IN_HAND = NAME##_swap.execute(PC_ROW); } \
    action NAME##_fetch() { PARKED = NAME##_take.execute(PC_ROW); } \
    @hidden @stage(STAGE) PC_ACCESS(NAME, BANK)
%else
#define PC_JOIN(CELL) CELL.w0a ++ CELL.w0b ++ CELL.w1a ++ CELL.w1b
#define PC_SPLIT(CELL) CELL.w0a = old[127:96]; CELL.w0b = old[95:64]; CELL.w1a = old[63:32]; CELL.w1b = old[31:0]

#define PC_BANK(NAME, BANK, PARKED) \
    register<bit<128>>({{all_rows}}) NAME; \
    action NAME##_park() { NAME.write(PC_ROW, PC_JOIN(PARKED)); } \
    action NAME##_trade() { NAME.read(old, PC_ROW); NAME.write(PC_ROW, PC_JOIN(hdr.cell)); PC_SPLIT(hdr.cell); } \
    action NAME##_fetch() { NAME.read(old, PC_ROW); NAME.write(PC_ROW, 0); PC_SPLIT(PARKED); } \
    @hidden PC_ACCESS(NAME, BANK)
%end

// Decides what the pass does with the registers. Without a ticket it does nothing.
control PcChooseAccess(in pc_loop_h loop, inout pc_metadata_t md) {
    action choose(bit<8> access) {
        md.access = access;
    }

    @hidden{{stage1}}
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
            (PC_FINISH, PC_SEAL, _): choose(PC_TRADES);
            (PC_FETCH, _, _): choose(PC_FETCHES);
            (PC_LAST_FETCH, _, _): choose(PC_FETCHES);
        }
        const default_action = choose(PC_IDLE);
    }

    apply {
        accesses.apply();
    }
}

// The registers' tables and the rounds' take turns, since the compiler keeps them in this order.
// The rounds run on every lap. Before the first permutation and after the last they do no harm.
control PcParkAndPermute(inout pc_headers_t hdr, inout pc_metadata_t md) {
%unless tofino
    bit<128> old;

%end
    {{registers}}

    {{ingress_rounds}}
}

// Takes out of the packet what is now in the registers.
control PcShorten(inout pc_headers_t hdr, in pc_metadata_t md) {
    action shed_row() {
        {{shed_row}}
    }

    action shed_cell() {
        hdr.cell.setInvalid();
    }

    @hidden
    table sheds {
        key = {
            md.access:    ternary;
            hdr.loop.lap: ternary;
        }
        actions = { shed_row; shed_cell; NoAction; }
        const entries = {
            (PC_PARKS, _): shed_row();
            {{shedding_laps}}
            (_, PC_FINISH): shed_cell();
        }
        const default_action = NoAction();
    }

    apply {
        sheds.apply();
    }
}
