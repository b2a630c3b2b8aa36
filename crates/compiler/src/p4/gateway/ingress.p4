// Ingress. The two branches share stages:
//
//     if (PC_IS_LOOPING(hdr.pc)) {
//         lap.apply(...);
//     } else {
//         arrive.apply(...);
//         if (md.pc.is_yours == 1) {
//             ...  // your tables, which pick the egress port or drop the frame
//         }
//         depart.apply(...);
//     }
//     verdict.apply(...);

control GatewayLap(
        inout pc_headers_t hdr,
        inout pc_metadata_t md,
%if tofino
        in PortId_t ingress_port,
        in ingress_intrinsic_metadata_from_parser_t prsr_md) {
%else
        in standard_metadata_t std_md) {
%end
    PcLease() lease;
    PcFindKey() find_key;
%unless aegis
    PcJoinHeader() join_header;
    PcBeginRounds() begin_rounds;
%end
    PcReadHeader() read_header;
    PcMakeNonce() make_nonce;
    PcPrepare() prepare;
    PcChooseAccess() choose_access;
    PcCheck() check;
    PcParkAndPermute() park_and_permute;
    PcShorten() shorten;

    action stay() {
        md.kind = PC_LOOPING;
%if tofino
        md.loop_port = ingress_port;
%end
    }
%if pipes

    action go_home(PortId_t port) {
        md.kind = PC_LOOPING;
        md.loop_port = port;
    }

    // Each pipe has its own registers, so all of a sender's frames end in the one with its window.
    @hidden
    table homes {
        key = {
            hdr.loop.lap:    ternary;
            hdr.loop.job:    ternary;
            hdr.loop.sender: ternary;
            hdr.loop.slot:   ternary;
        }
        actions = { go_home; stay; }
        const entries = {
            {{homes}}
        }
        const default_action = stay();
    }
%end

    apply {
%if tofino
        lease.apply(hdr.loop, PC_NOW(prsr_md), prsr_md.parser_err);
        find_key.apply(hdr.loop, md, prsr_md.global_tstamp[47:28]);
%else
        lease.apply(hdr.loop, PC_NOW(std_md), std_md.parser_error == error.NoError ? 16w0 : 16w1);
        find_key.apply(hdr.loop, md, std_md.ingress_global_timestamp[37:18]);
%end
%unless aegis
        join_header.apply(hdr.loop, md);
%end
        if (hdr.loop.lap == {{first_lap}} && hdr.loop.job == PC_SEAL) {
%if tofino
            make_nonce.apply(hdr, md, ingress_port[8:7]);
%else
            make_nonce.apply(hdr, md, 0);
%end
        } else if (hdr.sealed.isValid()) {
            read_header.apply(hdr, md);
        } else {
            prepare.apply(hdr, md);
        }
        choose_access.apply(hdr.loop, md);
        check.apply(hdr, md);
%unless aegis
        begin_rounds.apply(hdr, md);
%end
        park_and_permute.apply(hdr, md);
        shorten.apply(hdr, md);
%if pipes
        homes.apply();
%else
        stay();
%end
    }
}

%if tofino
// A frame that has a slot must not wait behind new ones, or be dropped for them.
const QueueId_t PC_NEW_QUEUE  = 0;
const QueueId_t PC_BUSY_QUEUE = {{busy_queue}};

