// Runs one algorithm on the caller's input. It is never attached: its "frame" is an image of the
// buffer, which starts with a request.

#include "aead.h"
#include "hash.h"

GLOBAL int start(struct work *w, const struct key *key, const struct request *request)
{
	if (!w || !key || !request)
		return 0;
	if (!is_stream(key)) {
		ascon_set_nonce(w, request->prefix);
	} else if (key->extended) {
		u32 subkey[8];
		derive_subkey(w, key, (u32 *)request->prefix, subkey);
		stream_start(w, key, subkey, (u32 *)request->position);
	} else {
		stream_start(w, key, key->words, (u32 *)request->position);
	}
	return 0;
}

INLINE enum outcome transform(struct xdp_md *frame, const struct settings *set, struct work *w)
{
	const struct key *key = entry(&keys, set->key);
	if (!key)
		return OUTCOME_UNKNOWN_KEY;
	u64 len = read_frame(frame, w->bytes);
	if (!len)
		return OUTCOME_TOO_LONG;
	// The spare bytes are about to be used, and the end of the buffer is not.
	struct request *request = (void *)w->bytes + LAST_AT;
	copy(request, w->bytes, sizeof *request);
	struct message message = { request->at, request->len, request->ad_len };

	start(w, key, request);
	if (request->is_aead && set->reverse) {
		if (!aead_open(w, key, &message, request->tag))
			return OUTCOME_BAD_TAG;
	} else if (request->is_aead) {
		aead_seal(w, key, &message);
	} else if (is_stream(key)) {
		stream_xor(w, key->kind, message.at, message.len);
	} else {
		hash(w, key, message.at, message.len);
	}
	copy(w->bytes, w->result, sizeof w->result);
	return write_frame(frame, set, len, w->bytes, len);
}
