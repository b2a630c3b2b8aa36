// Egress. Apply this to every frame with a valid hdr.loop, and do nothing else to such a frame.

%if tofino
control AsconEgress(
        inout pc_headers_t hdr,
        inout pc_metadata_t md,
        in egress_intrinsic_metadata_t eg_md,
        inout egress_intrinsic_metadata_for_deparser_t dprsr_md) {
%else
control AsconEgress(inout pc_headers_t hdr, inout pc_metadata_t md, inout standard_metadata_t std_md) {
%end
%if aead
    PcMeasure() measure;
%end
    PcEgressRounds() rounds;
    {{fence}}

    apply {
        if (hdr.loop.lap != PC_INIT_0) {
            rounds.apply(hdr, md);
%if aead
        } else {
%if tofino
            measure.apply(hdr, md, eg_md.pkt_length);
%else
            measure.apply(hdr, md, md.frame_length);
%end
%end
        }
        fence.apply();
    }
}
