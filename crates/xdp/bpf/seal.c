// Turns every frame into a sealed frame.

#include "sealed.h"
#include "sender.h"

INLINE enum outcome transform(struct xdp_md *frame, const struct settings *set, struct work *w)
{
	const struct key *key = entry(&keys, set->key);
	if (!key || key->kind == KIND_NONE)
		return OUTCOME_UNKNOWN_KEY;
	u64 len = read_frame(frame, w->bytes + PAYLOAD_AT);
	if (!len || !fits(set, SEALED_ETHERTYPE, SEALED_HEADER_LEN + len))
		return OUTCOME_TOO_LONG;
	u32 counter;
	struct sender *sender = take_nonce(&counter);
	if (!sender)
		return OUTCOME_NO_NONCE;

	u8 *header = sealed_header(w);
	copy(header, set->addresses, ADDRESSES_LEN);
	put16(header + ETHERNET_ETHERTYPE, SEALED_ETHERTYPE);
	header[SEALED_VERSION_AND_SUITE] = SEALED_VERSION << 4 | set->key;
	put16(header + SEALED_KEY_ID, key->id);
	put16(header + SEALED_LINK_TYPE, ETHERNET_LINK_TYPE);
	header[SEALED_LENGTH] = len >> 16;
	put16(header + SEALED_LENGTH + 1, len);
	copy(header + SEALED_STREAM_ID, sender->stream_id, SEALED_STREAM_ID_LEN);
	put32(header + SEALED_COUNTER, counter);

	if (is_stream(key) && !sender->has_subkey) {
		stream_subkey(w, key, sender->subkey);
		sender->has_subkey = 1;
	}
	struct message message = sealed_start(w, key, sender->subkey, len);
	aead_seal(w, key, &message);
	copy(header + SEALED_TAG, w->result, SEALED_TAG_LEN);
	return write_frame(frame, set, len, header, SEALED_HEADER_LEN + len);
}
