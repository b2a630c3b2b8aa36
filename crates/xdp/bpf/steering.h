// The table that picks a path for each flow.
#pragma once

#include "program.h"

struct trie_key {
	u32 prefix_bits;
	struct rule_key rule;
};

TABLE(rules, MAP_LPM_TRIE, struct trie_key, struct rule_value, MAX_RULES);

// Whether any rule has ever had each shape, which saves looking for those that none has.
MAP(shapes, MAP_ARRAY, u32, u32, SHAPE_COUNT, 0);
// An AF_XDP socket for each receive queue.
MAP(sockets, MAP_XSKMAP, u32, u32, MAX_QUEUES, 0);

// The first rule that matches, if any does.
INLINE const struct rule_value *find_rule(const struct rule_key *flow)
{
	void *trie = entry(&rules, 0);
	if (!trie)
		return 0;
	struct trie_key key = { 8 * sizeof key.rule };
	copy(&key.rule, flow, sizeof key.rule);
	const struct rule_value *first = 0;
	UNROLLED for (enum shape shape = 0; shape < SHAPE_COUNT; shape++) {
		const u32 *is_used = entry(&shapes, shape);
		if (!is_used || !*is_used)
			continue;
		key.rule.source_port = shape & SHAPE_SOURCE_PORT ? flow->source_port : 0;
		key.rule.destination_port = shape & SHAPE_DESTINATION_PORT ? flow->destination_port : 0;
		const struct rule_value *rule = bpf_map_lookup_elem(trie, &key);
		if (rule && (!first || rule->number < first->number))
			first = rule;
	}
	return first;
}

// Gives OUTCOME_PROCESSED for a frame to hash here. While no software listens, that is its share too.
GLOBAL int steer(struct xdp_md *frame, const struct rule_key *flow, u64 len)
{
	const struct rule_value *rule = flow ? find_rule(flow) : 0;
	if (!rule || rule->path == PATH_FORWARD)
		return OUTCOME_FORWARDED;
	if (rule->path == PATH_DROP)
		return OUTCOME_BY_RULE;
	if (rule->path == PATH_HASH || (rule->path == PATH_BY_SIZE && len <= rule->crossover))
		return OUTCOME_PROCESSED;
	if (bpf_redirect_map(&sockets, frame->rx_queue_index, XDP_DROP) != XDP_REDIRECT)
		return OUTCOME_PROCESSED;
	return OUTCOME_TO_SOFTWARE;
}
