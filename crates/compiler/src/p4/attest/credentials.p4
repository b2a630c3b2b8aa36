%if masked
bit<32> masked0; bit<32> masked1; bit<32> masked2; bit<32> masked3;

// The mask is the device's measurement, with its id XORed in.
action use_credential(bit<32> key0, bit<32> key1, bit<32> key2, bit<32> key3,
                      bit<32> key4, bit<32> key5, bit<32> key6, bit<32> key7,
                      bit<32> mask0, bit<32> mask1, bit<32> mask2, bit<32> mask3,
                      bit<32> mask4, bit<32> mask5, bit<32> mask6, bit<32> mask7) {
%else
// The key is derived from the device's own key, its id and its measurement.
action use_credential(bit<32> key0, bit<32> key1, bit<32> key2, bit<32> key3,
                      bit<32> key4, bit<32> key5, bit<32> key6, bit<32> key7) {
%end
    {{stored_input}}
}

action use_challenge() {
    {{public_input}}
}

action unknown_device() {
%if tofino
    md.unknown = 1;
%else
    reason = PC_UNKNOWN_DEVICE;
%end
}

table devices {
    key = { hdr.device.id: exact; }
    actions = { use_credential; @defaultonly unknown_device; }
    const default_action = unknown_device();
    size = {{devices_size}};
}

// During a rollout, odd requests are checked against a device's previous credential.
table previous {
    key = {
        hdr.device.id:               exact;
        hdr.challenge.request0[0:0]: exact @name("odd");
    }
    actions = { use_credential; @defaultonly NoAction; }
    const default_action = NoAction();
    size = {{previous_size}};
}
