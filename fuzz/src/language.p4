// As much of the language as fits in a small program, for the fuzzer to start from.
#include <core.p4>
#include <v1model.p4>
#define ROTATE(x, n) ((x << n) | (x >> (32 - n)))
#if defined(ROTATE) && 2 * 3 > 5
const bit<32> K = 0x10 + 8w3 ++ 24w1;
#else
#error no
#endif
typedef bit<32> word;
enum bit<8> kind { A = 0, B = 1 }
header h_t { word a; word b; bit<4> c; bit<12> d; int<8> e; bit<8> k; }
header w_t { bit<200> wide; }
struct headers { h_t h; h_t[2] stack; w_t w; }
struct meta { bool flag; word x; }
word twice(in word x) { return x |+| x; }
parser P(packet_in pkt, out headers hdr, inout meta md, inout standard_metadata_t sm) {
    state start {
        pkt.extract(hdr.h);
        transition select(hdr.h.c, pkt.lookahead<bit<8>>()) {
            (0 .. 3, _): more;
            (8 &&& 8, 0xff): wide;
            default: accept;
        }
    }
    state more { pkt.extract(hdr.stack[0]); pkt.advance(8); transition wide; }
    state wide { pkt.extract(hdr.w); transition accept; }
}
control Inner(inout h_t h)(word step) {
    apply { h.b += step; if (h.a == 1) { return; } else if (h.a > 2 && !(h.e < 0)) { exit; } }
}
control I(inout headers hdr, inout meta md, inout standard_metadata_t sm) {
    register<word>(4) cells;
    counter(4, CounterType.packets) seen;
    Inner(7) inner;
    action set(word x) { hdr.h.a[15:8] = (bit<8>) (ROTATE(x, 7) ^ ~K); sm.egress_spec = 2; }
    table t {
        key = { hdr.h.a: ternary; hdr.h.isValid(): exact; }
        actions = { set; NoAction; }
        const entries = { (0 &&& 0xff, true): set(1); }
        default_action = set(2);
    }
    apply {
        switch (t.apply().action_run) { set: { seen.count(1); } default: {} }
        cells.read(md.x, hdr.h.b & 3);
        cells.write(2, twice(md.x) - (md.flag ? 32w1 : hdr.h.b * 3));
        hash(md.x, HashAlgorithm.crc32, 32w0, { hdr.h.a, hdr.h.c ++ hdr.h.d }, 32w9);
        hdr.w.wide[159:128] = hdr.w.wide[31:0] >> hdr.h.c;
        hdr.stack[1] = hdr.h;
        if (hdr.h.k == (bit<8>) kind.B) { mark_to_drop(sm); hdr.w.setInvalid(); }
        inner.apply(hdr.h);
    }
}
control E(inout headers hdr, inout meta md, inout standard_metadata_t sm) {
    apply { if (hdr.h.k == 0) { hdr.h.k = 2; recirculate_preserving_field_list(0); } }
}
control C(inout headers hdr, inout meta md) { apply {} }
control D(packet_out pkt, in headers hdr) { apply { pkt.emit(hdr); } }
V1Switch(P(), C(), I(), E(), C(), D()) main;
