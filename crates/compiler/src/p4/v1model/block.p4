// One block of {{name}}: the rounds, and the addition of the initial state.

struct pc_state_t {
    {{state_fields}}
}

control PcBlock(in pc_state_t initial, out pc_state_t x) {
    // The columns, then the diagonals.
    action double_round() {
        {{double_round}}
    }

    apply {
        x = initial;
        {{round_calls}}
        {{add_initial}}
    }
}
