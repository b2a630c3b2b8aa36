// A slot is the room for one frame in the registers, and a pipe has {{slots}} of them.
//
// Whoever claims a slot gets its next ticket, and shows that on every pass. A slot that nobody has
// shown a ticket for in {{lease}} is free again, so a lost packet costs no slot. A packet that was only
// late then finds its ticket void, and touches nothing.
//
// The clock wraps, so a lease that lapsed long ago seems to have very long left. Times are signed,
// since a stateful ALU lets only a signed difference wrap.

const int<32> PC_LEASE = {{lease_ticks}};
%if tofino

struct pc_lease_t {
    int<32> ticket;
    int<32> until;
}
%end

control PcLease(inout pc_loop_h loop, in int<32> now, in bit<16> parser_err) {
%if tofino
    Register<pc_lease_t, bit<16>>({{slots}}) leases;

    RegisterAction<pc_lease_t, bit<16>, bit<32>>(leases) take = {
        void apply(inout pc_lease_t lease, out bit<32> ticket) {
            ticket = 0;
            if (lease.until - now <= 0 || lease.until - now > 2 * PC_LEASE) {
                lease.ticket = lease.ticket + 1;
                lease.until = now + PC_LEASE;
                ticket = (bit<32>) lease.ticket;
            }
        }
    };
    RegisterAction<pc_lease_t, bit<16>, bit<32>>(leases) extend = {
        void apply(inout pc_lease_t lease, out bit<32> ticket) {
            ticket = 0;
            if (lease.ticket == (int<32>) loop.ticket) {
                lease.until = now + PC_LEASE;
                ticket = (bit<32>) lease.ticket;
            }
        }
    };
    RegisterAction<pc_lease_t, bit<16>, bit<32>>(leases) end = {
        void apply(inout pc_lease_t lease, out bit<32> ticket) {
            ticket = 0;
            if (lease.ticket == (int<32>) loop.ticket) {
                lease.until = now - PC_LEASE;
                ticket = (bit<32>) lease.ticket;
            }
        }
    };

    action claim() { loop.ticket = take.execute(loop.slot); }
    action renew() { loop.ticket = extend.execute(loop.slot); }
    action release() { loop.ticket = end.execute(loop.slot); }
%else
    register<bit<64>>({{slots}}) leases;
    bit<64> lease;

    action claim() {
        leases.read(lease, (bit<32>) loop.slot);
        int<32> remaining = (int<32>) lease[31:0] - now;
        bool is_free = remaining <= 0 || remaining > 2 * PC_LEASE;
        loop.ticket = is_free ? lease[63:32] + 1 : 0;
        leases.write((bit<32>) loop.slot, is_free ? loop.ticket ++ (bit<32>) (now + PC_LEASE) : lease);
    }

    action hold_until(int<32> until) {
        leases.read(lease, (bit<32>) loop.slot);
        bool is_mine = lease[63:32] == loop.ticket;
        leases.write((bit<32>) loop.slot, is_mine ? loop.ticket ++ (bit<32>) until : lease);
        loop.ticket = is_mine ? loop.ticket : 0;
    }

    action renew() { hold_until(now + PC_LEASE); }
    action release() { hold_until(now - PC_LEASE); }
%end

    action hold_none() { loop.ticket = 0; }

    @hidden{{stage0}}
    table terms {
        key = {
            parser_err: ternary;
            loop.lap:   ternary;
        }
        actions = { claim; renew; release; hold_none; }
        const entries = {
            (0, PC_MEASURE_PLAIN): hold_none();
            (0, PC_MEASURE_SEALED): hold_none();
            (0, PC_CLAIM &&& {{claim_mask}}): claim();
            (0, PC_LAST_FETCH): release();
            (0, PC_ABORT): release();
            (0, _): renew();
        }
        const default_action = hold_none();
    }

    apply {
        terms.apply();
    }
}
