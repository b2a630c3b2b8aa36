// {{algorithm}}, at {{rounds_per_pass}} a pass.

// The three stages before a lap's rounds: moves a block in or out of the state.
control PcPrepare(inout pc_headers_t hdr, inout pc_metadata_t md) {
    // The mask covers the block's bytes of payload, which get this much key stream.
    action copy_stream({{mask_parameters}}) {
        {{copy_stream}}
    }

    // Ciphertext replaces the state's bytes, where plaintext is XORed into them.
    action take_stream({{mask_parameters}}) {
        {{copy_stream}}
        {{clear_stream}}
    }

    action copy_tag() {
        hdr.cell.w0a = hdr.state.x3a; hdr.cell.w0b = hdr.state.x3b;
        hdr.cell.w1a = hdr.state.x4a; hdr.cell.w1b = hdr.state.x4b;
    }

    action compare_tag() {
        hdr.cell.w0a = hdr.cell.w0a ^ hdr.state.x3a; hdr.cell.w0b = hdr.cell.w0b ^ hdr.state.x3b;
        hdr.cell.w1a = hdr.cell.w1a ^ hdr.state.x4a; hdr.cell.w1b = hdr.cell.w1b ^ hdr.state.x4b;
    }

    @hidden{{stage0}}
    table squeeze {
        key = {
            hdr.loop.lap:    ternary;
            hdr.loop.job:    ternary;
            hdr.loop.length: ternary;
        }
        actions = { copy_stream; take_stream; copy_tag; compare_tag; NoAction; }
        const entries = {
            {{mask_entries}}
            (PC_FINISH, PC_SEAL, _): copy_tag();
            (PC_FINISH, PC_OPEN, _): compare_tag();
        }
        const default_action = NoAction();
    }

    action add_padding() {
        hdr.cell.w0a = {{padding}}000000; hdr.cell.w0b = 0;
        hdr.cell.w1a = 0; hdr.cell.w1b = 0;
    }

    {{absorbing_actions}}

    // No packet that holds a rebuilt frame has anything secret in it.
    action finish() {
        hdr.cell.w0a = hdr.cell.w0a ^ md.y3a; hdr.cell.w0b = hdr.cell.w0b ^ md.y3b;
        hdr.cell.w1a = hdr.cell.w1a ^ md.y4a; hdr.cell.w1b = hdr.cell.w1b ^ md.y4b;
        {{wipe_state}}
    }

    @hidden{{stage1}}
    table absorb {
        key = { hdr.loop.lap: ternary; }
        actions = { add_padding; {{absorbing_names}} finish; NoAction; }
        const entries = {
            {{absorb_entries}}
            PC_FINISH: finish();
        }
        const default_action = NoAction();
    }

    apply {
        squeeze.apply();
        absorb.apply();
    }
}

// The last step before the rounds.
control PcBeginRounds(inout pc_headers_t hdr, inout pc_metadata_t md) {
    action add_constants(bit<32> round, bit<32> domain) {
        {{constant_half}} = {{constant_half}} ^ round;
        {{domain_half}} = {{domain_half}} ^ domain;
    }

    action begin_state(bit<32> round) {
        {{initial_state}}
        hdr.state.x3a = hdr.cell.w0a; hdr.state.x3b = hdr.cell.w0b;
        hdr.state.x4a = hdr.cell.w1a; hdr.state.x4b = hdr.cell.w1b;
    }

    @hidden{{stage2}}
    table constants {
        key = { hdr.loop.lap: ternary; }
        actions = { add_constants; begin_state; NoAction; }
        const entries = {
            {{first_constants}}
        }
        const default_action = NoAction();
    }

    apply {
        constants.apply();
    }
}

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
    PC_REGISTER(NAME, PARKED) \
    PC_ON_REGISTER(NAME, NAME##_swap, old = value; value = IN_HAND) \
    action NAME##_trade() { IN_HAND = NAME##_swap.execute(PC_ROW); } \
    @hidden @stage(STAGE) PC_ACCESS(NAME, BANK)
%else
#define PC_BANK(NAME, BANK, PARKED) \
    PC_REGISTER(NAME, PARKED) \
    action NAME##_trade() { NAME.read(old, PC_ROW); NAME.write(PC_ROW, PC_JOIN(hdr.cell)); PC_SPLIT(hdr.cell); } \
    @hidden PC_ACCESS(NAME, BANK)
%end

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
