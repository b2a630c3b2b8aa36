// Turns each authentic sealed frame back into the frame within it, once, and drops all else.

#include "replay.h"
#include "sealed.h"

_Static_assert(SEALED_SUITES < KEY_SET_SLOTS && KEY_SETS * KEY_SET_SLOTS <= KEY_SLOTS, "keys fit");

// Checks the tag, and only then moves the replay window.
GLOBAL int authenticate(struct work *w, const struct key *key, u32 slot, u64 inner_len)
{
	void *table = entry(&streams, slot / KEY_SET_SLOTS);
	if (!w || !key || !table)
		return OUTCOME_UNKNOWN_KEY;
	const u8 *header = sealed_header(w);
	struct stream_name name = { .key = slot % KEY_SET_SLOTS };
	copy(name.id, header + SEALED_STREAM_ID, SEALED_STREAM_ID_LEN);
	struct stream *stream = bpf_map_lookup_elem(table, &name);
	const int is_new = !stream;
	if (is_new) {
		stream = entry(&new_stream, 0);
		if (!stream)
			return OUTCOME_TOO_MANY_STREAMS;
		if (is_stream(key))
			stream_subkey(w, key, stream->subkey);
	}
	struct message message = sealed_start(w, key, stream->subkey, inner_len);
	if (!aead_open(w, key, &message, header + SEALED_TAG))
		return OUTCOME_BAD_TAG;
	if (is_new)
		stream = add_stream(table, &name, stream);
	return stream ? admit(stream, get32(header + SEALED_COUNTER)) : OUTCOME_TOO_MANY_STREAMS;
}

INLINE const struct key *key_with_id(u32 slot, u16 id)
{
	const struct key *key = entry(&keys, slot);
	return key && key->kind != KIND_NONE && key->id == id ? key : 0;
}

INLINE enum outcome transform(struct xdp_md *frame, const struct settings *set, struct work *w)
{
	u8 *header = sealed_header(w);
	u64 len = read_frame(frame, header);
	if (!len)
		return OUTCOME_TOO_LONG;
	if (get16(header + ETHERNET_ETHERTYPE) != SEALED_ETHERTYPE)
		return OUTCOME_NOT_SEALED;
	enum outcome outcome = sealed_check(header, len);
	if (outcome != OUTCOME_PROCESSED)
		return outcome;
	const u64 inner_len = sealed_inner_len(header);
	const u16 id = get16(header + SEALED_KEY_ID);
	u32 slot = sealed_suite(header);
	const struct key *key = key_with_id(slot, id);
	if (!key) {
		slot += KEY_SET_SLOTS;
		key = key_with_id(slot, id);
	}
	if (!key)
		return OUTCOME_UNKNOWN_KEY;

	outcome = authenticate(w, key, slot, inner_len);
	if (outcome != OUTCOME_PROCESSED)
		return outcome;
	return sealed_release(frame, set, w, len, inner_len);
}
