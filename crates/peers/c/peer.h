/* The one signature that every C peer is called through. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { AD_LEN = 24, NONCE_LEN = 12, TAG_LEN = 16 };

/* Works on one packet in place. `check` holds or receives the tag or digest. */
#define PEER(name) \
    bool name(const uint8_t *nonce, const uint8_t *ad, uint8_t *data, size_t len, uint8_t *check)
