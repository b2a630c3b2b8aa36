// The rounds of {{name}}, stage by stage.
//
// The code works on slots, not on fixed words of the state: on each lap the parser puts every word
// in the slot where that lap needs it. An `@in_hash` block does its XOR and rotation in a hash
// unit, so the addition after it fits in the same stage.

control PcIngressRounds(inout pc_headers_t hdr) {
    {{ingress_rounds}}
}

control PcEgressRounds(inout pc_headers_t hdr) {
    {{egress_rounds}}
}
