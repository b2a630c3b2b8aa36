// What a link needs of the switch. A process runs its handshake, and the frames stay here. These
// tables do nothing while they are empty.

// A port hands the process 255 packets of each sort in this time, which is about a quarter second.
const int<32> PC_PERIOD = {{period_ticks}};

const bit<32> PC_NO_ERRAND = 0xffffffff;
const bit<32> PC_IN_IPV4   = 4;
const bit<32> PC_IN_IPV6   = 6;
%if tofino

struct pc_budget_t {
    int<32> spent;
    int<32> until;
}

struct pc_count_t {
    bit<32> frames;
    bit<32> key_id;
}
%end

// Deals with a whole frame that is a link's business. It leaves md.seen at 0 for a frame that the
// process sends, at its number in this period for one that is bound for the process, and at its
// carrier for one that has been sealed.
control PcErrands(inout pc_headers_t hdr, inout pc_metadata_t md, in int<32> now, inout bit<9> egress_port) {
%if tofino
    Register<pc_budget_t, bit<16>>({{budgets}}) budgets;
    RegisterAction<pc_budget_t, bit<16>, bit<32>>(budgets) spend = {
        void apply(inout pc_budget_t budget, out bit<32> spent) {
            if (budget.until - now <= 0 || budget.until - now > 2 * PC_PERIOD) {
                budget.spent = 1;
                budget.until = now + PC_PERIOD;
            } else {
                budget.spent = budget.spent + 1;
            }
            spent = (bit<32>) budget.spent;
        }
    };
%else
    register<bit<64>>({{budgets}}) budgets;
    bit<64> old;
%end

    // The loop header stays on, and tells the process of the lap, the link and the time. A secret
    // token tells it from a frame that your own tables send to the CPU port.
    action to_process(
            bit<9> cpu_port, bit<9> link, bit<16> budget,
            bit<16> token0, bit<16> token1, bit<16> token2, bit<16> token3) {
%if tofino
        md.seen = spend.execute(budget);
%else
        budgets.read(old, (bit<32>) budget);
        int<32> remaining = (int<32>) old[31:0] - now;
        bool is_over = remaining <= 0 || remaining > 2 * PC_PERIOD;
        md.seen = is_over ? 1 : old[63:32] + 1;
        budgets.write((bit<32>) budget, md.seen ++ (is_over ? (bit<32>) (now + PC_PERIOD) : old[31:0]));
%end
        egress_port = cpu_port;
        hdr.loop.port = link;
        hdr.loop.ticket = (bit<32>) now;
        hdr.loop.left = token0;
        hdr.loop.slot = token1;
        hdr.loop.key_id = token2;
        hdr.loop.length = token3;
    }

    action from_process(bit<9> port) {
        md.seen = 0;
        egress_port = port;
    }

    action add_udp(bit<32> carrier, bit<32> ports) {
        md.seen = carrier;
        hdr.udp.ports = ports;
        hdr.udp.length = hdr.loop.length + {{udp_overhead}};
        hdr.udp.checksum = 0;
    }

    // The identification falls as the length rises, so all datagrams have one header checksum.
    action in_ipv4(bit<16> start, bit<32> hops_to_checksum, bit<32> src, bit<32> dst, bit<32> ports) {
        add_udp(PC_IN_IPV4, ports);
        hdr.ip.half0 = start;
        hdr.ip.half1 = hdr.loop.length + {{ipv4_overhead}};
        hdr.ip.half2 = (0xffff - {{ipv4_overhead}}) - hdr.loop.length;
        hdr.ip.half3 = 0x4000;  // it must not be fragmented
        hdr.ip.word2 = hops_to_checksum;
        hdr.ip.word3 = src;
        hdr.ip.word4 = dst;
        hdr.ipv6.setInvalid();
    }

    action in_ipv6(
            bit<16> start,
            bit<32> src0, bit<32> src1, bit<32> src2, bit<32> src3,
            bit<32> dst0, bit<32> dst1, bit<32> dst2, bit<32> dst3,
            bit<32> ports) {
        add_udp(PC_IN_IPV6, ports);
        hdr.ip.half0 = start;
        hdr.ip.half1 = 0;
        hdr.ip.half2 = hdr.loop.length + {{udp_overhead}};
        hdr.ip.half3 = PC_UDP ++ 8w{{hop_limit}};
        hdr.ip.word2 = src0; hdr.ip.word3 = src1; hdr.ip.word4 = src2; hdr.ipv6.word5 = src3;
        hdr.ipv6.word6 = dst0; hdr.ipv6.word7 = dst1; hdr.ipv6.word8 = dst2; hdr.ipv6.word9 = dst3;
    }

    action in_ethernet() {
        md.seen = PC_NO_ERRAND;
        hdr.ip.setInvalid();
        hdr.ipv6.setInvalid();
        hdr.udp.setInvalid();
    }

    table errands {
        key = {
            hdr.loop.lap:        ternary @name("lap");
            hdr.loop.port:       ternary @name("port");
            md.looks_sealed:     ternary @name("is_sealed");
            hdr.outer.src[15:0]: ternary @name("command");
        }
        actions = { to_process; from_process; in_ipv4; in_ipv6; @defaultonly in_ethernet; }
        const default_action = in_ethernet();
        size = 512;
    }

    apply {
        errands.apply();
    }
}

// In egress: takes a frame out of the loop if it is too long for its link's path.
control PcLimitLength(inout pc_loop_h loop, in bit<16> length) {
    action over_limit() {
        loop.lap = PC_OVERSIZE;
    }

    table limits {
        key = {
            loop.lap:  ternary @name("lap");
            loop.port: ternary @name("port");
            length:    ternary @name("length");
        }
        actions = { over_limit; @defaultonly NoAction; }
        const default_action = NoAction();
        size = 1024;
    }

    apply {
        limits.apply();
    }
}

// Counts what becomes of each link's frames.
control PcTallyLinks(in pc_headers_t hdr, in pc_metadata_t md) {
%if tofino
    Counter<bit<64>, bit<16>>({{link_counters}}, CounterType_t.PACKETS_AND_BYTES) link_frames;
%else
    counter({{link_counters}}, CounterType.packets_and_bytes) link_frames;
%end

    action count_link_frame(bit<16> index) {
        link_frames.count({{to_index}}index);
    }

    table link_tally {
        key = {
            hdr.loop.isValid(): ternary @name("has_looped");
            hdr.loop.port:      ternary @name("port");
            hdr.loop.job:       ternary @name("job");
            md.reason:          ternary @name("reason");
            md.kind:            ternary @name("kind");
        }
        actions = { count_link_frame; @defaultonly NoAction; }
        const default_action = NoAction();
        size = 1024;
    }

    apply {
        link_tally.apply();
    }
}
