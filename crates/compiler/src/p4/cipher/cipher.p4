// {{name}} as a block for a {{target}} program: encrypts clear cipher frames and decrypts
// encrypted ones, with payloads of 1 to {{max_payload}} bytes. example.p4 shows its use.
//
// A stream cipher hides a payload but DOES NOT DETECT CHANGES to it, and this block decrypts for
// whoever can send it a frame. The program around it decides who that is.

#ifndef PLANECRYPT_CIPHER_P4
#define PLANECRYPT_CIPHER_P4

#include "headers.p4"
#include "parsers.p4"
#include "loop.p4"
#include "admit.p4"
#include "load.p4"
#include "rounds.p4"
#include "finish.p4"

// Apply this to every frame with PC_ETHERTYPE. One without a valid hdr.loop is new, and must have
// its egress port in tm_md by now. Do not change tm_md afterwards, and never mirror these frames:
// a frame that bypasses egress would leave with its state.
control CipherIngress(
        inout pc_headers_t hdr,
        inout pc_metadata_t md,
        in PortId_t ingress_port,
        in bit<16> parser_err,
        inout ingress_intrinsic_metadata_for_deparser_t dprsr_md,
        inout ingress_intrinsic_metadata_for_tm_t tm_md) {
    PcCheckOrigin() check_origin;
    PcAdmit() admit;
    PcLoad() load;
    PcIngressRounds() rounds;
%unless egress_finishes
    PcFinish() finish;
%end
    Counter<bit<64>, pc_reason_t>({{reason_count}}, CounterType_t.PACKETS) drops;

    action recirculate() {
        hdr.loop.lap = hdr.loop.lap + 1;
        tm_md.ucast_egress_port = md.loop_port;
        tm_md.bypass_egress = 0;
    }

%if egress_finishes
    // Egress finishes the last block, and removes the state and the loop header.
    action deliver() {
        hdr.loop.lap = hdr.loop.lap + 1;
        tm_md.ucast_egress_port = hdr.loop.port;
        tm_md.bypass_egress = 0;
    }
%else
    action deliver() {
        tm_md.ucast_egress_port = hdr.loop.port;
        hdr.loop.setInvalid();
%if interleaved
        {{release_held}}
%end
    }
%end

    action drop(pc_reason_t reason) {
        dprsr_md.drop_ctl = 1;
        drops.count(reason);
    }

    @hidden
    table verdict {
        key = {
            md.forged:     ternary;
            parser_err:    ternary;
            md.reason:     ternary;
            hdr.loop.lap:  ternary;
            hdr.loop.rows: range;
        }
        actions = { recirculate; deliver; drop; }
        const entries = {
            (1, _, _, _, _): drop(PC_FORGED_LOOP);
%if egress_finishes
            (0, 0, PC_NONE, {{finish_lap}} - 1, 1..4): deliver();
%if interleaved
            (0, 0, PC_NONE, {{finish_lap}}, 1..4): deliver();
%end
%else
            (0, 0, PC_NONE, _, 0): deliver();
%end
            (0, 0, PC_NONE, _, _): recirculate();
            (0, 0, PC_BAD_HEADER, _, _): drop(PC_BAD_HEADER);
            (0, 0, PC_WRONG_ALGORITHM, _, _): drop(PC_WRONG_ALGORITHM);
            (0, 0, PC_BAD_LENGTH, _, _): drop(PC_BAD_LENGTH);
            (0, 0, PC_NO_SEED, _, _): drop(PC_NO_SEED);
            (0, 0, PC_UNKNOWN_KEY, _, _): drop(PC_UNKNOWN_KEY);
        }
        const default_action = drop(PC_TRUNCATED);
    }

    apply {
        if (hdr.loop.isValid()) {
            check_origin.apply(md, ingress_port);
        }
        if (hdr.x0.isValid()) {
            rounds.apply(hdr);
%if interleaved
        } else if (!hdr.loop.isValid()) {
            admit.apply(hdr, md, ingress_port, tm_md.ucast_egress_port);
            if (md.reason == PC_NONE) {
                load.apply(hdr, md);
            }
%unless egress_finishes
        } else if (md.k0.isValid()) {
            finish.apply(hdr, md);
%end
%else
        } else if (hdr.cipher.isValid()) {
            if (!hdr.loop.isValid()) {
                admit.apply(hdr, md, ingress_port, tm_md.ucast_egress_port);
%unless egress_finishes
            } else {
                finish.apply(hdr, md);
%end
            }
            if (md.reason == PC_NONE && hdr.loop.rows != 0) {
                load.apply(hdr, md);
            }
%end
        }
        verdict.apply();
    }
}

// Apply this to every frame with a valid hdr.loop, and do nothing else to such a frame.
control CipherEgress(
        inout pc_headers_t hdr,
        inout pc_metadata_t md,
        in PortId_t egress_port,
        in bit<16> parser_err,
        inout egress_intrinsic_metadata_for_deparser_t dprsr_md) {
    PcCheckDestination() check_destination;
    PcEgressRounds() rounds;
%if egress_finishes
    PcFinish() finish;
%end
    Counter<bit<64>, pc_reason_t>({{reason_count}}, CounterType_t.PACKETS) egress_drops;

%if egress_finishes
    action leave_loop() {
        hdr.loop.setInvalid();
%if interleaved
        {{release_held}}
%end
    }

    action drop(pc_reason_t reason) {
        dprsr_md.drop_ctl = 1;
        egress_drops.count(reason);
    }

    @hidden
    table verdict {
        key = {
            parser_err:    ternary;
            md.reason:     ternary;
            hdr.loop.rows: ternary;
            md.leaving:    ternary;
        }
        actions = { leave_loop; drop; NoAction; }
        const entries = {
            (0, PC_NONE, 0, _): leave_loop();
            (0, PC_NONE, _, 0): NoAction();
            (0, PC_NONE, _, 1): drop(PC_LEAVING_LOOP);
            (0, PC_UNKNOWN_KEY, _, _): drop(PC_UNKNOWN_KEY);
        }
        const default_action = drop(PC_TRUNCATED);
    }
%else
    {{egress_fence}}
%end

    apply {
        check_destination.apply(md, egress_port);
        if (hdr.x0.isValid()) {
            rounds.apply(hdr);
%if egress_finishes
        } else if (md.k0.isValid()) {
            finish.apply(hdr, md);
%end
        }
        verdict.apply();
    }
}

#endif
