// A key-value cache. A query for a key that is cached goes back with its value; any other goes on.
//
// A row of the registers holds a key, its value, and the last key that was asked of that row. The
// controller reads those samples over the channel, and replaces a key and its value in one write.
%if tofino
// Only queries that arrive in the pipe of PC_LOOP_PORT see those registers; any other misses.
%end

#ifndef PLANECRYPT_CACHE_P4
#define PLANECRYPT_CACHE_P4

#include "registers.p4"

const bit<16> PC_QUERY_ETHERTYPE = {{query_ethertype}};
const bit<8>  PC_GET = {{get}};
const bit<8>  PC_HIT = {{hit}};

header pc_query_h {
    bit<8>  kind;
    bit<4>  unused;
    bit<12> row;  // a hash of the key, from the client
    bit<32> key;  // never 0, which marks an empty row
    bit<32> value0;
    bit<32> value1;
}

control CacheLookUp(in pc_query_h query, inout pc_operations_h operations, inout pc_access_t access) {
    action look_up({{sample_codes}}) {
        access = PC_FULL_ACCESS;
        // While it is invalid, the compiler may keep the query in its containers.
        operations.setValid();
        {{look_up}}
    }

    // Neighbouring rows keep their samples in different banks, so one packet reads several.
    @hidden
    table turns {
        key = {
            query.kind: ternary;
            query.row:  ternary;
        }
        actions = { look_up; NoAction; }
        const entries = {
            {{sample_entries}}
        }
        const default_action = NoAction();
    }

    apply {
        turns.apply();
    }
}

control CacheAnswer(
        inout pc_query_h query,
        inout pc_operations_h operations,
        inout pc_ethernet_h ethernet,
        in bit<9> ingress_port,
        inout bit<9> egress_port) {
    bit<48> client;

    action answer() {
        query.kind = PC_HIT;
        {{answer}}
        ethernet.src = ethernet.dst;
        ethernet.dst = client;
        egress_port = ingress_port;
    }

    apply {
        if (query.kind == PC_GET) {
            client = ethernet.src;
            if (query.key == operations.word{{key_bank}}) {
                answer();
            }
            operations.setInvalid();
        }
    }
}

#endif
