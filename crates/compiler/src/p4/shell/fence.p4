{{egress_drops}}
%unless tofino

action go_round() {
    recirculate_preserving_field_list(0);
}
%end

// A frame with a loop header goes on only to a recirculation port, whatever sent it here.
@hidden
table fence {
    key = {
        {{fence_keys}}
    }
    actions = { drop; {{fence_pass}}; }
    const entries = {
        {{fence_entries}}
    }
    const default_action = drop({{fence_default}});
}
