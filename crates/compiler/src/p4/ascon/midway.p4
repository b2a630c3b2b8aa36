// Two permutations of six rounds fit in three laps. The first ends with the second lap's ingress,
// so the block between them is taken there, and egress starts the other.

control PcMidway(inout pc_headers_t hdr, inout pc_metadata_t md) {
    action absorb_padding() {
        hdr.state.x0a = hdr.state.x0a ^ {{padding}}000000;
    }

    action encrypt() {
        md.y0a = hdr.state.x0a ^ hdr.block0.a; md.y0b = hdr.state.x0b ^ hdr.block0.b;
        hdr.state.x0a = hdr.state.x0a ^ hdr.block0.a; hdr.state.x0b = hdr.state.x0b ^ hdr.block0.b;
    }

    action decrypt() {
        md.y0a = hdr.state.x0a ^ hdr.block0.a; md.y0b = hdr.state.x0b ^ hdr.block0.b;
        hdr.state.x0a = hdr.block0.a; hdr.state.x0b = hdr.block0.b;
    }

    action write_block() {
        hdr.block0.a = md.y0a; hdr.block0.b = md.y0b;
    }

    // By now the header names the next lap.
    @hidden
    table mix {
        key = {
            hdr.loop.lap: ternary;
            hdr.loop.job: ternary;
        }
        actions = { absorb_padding; encrypt; decrypt; NoAction; }
        const entries = {
            (PC_HEADER_2, _): absorb_padding();
            (PC_PAIR_2, 0 &&& 1): encrypt();
            (PC_PAIR_2, 1 &&& 1): decrypt();
        }
        const default_action = NoAction();
    }

    apply {
        mix.apply();
        if (hdr.loop.lap == PC_PAIR_2) {
            write_block();
        }
    }
}
