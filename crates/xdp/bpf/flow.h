// Finds the UDP datagram in the frame in the buffer, as planecrypt-wire does on the CPU.
#pragma once

#include "work.h"

enum part { PART_WHOLE, PART_FIRST, PART_LATER };

// Offsets count from the start of the frame. The frame may end before `end`.
struct flow {
	struct rule_key key;
	u32 ip, udp, end, part;
};

_Static_assert((MAX_LEN & (MAX_LEN - 1)) == 0, "MAX_LEN serves as a mask");

// The mask is for the verifier: the caller has checked the offset against the frame's length.
INLINE u8 *frame_at(struct work *w, u64 offset)
{
	OPAQUE(offset);
	return w->bytes + PAYLOAD_AT + offset % MAX_LEN;
}

INLINE enum part part_of(u16 field, u16 offset_bits, u16 more_bit)
{
	return field & offset_bits ? PART_LATER : field & more_bit ? PART_FIRST : PART_WHOLE;
}

INLINE enum outcome parse_ipv4(struct work *w, u64 len, struct flow *flow)
{
	if (flow->ip + IPV4_HEADER_LEN > len)
		return OUTCOME_TRUNCATED;
	const u8 *ip = frame_at(w, flow->ip);
	u32 header_len = 4 * (ip[0] & 0xf);
	if (ip[0] >> 4 != 4 || header_len < IPV4_HEADER_LEN)
		return OUTCOME_MALFORMED;
	if (ip[IPV4_PROTOCOL] != UDP_PROTOCOL)
		return OUTCOME_FORWARDED;
	flow->key.family = 4;
	copy(flow->key.source, ip + IPV4_SOURCE, IPV4_SOURCE_LEN);
	flow->udp = flow->ip + header_len;
	flow->end = flow->ip + get16(ip + IPV4_LENGTH);
	flow->part = part_of(get16(ip + IPV4_FRAGMENT), IPV4_FRAGMENT_OFFSET, IPV4_MORE_FRAGMENTS);
	return OUTCOME_PROCESSED;
}

INLINE enum outcome parse_ipv6(struct work *w, u64 len, struct flow *flow)
{
	if (flow->ip + IPV6_HEADER_LEN > len)
		return OUTCOME_TRUNCATED;
	const u8 *ip = frame_at(w, flow->ip);
	if (ip[0] >> 4 != 6)
		return OUTCOME_MALFORMED;
	flow->key.family = 6;
	copy(flow->key.source, ip + IPV6_SOURCE, IPV6_SOURCE_LEN);
	flow->udp = flow->ip + IPV6_HEADER_LEN;
	flow->end = flow->udp + get16(ip + IPV6_LENGTH);

	u8 next = ip[IPV6_NEXT_HEADER];
	ROLLED for (int skipped = 0; next != UDP_PROTOCOL; skipped++) {
		if (!IS_ONE_OF_IPV6_EXTENSIONS(next))
			return OUTCOME_FORWARDED;
		if (flow->part == PART_LATER)
			break;
		if (skipped == DIGEST_MAX_EXTENSIONS)
			return OUTCOME_MALFORMED;
		// The real header is in a later fragment, and padding must not stand in for it.
		if (flow->part == PART_FIRST && flow->udp + IPV6_EXTENSION_UNIT > flow->end)
			return OUTCOME_MALFORMED;
		if (flow->udp + IPV6_EXTENSION_UNIT > len)
			return OUTCOME_TRUNCATED;
		const u8 *extension = frame_at(w, flow->udp);
		flow->udp += IPV6_EXTENSION_UNIT;
		if (next == IPV6_FRAGMENT_HEADER) {
			enum part part = part_of(get16(extension + IPV6_FRAGMENT),
						 IPV6_FRAGMENT_OFFSET, IPV6_MORE_FRAGMENTS);
			if (part != PART_WHOLE)
				flow->part = part;
		} else {
			flow->udp += extension[1] * IPV6_EXTENSION_UNIT;
		}
		next = extension[0];
	}
	return OUTCOME_PROCESSED;
}

// Fills in `flow`, which starts as zeros, and gives OUTCOME_PROCESSED if the frame holds UDP.
GLOBAL int parse(struct work *w, u64 len, struct flow *flow)
{
	if (!w || !flow)
		return OUTCOME_MALFORMED;
	u16 ethertype = get16(w->bytes + PAYLOAD_AT + ETHERNET_ETHERTYPE);
	flow->ip = ETHERNET_HEADER_LEN;
	ROLLED for (int tags = 0; IS_ONE_OF_VLAN_ETHERTYPES(ethertype); tags++) {
		if (flow->ip + VLAN_LEN > len)
			return OUTCOME_TRUNCATED;
		if (tags == DIGEST_MAX_TAGS)
			return OUTCOME_MALFORMED;
		ethertype = get16(frame_at(w, flow->ip) + VLAN_INNER_ETHERTYPE);
		flow->ip += VLAN_LEN;
	}
	enum outcome outcome = OUTCOME_FORWARDED;
	if (ethertype == IPV4_ETHERTYPE)
		outcome = parse_ipv4(w, len, flow);
	else if (ethertype == IPV6_ETHERTYPE)
		outcome = parse_ipv6(w, len, flow);
	if (outcome != OUTCOME_PROCESSED || flow->part == PART_LATER)
		return outcome;

	if (flow->udp + UDP_HEADER_LEN > len)
		return OUTCOME_TRUNCATED;
	if (flow->udp + UDP_HEADER_LEN > flow->end)
		return OUTCOME_MALFORMED;
	const u8 *udp = frame_at(w, flow->udp);
	flow->key.source_port = get16(udp + UDP_SOURCE_PORT);
	flow->key.destination_port = get16(udp + UDP_DESTINATION_PORT);
	return OUTCOME_PROCESSED;
}

// Gives OUTCOME_PROCESSED if the frame holds the whole datagram, and the lengths agree.
INLINE enum outcome check_datagram(struct work *w, u64 len, const struct flow *flow)
{
	if (flow->part != PART_WHOLE)
		return OUTCOME_FRAGMENT;
	if (flow->end > len)
		return OUTCOME_TRUNCATED;
	u32 udp_len = get16(frame_at(w, flow->udp) + UDP_LENGTH);
	if (udp_len != flow->end - flow->udp || len - flow->end > DIGEST_MAX_PADDING)
		return OUTCOME_MALFORMED;
	return OUTCOME_PROCESSED;
}
