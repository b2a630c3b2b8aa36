%if tofino
Counter<bit<64>, pc_reason_t>({{reason_count}}, CounterType_t.PACKETS) {{counter}};

action drop(pc_reason_t why) {
    {{drop_frame}}
    {{counter}}.count(why);
}
%else
counter({{reason_count}}, CounterType.packets) {{counter}};

action drop(pc_reason_t why) {
    {{drop_frame}}
    {{counter}}.count((bit<32>) why);
}
%end