control GatewayVerdict(
        inout pc_headers_t hdr,
        in pc_metadata_t md,
        in bit<16> parser_err,
        inout ingress_intrinsic_metadata_for_deparser_t dprsr_md,
        inout ingress_intrinsic_metadata_for_tm_t tm_md) {
    action send_as(bit<8> kind) {
        hdr.bridge.setValid();
        hdr.bridge.kind = kind;
        tm_md.bypass_egress = 0;
    }

    // Egress is told no length for a packet that is cut through.
    action send_round(QueueId_t queue) {
        send_as(PC_LOOPING);
        tm_md.ucast_egress_port = md.loop_port;
        tm_md.qid = queue;
        tm_md.disable_ucast_cutthru = 1;
    }

    action recirculate_frame() { send_round(PC_BUSY_QUEUE); }
    action recirculate_new() { send_round(PC_NEW_QUEUE); }

    action send_to_group(bit<8> kind) {
        send_as(kind);
        invalidate(tm_md.ucast_egress_port);
    }
%else
control GatewayVerdict(inout pc_headers_t hdr, inout pc_metadata_t md, inout standard_metadata_t std_md) {
    bit<1> parser_err = std_md.parser_error == error.NoError ? 1w0 : 1w1;

    action send_as(bit<8> kind) {
        md.kind = kind;
        md.is_ours = kind == PC_LOOPING ? 1w1 : 1w0;
    }

    action recirculate_frame() {
        send_as(PC_LOOPING);
        std_md.egress_spec = PC_LOOP_PORT;
        // In egress, packet_length also counts the headers that ingress has added.
        md.size = std_md.packet_length > 0xffff ? 0xffff : std_md.packet_length[15:0];
    }

    action recirculate_new() { recirculate_frame(); }
    action send_to_group(bit<8> kind) { send_as(kind); }
%end

    PcTallyLinks() tally_links;

    action add_loop_header(bit<8> lap) {
        hdr.loop.setValid();
        hdr.state.setValid();
        hdr.loop.lap = lap;
        hdr.loop.ethertype = PC_ETHERTYPE;
        hdr.loop.reason = PC_NONE;
    }

    action enter(bit<8> lap, bit<8> job) {
        add_loop_header(lap);
        hdr.loop.job = job;
        recirculate_new();
    }

    // Your tables have sent a frame to a recirculation port. It comes back to them as an ordinary one.
    action send_back() {
        add_loop_header(PC_RETURN);
        send_as(PC_LOOPING);
    }

    action enter_to_seal() {
        bit<9> port = {{egress_port}};
        enter(PC_ENTER, PC_SEAL);
        hdr.loop.port = port;
        hdr.loop.key_id = md.key_id;
    }

    action enter_to_open(bit<8> lap) {
        enter(lap, PC_OPEN);
        hdr.loop.port = md.arrival_port;
    }

    action send_sealed() {
        send_as(PC_SEALED);
        hdr.loop.setInvalid();
        hdr.state.setInvalid();
    }

    {{drops}}

    @hidden
    table verdict {
        key = {
            parser_err: ternary;
            md.reason:  ternary;
            md.kind:    ternary;
            md.access:  ternary;
            md.to:      ternary;
            {{egress_port}}: ternary;
        }
        actions = {
            recirculate_frame; recirculate_new; enter_to_seal; enter_to_open;
            send_as; send_back; send_to_group; send_sealed; drop;
        }
        const entries = {
            {{ingress_drops}}
            (0, _, PC_LOOPING, PC_WAITS, _, _): recirculate_new();
            (0, _, PC_LOOPING, _, _, _): recirculate_frame();
            (0, _, PC_UNOPENED, _, _, _): enter_to_open(PC_ENTER);
            (0, _, PC_UNSORTED, _, _, _): enter_to_open(PC_SORT);
            (0, _, PC_ORDERED, _, _, _): enter_to_open(PC_COMMAND);
            (0, _, PC_CONTROL, _, _, _): send_as(PC_CONTROL);
            (0, _, PC_SEALED, _, PC_SEALED_PORT, _): send_sealed();
            (0, _, PC_SEALED, _, _, _): drop(PC_WRONG_PORT);
            (0, _, PC_OPENED, _, _, PC_NO_PORT): send_to_group(PC_OPENED);
            (0, _, _, _, _, PC_NO_PORT): send_to_group(PC_CLEAR);
            (0, _, PC_CLEAR, _, PC_SEALED_PORT, _): drop(PC_WRONG_PORT);
            (0, _, _, _, PC_SEALED_PORT, _): enter_to_seal();
            (0, _, PC_OPENED, _, _, _): send_as(PC_OPENED);
            {{sent_back}}
            (0, _, _, _, _, _): send_as(PC_CLEAR);
        }
        const default_action = drop(PC_TRUNCATED);
    }

    apply {
        tally_links.apply(hdr, md);
        verdict.apply();
    }
}
