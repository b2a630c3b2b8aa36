action drop(pc_reason_t reason) {
    dprsr_md.drop_ctl = 1;
    egress_drops.count(reason);
}

@hidden
table verdict {
    key = {
        parser_err: ternary;
        md.leaving: ternary;
    }
    actions = { drop; NoAction; }
    const entries = {
        (0, 0): NoAction();
        (0, 1): drop(PC_LEAVING_LOOP);
    }
    const default_action = drop(PC_TRUNCATED);
}
