// From a link's wire to its plain side. Control messages, and all that is not the link's, go to
// the host's network stack.
#pragma once

#include "bucket.h"
#include "flow.h"
#include "link.h"
#include "replay.h"

// As much of a frame as is read before it is known to be the link's.
#define HEAD_LEN 256
#define CONTROL_NS (SECOND_NS / CONTROL_RATE)

// One for strangers and one for the peer's address, so that a flood need not silence the peer.
MAP(control_clocks, MAP_ARRAY, u32, u64, 2, 0);

INLINE int is_control(u8 first_byte)
{
	return !(first_byte & 0xf);
}

INLINE enum outcome pass_control(int is_peer)
{
	u64 *clock = entry(&control_clocks, is_peer);
	return clock && take_token(clock, CONTROL_NS, CONTROL_BURST * CONTROL_NS) ?
		       OUTCOME_TO_HOST :
		       OUTCOME_CONTROL_OVERRUN;
}

// A datagram for the link's port may be on its way through this host to another.
INLINE int is_for_link(struct work *w, const struct link_path *path, const struct flow *flow)
{
	const u8 *ip = frame_at(w, flow->ip);
	if (path->family != flow->key.family)
		return !path->family;
	if (path->family == 4)
		return !differ(path->local, ip + IPV4_SOURCE + IPV4_SOURCE_LEN, IPV4_SOURCE_LEN);
	return !differ(path->local, ip + IPV6_SOURCE + IPV6_SOURCE_LEN, IPV6_SOURCE_LEN);
}

// Checks the tag, and only then moves the replay window.
GLOBAL int authenticate(struct work *w, const struct key *key, u32 serial, u64 inner_len)
{
	void *table = entry(&streams, 0);
	const struct stream *empty = entry(&new_stream, 0);
	if (!w || !key || !table || !empty)
		return OUTCOME_UNKNOWN_KEY;
	const u8 *header = sealed_header(w);
	u32 subkey[8] = {};
	if (is_stream(key))
		stream_subkey(w, key, subkey);
	struct message message = sealed_start(w, key, subkey, inner_len);
	if (!aead_open(w, key, &message, header + SEALED_TAG))
		return OUTCOME_BAD_TAG;
	struct stream_name name = { .key = serial };
	copy(name.id, header + SEALED_STREAM_ID, SEALED_STREAM_ID_LEN);
	struct stream *stream = bpf_map_lookup_elem(table, &name) ?: add_stream(table, &name, empty);
	return stream ? admit(stream, get32(header + SEALED_COUNTER)) : OUTCOME_TOO_MANY_STREAMS;
}

GLOBAL int open_under_named_key(struct work *w, u64 inner_len)
{
	if (!w)
		return OUTCOME_UNKNOWN_KEY;
	const u8 *header = sealed_header(w);
	ROLLED for (u32 slot = 0; slot < KEY_SLOTS; slot++) {
		const struct lease *lease = entry(&leases, slot);
		if (!lease || lease->id != get16(header + SEALED_KEY_ID) ||
		    lease->suite != sealed_suite(header))
			continue;
		const struct key *key = leased_key(lease, slot);
		if (key)
			return authenticate(w, key, lease->serial, inner_len);
	}
	return OUTCOME_UNKNOWN_KEY;
}

INLINE enum outcome arrive(struct xdp_md *frame, const struct settings *set, struct work *w,
			   const struct link_path *path)
{
	u8 *head = w->bytes + PAYLOAD_AT;
	const u64 len = bpf_xdp_get_buff_len(frame);
	u64 head_len = len < HEAD_LEN ? len : HEAD_LEN;
	OPAQUE(head_len);
	if (head_len <= ETHERNET_HEADER_LEN || head_len > HEAD_LEN ||
	    bpf_xdp_load_bytes(frame, 0, head, head_len))
		return OUTCOME_TO_HOST;

	u64 start = ETHERNET_HEADER_LEN, end = len;
	if (path->port) {
		struct flow flow = {};
		if (parse(w, head_len, &flow) != OUTCOME_PROCESSED ||
		    flow.key.destination_port != path->port)
			return OUTCOME_TO_HOST;
		start = flow.udp + UDP_HEADER_LEN;
		end = flow.end;
		// A probe that came in fragments would promise a length that no frame could have.
		enum outcome outcome = check_datagram(w, len, &flow);
		if (outcome == OUTCOME_PROCESSED && start < head_len && is_control(*frame_at(w, start)))
			return pass_control(!differ(path->peer, flow.key.source, sizeof path->peer));
		if (!is_for_link(w, path, &flow))
			return OUTCOME_TO_HOST;
		if (outcome != OUTCOME_PROCESSED)
			return outcome;
	} else if (get16(head + ETHERNET_ETHERTYPE) != SEALED_ETHERTYPE) {
		return OUTCOME_TO_HOST;
	} else if (is_control(head[start])) {
		return pass_control(!differ(path->peer, head + ETHERNET_SOURCE, 4) &&
				    AT(u16, path->peer + 4) == AT(u16, head + ETHERNET_SOURCE + 4));
	}

	u8 *header = sealed_header(w);
	u64 payload_len = end - start;
	OPAQUE(payload_len);
	if (payload_len < 1 || payload_len > MAX_LEN ||
	    bpf_xdp_load_bytes(frame, start, header + ETHERNET_HEADER_LEN, payload_len))
		return OUTCOME_MALFORMED;
	enum outcome outcome = sealed_check(header, ETHERNET_HEADER_LEN + payload_len);
	if (outcome != OUTCOME_PROCESSED)
		return outcome;
	const u64 inner_len = sealed_inner_len(header);
	outcome = open_under_named_key(w, inner_len);
	if (outcome != OUTCOME_PROCESSED)
		return outcome;
	return tally(sealed_release(frame, set, w, len, inner_len), inner_len);
}
