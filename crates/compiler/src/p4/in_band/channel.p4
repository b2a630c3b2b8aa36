// The in-band channel: sealed frames that read and write the registers in registers.p4.
//
// The Ascon block opens a request and sends it to PC_LOOP_PORT, so a channel frame from that port
// has had its tag checked. Send nothing else there. The request is turned into its reply in place,
// and the Ascon block seals that.

#ifndef PLANECRYPT_CHANNEL_P4
#define PLANECRYPT_CHANNEL_P4

#include "ascon.p4"

// The version, and the kind of message.
{{kinds}}

// What a frame may do to the registers.
typedef bit<8> pc_access_t;
const pc_access_t PC_NO_ACCESS   = 0;
const pc_access_t PC_FULL_ACCESS = 1;
const pc_access_t PC_COPY_ACCESS = 2;  // read, and turn each operation into a write for a peer

// The operations follow this.
header pc_channel_h {
    bit<8>  kind;
    bit<16> reply_key;
    bit<4>  unused;
    bit<12> slot;      // where the switch notes the ticket if the request commits
    bit<32> epoch0;    // random, and new at each start of the switch
    bit<32> epoch1;
    bit<32> sequence;  // a request commits only if this many have committed before it
    bit<32> ticket;
    bit<32> commits;   // in a reply, how many had
    bit<32> noted;     // in a stale reply, the ticket in the slot
}

