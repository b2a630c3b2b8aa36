/* planecrypt: packet cryptography over batches of Ethernet frames, in place.
 *
 * Make a function with one of the planecrypt_new_* calls, give it batches with planecrypt_apply,
 * and free it. A call that fails returns NULL or -1, and planecrypt_error says why.
 */

#ifndef PLANECRYPT_H
#define PLANECRYPT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The version of this interface, and the last part of the library's soname. */
#define PLANECRYPT_ABI_VERSION 1
/* This many free bytes before a frame are enough for any function. */
#define PLANECRYPT_HEADROOM 64
/* A batch may have any size. This many frames, or more, reach full speed. */
#define PLANECRYPT_BATCH 64
#define PLANECRYPT_SECRET_LEN 32
#define PLANECRYPT_DIGEST_LEN 32

/* The library's release, such as "0.1.0". */
const char *planecrypt_version(void);

/* Why this thread's last failed call failed. The text lasts until its next failure. */
const char *planecrypt_error(void);
/* The errno behind that failure if the system refused a file, or else 0. */
int planecrypt_errno(void);

/* ---- Frames ---- */

/* What became of a frame. Drop it if this is negative: later releases may add reasons. */
enum planecrypt_verdict {
    PLANECRYPT_PASSED = 1, /* a digester left it unchanged and unchecked */
    PLANECRYPT_DONE = 0,
    PLANECRYPT_FAILED = -1,    /* the call as a whole failed */
    PLANECRYPT_BAD_FRAME = -2, /* its buffer is NULL or does not contain it */
    PLANECRYPT_TRUNCATED = -3,
    PLANECRYPT_TOO_LONG = -4,
    PLANECRYPT_NO_ROOM = -5,
    PLANECRYPT_NOT_SEALED = -6,
    PLANECRYPT_NOT_ENCRYPTED = -7,
    PLANECRYPT_NOT_ETHERNET = -8,
    PLANECRYPT_UNKNOWN_VERSION = -9,
    PLANECRYPT_UNKNOWN_SUITE = -10,
    PLANECRYPT_UNKNOWN_KEY = -11,
    PLANECRYPT_BAD_TAG = -12,
    PLANECRYPT_REPLAYED = -13,
    PLANECRYPT_TOO_OLD = -14,
    PLANECRYPT_TOO_MANY_STREAMS = -15,
    PLANECRYPT_NO_NONCE = -16,
    PLANECRYPT_BAD_DIGEST = -17,
    PLANECRYPT_MALFORMED = -18,
    PLANECRYPT_FRAGMENT = -19,
    PLANECRYPT_TOO_SHORT = -20,
};

/* A verdict's name in reports, such as "bad_tag", or "unknown". Never NULL. */
const char *planecrypt_verdict_name(int32_t verdict);

/* A frame in a buffer that it can grow, shrink and move in. No two buffers of a batch overlap. */
typedef struct planecrypt_frame {
    uint8_t *buffer;
    uint32_t capacity; /* the bytes in the buffer */
    uint32_t offset;   /* where the Ethernet header starts; updated */
    uint32_t length;   /* the bytes in the frame; updated, to 0 if it is dropped */
    int32_t verdict;   /* set to an enum planecrypt_verdict */
} planecrypt_frame;

/* ---- Secrets ---- */

/* What a key file holds. Functions derive their own keys, so it can be freed once they exist. */
typedef struct planecrypt_secret planecrypt_secret;

/* Reads a key file from `planecrypt keygen`. */
planecrypt_secret *planecrypt_secret_read(const char *path);
/* Draws a new secret from the system's random generator. */
planecrypt_secret *planecrypt_secret_generate(void);
/* Writes a key file of mode 0600, and returns 0. It fails if anything is at `path` already. */
int planecrypt_secret_write(const planecrypt_secret *secret, const char *path);
/* Copies PLANECRYPT_SECRET_LEN random bytes. */
planecrypt_secret *planecrypt_secret_from_bytes(const uint8_t *bytes, size_t length);
/* Wipes and frees a secret. NULL is allowed. */
void planecrypt_secret_free(planecrypt_secret *secret);

/* ---- Functions ---- */

/* Threads that share a function take turns, so for speed give each its own. A function fails
 * in a child process after fork(), where it would repeat its parent's nonces or admit replays. */
typedef struct planecrypt_function planecrypt_function;

/* Each direction has its own key, so that no frame can be reflected to its sender. */
enum planecrypt_direction {
    PLANECRYPT_STORED = 0, /* that of `planecrypt seal` and `planecrypt open` on captures */
    PLANECRYPT_FORWARD = 1,
    PLANECRYPT_REVERSE = 2,
};

/* Encrypts and authenticates whole frames. `suite` is as for `planecrypt seal --suite`, or NULL
 * for "chacha20-poly1305". The tag does not cover the outer addresses, which the caller may set. */
planecrypt_function *planecrypt_new_sealer(const planecrypt_secret *secret, const char *suite,
                                           int direction);

/* Checks and decrypts sealed frames of any suite. It accepts each frame once, and none that is
 * more than `replay_window` frames behind the newest from its sealer. */
planecrypt_function *planecrypt_new_opener(const planecrypt_secret *secret, int direction,
                                           uint32_t replay_window);

/* Encrypts payloads with a bare stream cipher, which DETECTS NO CHANGE. `cipher` is as for
 * `planecrypt cipher --alg`, or NULL for "chacha20". */
planecrypt_function *planecrypt_new_encrypter(const planecrypt_secret *secret, const char *cipher);

/* Undoes an encrypter, whichever cipher it used. */
planecrypt_function *planecrypt_new_decrypter(const planecrypt_secret *secret);

enum planecrypt_digest_flag {
    PLANECRYPT_DIGEST_CHECK = 1,          /* check digests instead of writing them */
    PLANECRYPT_DIGEST_FIELD = 2,          /* keep them at field_offset instead of in a trailer */
    PLANECRYPT_DIGEST_PASS_FRAGMENTS = 4, /* let IP fragments through instead of dropping them */
};

/* All zeros write a SHA-256 trailer in every UDP datagram. Only "hmac-sha256" authenticates. */
typedef struct planecrypt_digest_options {
    const char *algorithm;           /* NULL: "hmac-sha256" with a secret, else "sha256" */
    const planecrypt_secret *secret; /* for "hmac-sha256" only */
    const char *const *flows;        /* rules such as "src=10.0.0.0/8,sport=5000" */
    size_t flow_count;               /* 0: every flow */
    uint32_t flags;                  /* of enum planecrypt_digest_flag */
    uint16_t field_offset;           /* from the start of the UDP payload */
    uint16_t mtu;                    /* the longest IP packet that a trailer may make; 0: any */
} planecrypt_digest_options;

/* Writes or checks a hash or MAC of each UDP payload, as `planecrypt digest` does. */
planecrypt_function *planecrypt_new_digester(const planecrypt_digest_options *options);

/* Runs a function over a batch, and sets every frame's verdict. Returns 0 however many frames
 * were dropped, or -1, with every verdict PLANECRYPT_FAILED, if the function could not run. */
int planecrypt_apply(planecrypt_function *function, planecrypt_frame *frames, size_t count);

/* Wipes and frees a function that no thread is using. NULL is allowed. */
void planecrypt_function_free(planecrypt_function *function);

#ifdef __cplusplus
}
#endif

#endif
