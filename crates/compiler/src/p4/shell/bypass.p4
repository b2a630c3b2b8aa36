%if pads_egress
// Only circling frames need egress, whose parser lengthens a frame under {{shortest_in_egress}} bytes.
tm_md.bypass_egress = 1;
%end
