// The recirculation ports. A frame with a loop header holds key material, so it is accepted only
// from one of these ports, and leaves by no other.

// Picks the port that a new frame will circle on.
control PcPickPort(inout pc_metadata_t md) {
%if spread
    Random<bit<8>>() random;
    bit<8> draw;

    action use_port(PortId_t port) {
        md.loop_port = port;
    }

    @hidden
    table shares {
        key = { draw: range; }
        actions = { use_port; }
        const entries = {
            {{port_shares}}
        }
        const default_action = use_port({{first_port}});
    }

    apply {
        draw = random.get();
        shares.apply();
    }
%else
    apply {
        md.loop_port = {{first_port}};
    }
%end
}

// Keeps a circling frame on its port, and marks one that came from anywhere else.
control PcCheckOrigin(inout pc_metadata_t md, in PortId_t ingress_port) {
    action stay(PortId_t port) {
        md.loop_port = port;
    }

    action mark_forged() {
        md.forged = 1;
    }

    @hidden
    table loop_ports {
        key = { ingress_port: ternary; }
        actions = { stay; mark_forged; }
        const entries = {
            {{stay_entries}}
        }
        const default_action = mark_forged();
    }

    apply {
        loop_ports.apply();
    }
}

// Marks a frame that is bound for any other port, as a multicast copy would be.
control PcCheckDestination(inout pc_metadata_t md, in PortId_t egress_port) {
    action mark_leaving() {
        md.leaving = 1;
    }

    @hidden
    table loop_ports {
        key = { egress_port: ternary; }
        actions = { mark_leaving; NoAction; }
        const entries = {
            {{fence_entries}}
        }
        const default_action = mark_leaving();
    }

    apply {
        loop_ports.apply();
    }
}
