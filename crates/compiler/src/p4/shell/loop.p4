// The recirculation ports. A frame with a loop header holds key material, so it is accepted only
// from one of these ports, and leaves by no other. What arrives by one is trusted.

%if tofino
const PortId_t PC_LOOP_PORT = {{first_port}};

// Picks the port that a new frame will circle on.
control PcPickPort(inout PortId_t loop_port) {
%if spread
    Random<bit<8>>() random;
    bit<8> draw;

    action use_port(PortId_t port) {
        loop_port = port;
    }

    @hidden
    table shares {
        key = { draw: range; }
        actions = { use_port; }
        const entries = {
            {{port_shares}}
        }
        const default_action = use_port(PC_LOOP_PORT);
    }

    apply {
        draw = random.get();
        shares.apply();
    }
%else
    apply {
        loop_port = PC_LOOP_PORT;
    }
%end
}

// Keeps a circling frame on its port, and gives a reason to drop one that came from anywhere else.
control PcCheckOrigin(in PortId_t ingress_port, inout PortId_t loop_port, inout pc_reason_t reason) {
    action stay(PortId_t port) {
        loop_port = port;
    }

    action forged() {
        reason = {{forged_reason}};
    }

    @hidden
    table origin {
        key = { ingress_port: ternary; }
        actions = { stay; forged; }
        const entries = {
            {{stay_entries}}
        }
        const default_action = forged();
    }

    apply {
        origin.apply();
    }
}
%else
// No real port may have this number: egress recirculates whatever is sent to it.
const bit<9>  PC_LOOP_PORT    = 510;
const bit<32> PC_RECIRCULATED = 4;

// Gives a reason to drop a circling frame that was not recirculated.
control PcCheckOrigin(in bit<32> instance_type, inout pc_reason_t reason) {
    apply {
        if (instance_type != PC_RECIRCULATED) {
            reason = {{forged_reason}};
        }
    }
}
%end
