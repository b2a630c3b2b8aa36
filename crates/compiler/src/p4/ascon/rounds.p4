// A lap's {{rounds_per_pass}} of the permutation, stage by stage.
//
// The S-box is a circuit three gates deep, and runs on the ALUs. Each half word of the linear layer
// takes one of a stage's three hash outputs, which ingress and egress share, so they take turns.

control PcIngressRounds(inout pc_headers_t hdr, inout pc_metadata_t md) {
    {{ingress_rounds}}
}

control PcEgressRounds(inout pc_headers_t hdr, inout pc_metadata_t md) {
    {{egress_rounds}}
}