control Channel(
        inout pc_channel_h channel,
        in pc_ethernet_h ethernet,
        inout pc_ethernet_h outer,
        inout pc_metadata_t md,
        inout pc_access_t access,
%if tofino
        in PortId_t ingress_port,
        in bit<16> parser_err,
        inout PortId_t egress_port) {
    bit<1> is_newer;

    Register<bit<32>, bit<1>>(1, 0) commits;
    RegisterAction<bit<32>, bit<1>, bit<32>>(commits) count_if_next = {
        void apply(inout bit<32> value, out bit<32> before) {
            before = value;
            if (value == channel.sequence) {
                value = value + 1;
            }
        }
    };
    RegisterAction<bit<32>, bit<1>, bit<32>>(commits) read_commits = {
        void apply(inout bit<32> value, out bit<32> result) {
            result = value;
        }
    };

    Register<bit<32>, bit<12>>({{slots}}, 0) tickets;
    RegisterAction<bit<32>, bit<12>, bit<32>>(tickets) write_ticket = {
        void apply(inout bit<32> value) {
            value = channel.ticket;
        }
    };
    RegisterAction<bit<32>, bit<12>, bit<32>>(tickets) read_ticket = {
        void apply(inout bit<32> value, out bit<32> result) {
            result = value;
        }
    };

    // A logical clock: above the number of every copy that the switch has sent or applied.
    Register<bit<32>, bit<1>>(1, 0) clock;
    RegisterAction<bit<32>, bit<1>, bit<32>>(clock) tick = {
        void apply(inout bit<32> value, out bit<32> result) {
            value = value |+| 1;
            result = value;
        }
    };
    RegisterAction<bit<32>, bit<1>, bit<1>>(clock) catch_up = {
        void apply(inout bit<32> value, out bit<1> result) {
            result = 0;
            if (channel.sequence > value) {
                value = channel.sequence;
                result = 1;
            }
        }
    };

    Counter<bit<64>, bit<1>>(1, CounterType_t.PACKETS) stale;
%else
        inout standard_metadata_t std_md) {
    bit<9> ingress_port = std_md.instance_type == PC_RECIRCULATED ? PC_LOOP_PORT : std_md.ingress_port;
    bit<1> parser_err = std_md.parser_error == error.NoError ? 1w0 : 1w1;
    bit<1> is_newer;
    bit<32> now;

    register<bit<32>>(1) commits;
    register<bit<32>>({{slots}}) tickets;
    // A logical clock: above the number of every copy that the switch has sent or applied.
    register<bit<32>>(1) clock;
    counter(1, CounterType.packets) stale;
%end
    bit<1> is_current;

    action refuse(pc_reason_t reason) {
        md.reason = reason;
    }

    @hidden
    table kinds {
        key = {
            parser_err:   ternary;
            ingress_port: ternary;
            channel.kind: ternary;
        }
        actions = { refuse; NoAction; }
        const entries = {
            (0, PC_LOOP_PORT, PC_REQUEST): NoAction();
            (0, PC_LOOP_PORT, PC_COPY): NoAction();
%if tofino
            // Another pipe has other registers, which no request has written.
            (0, PC_LOOP_PORT &&& 0x180, PC_TRIGGER): NoAction();
%else
            (0, _, PC_TRIGGER): NoAction();
%end
            (0, PC_LOOP_PORT, _): refuse(PC_BAD_HEADER);
        }
        const default_action = refuse(PC_UNSEALED_CONTROL);
    }

    action current() {
        is_current = 1;
    }

    action announce(bit<32> epoch0, bit<32> epoch1) {
        is_current = 0;
        channel.epoch0 = epoch0;
        channel.epoch1 = epoch1;
    }

    // One entry for the epoch, and a default action that announces the same one.
    table epochs {
        key = {
            channel.epoch0: exact;
            channel.epoch1: exact;
        }
        actions = { current; @defaultonly announce; }
        default_action = announce(0, 0);
        size = 2;
    }

    action try_commit() {
%if tofino
        channel.commits = count_if_next.execute(0);
%else
        @atomic {
            commits.read(channel.commits, 0);
            commits.write(0, channel.commits == channel.sequence ? channel.commits + 1 : channel.commits);
        }
%end
    }

    action pass_over() {
%if tofino
        channel.commits = read_commits.execute(0);
%else
        commits.read(channel.commits, 0);
%end
        is_current = 0;
    }

    // The count must not wrap, or old requests would be next again.
    @hidden
    table order {
        key = {
            is_current:       ternary;
            channel.sequence: ternary;
        }
        actions = { try_commit; pass_over; }
        const entries = {
            (_, 0xffffffff): pass_over();
            (1, _): try_commit();
            (0, _): pass_over();
        }
    }

    action commit() {
%if tofino
        write_ticket.execute(channel.slot);
%else
        tickets.write((bit<32>) channel.slot, channel.ticket);
%end
        channel.kind = PC_DONE_REPLY;
        access = PC_FULL_ACCESS;
    }

    // A replay, a retry or a late request. It changes nothing, and its reply tells what has.
    action decline() {
%if tofino
        channel.noted = read_ticket.execute(channel.slot);
%else
        tickets.read(channel.noted, (bit<32>) channel.slot);
%end
        channel.kind = PC_STALE_REPLY;
        stale.count(0);
    }

    // The two actions share a register, which the assembler accepts only within one table.
    @hidden
    table outcome {
        key = { is_current: ternary; }
        actions = { commit; decline; }
        const entries = {
            1: commit();
            0: decline();
        }
    }

    action send_sealed(bit<9> port) {
        {{channel_port}} = port;
        md.seal = 1;
        outer.setValid();
        outer.dst = ethernet.src;
        outer.src = ethernet.dst;
    }

    action reply(bit<9> port) {
        send_sealed(port);
        md.key_id = channel.reply_key;
    }

    table clients {
        key = { ethernet.src: exact; }
        actions = { reply; }
        default_action = reply(1);
        size = 256;
    }

    action send_copy(bit<9> port, bit<16> key_id, bit<32> epoch0, bit<32> epoch1) {
        send_sealed(port);
        md.key_id = key_id;
        announce(epoch0, epoch1);
        access = PC_COPY_ACCESS;
    }

    // The ports that may trigger a copy, such as the packet generator's, and where it goes.
    table peers {
        key = { ingress_port: exact; }
        actions = { send_copy; @defaultonly refuse; }
        const default_action = refuse(PC_UNSEALED_CONTROL);
        size = 16;
    }

    action number_copy() {
        channel.kind = PC_COPY;
%if tofino
        channel.sequence = tick.execute(0);
%else
        @atomic {
            clock.read(now, 0);
            channel.sequence = now |+| 1;
            clock.write(0, channel.sequence);
        }
%end
    }

    action compare_clocks() {
%if tofino
        is_newer = catch_up.execute(0);
%else
        @atomic {
            clock.read(now, 0);
            is_newer = channel.sequence > now ? 1w1 : 1w0;
            clock.write(0, channel.sequence > now ? channel.sequence : now);
        }
%end
    }

    apply {
        switch (kinds.apply().action_run) {
            NoAction: {
                if (channel.kind == PC_TRIGGER) {
                    if (peers.apply().hit) {
                        number_copy();
                    }
                } else {
                    epochs.apply();
                    if (channel.kind == PC_REQUEST) {
                        order.apply();
                        clients.apply();
                        if (channel.commits != channel.sequence) {
                            is_current = 0;
                        }
                        outcome.apply();
                    } else if (is_current == 1) {
                        compare_clocks();
                        if (is_newer == 1) {
                            access = PC_FULL_ACCESS;
                            refuse(PC_APPLIED_COPY);
                        } else {
                            refuse(PC_STALE_COPY);
                        }
                    } else {
                        refuse(PC_STALE_COPY);
                    }
                }
            }
        }
    }
}

#endif
