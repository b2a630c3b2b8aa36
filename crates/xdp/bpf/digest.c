// Writes or checks the digest of each UDP payload that the rules pick.

#include "flow.h"
#include "hash.h"
#include "steering.h"

// Checksums are updated (RFC 1624), so a damaged datagram still fails its own. A change is the
// ones' complement sum of what an edit adds and of the complement of what it takes away.
INLINE u16 fold(u64 sum)
{
	UNROLLED for (int i = 0; i < 3; i++)
		sum = (sum & 0xffff) + (sum >> 16);
	return sum;
}

INLINE u16 updated(u16 checksum, u32 change)
{
	return ~fold((u16)~checksum + change);
}

// What a digest adds to the checksum when it starts `offset` bytes into the datagram.
INLINE u16 digest_sum(const void *digest, u32 offset)
{
	u64 sum = 0;
	UNROLLED for (int at = 0; at < DIGEST_LEN; at += 4)
		sum += AT(u32, digest + at);
	return offset % 2 ? fold(sum) : __builtin_bswap16(fold(sum));
}

INLINE void update_udp_checksum(u8 *udp, u32 change)
{
	u16 old = get16(udp + UDP_CHECKSUM);
	if (old)
		put16(udp + UDP_CHECKSUM, updated(old, change) ?: 0xffff);
}

INLINE u32 grow(u8 *length, int growth)
{
	u16 old = get16(length), new = old + growth;
	put16(length, new);
	return (u16)~old + new;
}

INLINE void resize(struct work *w, const struct flow *flow, int growth, u16 payload_change)
{
	u8 *ip = frame_at(w, flow->ip), *udp = frame_at(w, flow->udp);
	if (flow->key.family == 6) {
		grow(ip + IPV6_LENGTH, growth);
	} else {
		u32 change = grow(ip + IPV4_LENGTH, growth);
		put16(ip + IPV4_CHECKSUM, updated(get16(ip + IPV4_CHECKSUM), change));
	}
	// The pseudo-header holds the length a second time.
	update_udp_checksum(udp, payload_change + 2 * grow(udp + UDP_LENGTH, growth));
}

// Moves the padding after a datagram. The two places may overlap.
INLINE void move_padding(u8 *to, const u8 *from, int is_forward)
{
	UNROLLED for (int i = 0; i < DIGEST_MAX_PADDING; i += 8) {
		int at = is_forward ? DIGEST_MAX_PADDING - 8 - i : i;
		AT(volatile u64, to + at) = AT(volatile u64, from + at);
	}
}

INLINE void hash_payload(struct work *w, const struct key *key, const struct flow *flow, u32 end)
{
	u32 start = flow->udp + UDP_HEADER_LEN;
	hash(w, key, PAYLOAD_AT + start, end - start);
}

INLINE enum outcome write_trailer(struct work *w, const struct key *key, const struct flow *flow,
				  u64 len)
{
	if (len + DIGEST_LEN > MAX_LEN)
		return OUTCOME_TOO_LONG;
	hash_payload(w, key, flow, flow->end);
	u8 *trailer = frame_at(w, flow->end);
	if (len > flow->end)
		move_padding(trailer + DIGEST_LEN, trailer, 1);
	copy(trailer, w->result, DIGEST_LEN);
	resize(w, flow, DIGEST_LEN, digest_sum(w->result, flow->end - flow->udp));
	return OUTCOME_PROCESSED;
}

INLINE enum outcome check_trailer(struct work *w, const struct key *key, const struct flow *flow,
				  u64 len)
{
	if (flow->udp + UDP_HEADER_LEN + DIGEST_LEN > flow->end)
		return OUTCOME_TOO_SHORT;
	u32 start = flow->end - DIGEST_LEN;
	hash_payload(w, key, flow, start);
	u8 *trailer = frame_at(w, start);
	if (differ(trailer, w->result, DIGEST_LEN))
		return OUTCOME_BAD_DIGEST;
	if (len > flow->end)
		move_padding(trailer, trailer + DIGEST_LEN, 0);
	resize(w, flow, -DIGEST_LEN, ~digest_sum(w->result, start - flow->udp));
	return OUTCOME_PROCESSED;
}

INLINE enum outcome use_field(struct work *w, const struct key *key, const struct flow *flow,
			      const struct settings *set)
{
	u32 offset = UDP_HEADER_LEN + set->field;
	if (flow->udp + offset + DIGEST_LEN > flow->end)
		return OUTCOME_TOO_SHORT;
	// The hashes leave the associated data's place alone.
	u8 *field = frame_at(w, flow->udp + offset), *old = w->bytes + AD_AT;
	copy(old, field, DIGEST_LEN);
	zero(field, DIGEST_LEN);
	hash_payload(w, key, flow, flow->end);
	if (set->reverse)
		return differ(old, w->result, DIGEST_LEN) ? OUTCOME_BAD_DIGEST : OUTCOME_PROCESSED;
	copy(field, w->result, DIGEST_LEN);
	u32 change = (u16)~digest_sum(old, offset) + digest_sum(w->result, offset);
	update_udp_checksum(frame_at(w, flow->udp), change);
	return OUTCOME_PROCESSED;
}

INLINE enum outcome transform(struct xdp_md *frame, const struct settings *set, struct work *w)
{
	const struct key *key = entry(&keys, set->key);
	if (!key || key->kind == KIND_NONE)
		return OUTCOME_UNKNOWN_KEY;
	u64 len = read_frame(frame, w->bytes + PAYLOAD_AT), new_len = len;
	if (!len)
		return OUTCOME_TOO_LONG;
	struct flow flow = {};
	enum outcome outcome = parse(w, len, &flow);
	if (outcome == OUTCOME_PROCESSED)
		outcome = steer(frame, &flow.key, len);
	if (outcome == OUTCOME_PROCESSED)
		outcome = check_datagram(w, len, &flow);
	if (outcome == OUTCOME_FORWARDED || (outcome == OUTCOME_FRAGMENT && set->passes_fragments))
		return unchanged(frame, set, OUTCOME_FORWARDED);
	if (outcome != OUTCOME_PROCESSED)
		return outcome;

	if (set->has_field) {
		outcome = use_field(w, key, &flow, set);
		if (outcome == OUTCOME_PROCESSED && set->reverse)
			return unchanged(frame, set, outcome);
	} else if (set->reverse) {
		outcome = check_trailer(w, key, &flow, len);
		new_len -= DIGEST_LEN;
	} else {
		outcome = write_trailer(w, key, &flow, len);
		new_len += DIGEST_LEN;
	}
	if (outcome != OUTCOME_PROCESSED)
		return outcome;
	return write_frame(frame, set, len, w->bytes + PAYLOAD_AT, new_len);
}
