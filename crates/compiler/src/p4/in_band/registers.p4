// The registers that the channel reads and writes: {{banks}} banks of {{rows}} words.
//
// A frame has one operation for each bank, and they all happen in one pass, so no other frame sees
// a part of them. To use the registers from your own program, make the operations valid, fill them
// in and set the access before Registers is applied. Afterwards, take the values that were read and
// make the operations invalid again.

#ifndef PLANECRYPT_REGISTERS_P4
#define PLANECRYPT_REGISTERS_P4

#include "channel.p4"

{{codes}}

header pc_operations_h {
    {{operation_fields}}
}

control PcBank(inout bit<4> code, in bit<12> row, inout bit<32> word, in pc_access_t access) {
%if tofino
    Register<bit<32>, bit<12>>({{rows}}, 0) words;
    RegisterAction<bit<32>, bit<12>, bit<32>>(words) load = {
        void apply(inout bit<32> value, out bit<32> result) {
            result = value;
        }
    };
    RegisterAction<bit<32>, bit<12>, bit<32>>(words) store = {
        void apply(inout bit<32> value) {
            value = word;
        }
    };

    action read() {
        word = load.execute(row);
    }

    action write() {
        store.execute(row);
    }
%else
    register<bit<32>>({{rows}}) words;

    action read() {
        words.read(word, (bit<32>) row);
    }

    action write() {
        words.write((bit<32>) row, word);
    }
%end

    action copy() {
        read();
        code = PC_WRITE;
    }

    // A trigger is not sealed, so a value in it must never reach the peer.
    @hidden
    table operate {
        key = {
            access: ternary;
            code:   ternary;
        }
        actions = { read; write; copy; NoAction; }
        const entries = {
            (_, PC_NOTHING): NoAction();
            (PC_FULL_ACCESS, PC_READ): read();
            (PC_FULL_ACCESS, PC_WRITE): write();
            (PC_COPY_ACCESS, _): copy();
        }
        const default_action = NoAction();
    }

    apply {
        operate.apply();
    }
}

control Registers(inout pc_operations_h operations, in pc_access_t access) {
    {{bank_instances}}

    apply {
        {{bank_calls}}
    }
}

#endif
