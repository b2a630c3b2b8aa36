// From a link's plain side to its wire. No frame goes to the host's network stack.
#pragma once

#include "link.h"

#define IPV4_ID 4
#define OUTER_ROOM sizeof(((struct link_path *)0)->outer)
#define SEALING_LEN (SEALED_HEADER_LEN - ETHERNET_HEADER_LEN)
#define UDP4_LEN (IPV4_HEADER_LEN + UDP_HEADER_LEN)
#define UDP6_LEN (IPV6_HEADER_LEN + UDP_HEADER_LEN)
#define SUM_STEP 32

_Static_assert(OUTER_ROOM + SEALING_LEN <= PAYLOAD_AT - AD_AT, "the outer headers fit");

// Frames that are too long, for the process to cut. A shorter record only wakes it.
RING(handover, HANDOVER_LEN);

// The Internet checksum, in the order that it is stored in.
INLINE u16 fold(u64 sum)
{
	UNROLLED for (int step = 0; step < 4; step++)
		sum = (sum & 0xffff) + (sum >> 16);
	return ~sum;
}

// UDP over IPv4 needs no checksum, and the frame has a tag.
INLINE void finish_ipv4(u8 *ip, u64 len, u16 id)
{
	put16(ip + IPV4_LENGTH, UDP4_LEN + len);
	put16(ip + IPV4_ID, id);
	put16(ip + IPV4_CHECKSUM, 0);
	u64 sum = 0;
	UNROLLED for (int at = 0; at < IPV4_HEADER_LEN; at += 4)
		sum += AT(u32, ip + at);
	AT(u16, ip + IPV4_CHECKSUM) = fold(sum);
	put16(ip + IPV4_HEADER_LEN + UDP_LENGTH, UDP_HEADER_LEN + len);
	put16(ip + IPV4_HEADER_LEN + UDP_CHECKSUM, 0);
}

// `inner_len` is that of the plain frame.
GLOBAL int finish_ipv6(struct work *w, u64 inner_len)
{
	if (!w || inner_len > MAX_LEN)
		return 0;
	u8 *ip = w->bytes + PAYLOAD_AT - SEALING_LEN - UDP6_LEN, *udp = ip + IPV6_HEADER_LEN;
	const u16 udp_len = UDP_HEADER_LEN + SEALING_LEN + inner_len;
	put16(ip + IPV6_LENGTH, udp_len);
	put16(udp + UDP_LENGTH, udp_len);
	put16(udp + UDP_CHECKSUM, 0);
	zero(w->bytes + PAYLOAD_AT + inner_len, SUM_STEP);
	// The addresses lie just before the datagram.
	const u64 len = 2 * IPV6_SOURCE_LEN + udp_len;
	u64 sum = __builtin_bswap16(udp_len) + __builtin_bswap16(UDP_PROTOCOL);
	ROLLED for (u64 done = 0; done < MAX_LEN && done < len; done += SUM_STEP) {
		UNROLLED for (int at = 0; at < SUM_STEP; at += 4)
			sum += AT(u32, ip + IPV6_SOURCE + done + at);
	}
	AT(u16, udp + UDP_CHECKSUM) = fold(sum) ?: 0xffff;
	return 0;
}

GLOBAL int seal(struct work *w, const struct key *key, u64 len)
{
	if (!w || !key)
		return 0;
	u32 subkey[8] = {};
	if (is_stream(key))
		stream_subkey(w, key, subkey);
	sealed_finish(w, key, subkey, len);
	return 0;
}

INLINE enum outcome depart(struct xdp_md *frame, const struct settings *set, struct work *w,
			   const struct link_path *path)
{
	const u32 slot = AT(volatile u32, &set->key);
	struct lease *lease = entry(&leases, slot);
	const struct key *key = lease ? leased_key(lease, slot) : 0;
	if (!key)
		return OUTCOME_NO_SESSION;
	u8 *inner = w->bytes + PAYLOAD_AT;
	u64 len = read_frame(frame, inner);
	if (!len)
		return OUTCOME_TOO_LONG;
	if (len > path->max_frame)
		return bpf_ringbuf_output(&handover, inner, len, 0) ? OUTCOME_PLAIN_OVERRUN :
								      OUTCOME_HANDED_OVER;
	const u32 outer_len = AT(volatile u32, &path->outer_len);
	if (!outer_len)
		return OUTCOME_NO_ROUTE;

	// CPUs share streams, because a switch has a replay window for only so many.
	u64 stream = bpf_get_smp_processor_id() % lease->stream_count;
	OPAQUE(stream);
	if (stream >= LINK_STREAMS)
		return OUTCOME_NO_NONCE;
	const u64 counter = __sync_fetch_and_add(&lease->next[stream], 1);
	if (counter >> 32)
		return OUTCOME_NO_NONCE;
	const u64 sealed = __sync_fetch_and_add(&lease->sealed, 1) + 1;
	if (sealed == path->rekey_frames)
		bpf_ringbuf_output(&handover, &(u8){ 0 }, 1, 0);
	sealed_describe(w, key, lease->suite, len, lease->streams + 3 * stream, counter);
	seal(w, key, len);

	u8 *payload = inner - SEALING_LEN;
	u64 outer = ETHERNET_HEADER_LEN;
	copy(payload - OUTER_ROOM, path->outer, OUTER_ROOM);
	if (outer_len == ETHERNET_HEADER_LEN + UDP4_LEN) {
		outer += UDP4_LEN;
		finish_ipv4(payload - UDP4_LEN, SEALING_LEN + len, sealed);
	} else if (outer_len == ETHERNET_HEADER_LEN + UDP6_LEN) {
		outer += UDP6_LEN;
		finish_ipv6(w, len);
	}
	return tally(write_frame(frame, set, len, payload - outer, outer + SEALING_LEN + len), len);
}
