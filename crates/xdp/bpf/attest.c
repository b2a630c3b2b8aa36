// A verifier between a controller and its devices: it relays requests, and checks proofs.

#include "program.h"

#include "bucket.h"
#include "rounds.h"

// A device id as it is on the wire.
struct device_id {
	u32 words[4];
};

// Never changed in place: the kernel gives a replaced entry's memory to the next one at once, so a
// proof could be checked against another device's credential.
TABLE(devices, MAP_HASH, struct device_id, struct device, 1);
// The time up to which hints have been used.
MAP(hint_clock, MAP_ARRAY, u32, u64, 1, 0);

// A token bucket for all CPUs, which holds a second's worth.
INLINE int may_hint(const struct settings *set)
{
	u64 *clock = entry(&hint_clock, 0);
	return clock && set->hint_ns && take_token(clock, set->hint_ns, SECOND_NS);
}

// Word `i` of the block's input: in each half, four of the key and four of the mask.
INLINE u32 input(const volatile u32 credential[16], const u8 *reply, int i)
{
	const int half = i / 8, place = i % 8;
	if (place < 4)
		return credential[4 * half + place];
	u32 mask = credential[8 + 4 * half + place - 4];
	const u8 *challenge = reply + (half ? ATTEST_NONCE : ATTEST_REQUEST);
	return place < 6 ? mask ^ get32(challenge + 4 * (place - 4)) : mask;
}

INLINE int is_right(const u32 credential[16], const u8 *reply)
{
	u32 state[16], difference = 0;
	UNROLLED for (int i = 0; i < 16; i++)
		state[i] = input(credential, reply, i);
	ROLLED for (int round = 0; round < FORRO14_DOUBLE_ROUNDS; round++)
		forro_double_round(state);
	UNROLLED for (int i = 0; i < 16; i++) {
		u32 word = state[i] + input(credential, reply, i);
		difference |= word ^ get32(reply + ATTEST_PROOF + 4 * i);
		OPAQUE(difference);
	}
	return !difference;
}

INLINE enum outcome verify(const struct settings *set, u8 *reply)
{
	struct device_id id;
	copy(&id, reply + ATTEST_DEVICE, sizeof id);
	void *table = entry(&devices, 0);
	const struct device *device = table ? bpf_map_lookup_elem(table, &id) : 0;
	if (!device)
		return OUTCOME_UNKNOWN_DEVICE;
	if (is_right(get32(reply + ATTEST_REQUEST) & 1 ? device->previous : device->current, reply)) {
		reply[ATTEST_OP] = ATTEST_OP_VERIFIED;
		return OUTCOME_PROCESSED;
	}
	if (!may_hint(set))
		return OUTCOME_WRONG_PROOF;
	reply[ATTEST_OP] = ATTEST_OP_HINT;
	return OUTCOME_HINTED;
}

INLINE enum outcome relay(u8 *request)
{
	if (request[ATTEST_OP] == ATTEST_OP_START)
		request[ATTEST_OP] = ATTEST_OP_REQUEST;
	else if (request[ATTEST_OP] != ATTEST_OP_SETUP)
		return OUTCOME_FORBIDDEN_OP;
	return OUTCOME_FORWARDED;
}

INLINE enum outcome process(struct xdp_md *frame, const struct settings *set)
{
	u8 *start = (void *)(long)frame->data, *end = (void *)(long)frame->data_end;
	if (start + ETHERNET_HEADER_LEN > end)
		return OUTCOME_TRUNCATED;
	if (get16(start + ETHERNET_ETHERTYPE) != ATTEST_ETHERTYPE)
		return OUTCOME_TO_HOST;
	if (start + ATTEST_HEADER_LEN > end)
		return OUTCOME_TRUNCATED;
	if (!fits(set, ATTEST_ETHERTYPE, bpf_xdp_get_buff_len(frame)))
		return OUTCOME_TOO_LONG;
	if (start[ATTEST_OP] >= ATTEST_OPS)
		return OUTCOME_UNKNOWN_OP;
	if (set->reverse)
		return relay(start);
	if (start[ATTEST_OP] != ATTEST_OP_REPLY)
		return OUTCOME_FORBIDDEN_OP;
	return start + ATTEST_REPLY_LEN > end ? OUTCOME_TRUNCATED : verify(set, start);
}
