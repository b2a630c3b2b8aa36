/* ipsec-mb's fastest calls: the job API without its argument checks for ChaCha20-Poly1305, which
 * completes each job at once, and the direct API for AES-GCM. */
#include <intel-ipsec-mb.h>
#include <string.h>

#include "peer.h"

static IMB_MGR *manager;
static uint8_t chacha_key[32];
static struct gcm_key_data gcm_key __attribute__((aligned(64)));

const char *ipsec_mb_start(const uint8_t *key)
{
    manager = alloc_mb_mgr(0);
    init_mb_mgr_auto(manager, NULL);
    memcpy(chacha_key, key, sizeof chacha_key);
    IMB_AES128_GCM_PRE(manager, key, &gcm_key);
    return imb_get_version_str();
}

static inline bool chacha(bool seal, const uint8_t *nonce, const uint8_t *ad, uint8_t *data,
                          size_t len, uint8_t *tag)
{
    IMB_JOB *job = IMB_GET_NEXT_JOB(manager);
    job->cipher_mode = IMB_CIPHER_CHACHA20_POLY1305;
    job->hash_alg = IMB_AUTH_CHACHA20_POLY1305;
    job->cipher_direction = seal ? IMB_DIR_ENCRYPT : IMB_DIR_DECRYPT;
    job->chain_order = seal ? IMB_ORDER_CIPHER_HASH : IMB_ORDER_HASH_CIPHER;
    job->enc_keys = job->dec_keys = chacha_key;
    job->key_len_in_bytes = sizeof chacha_key;
    job->iv = nonce;
    job->iv_len_in_bytes = NONCE_LEN;
    job->u.CHACHA20_POLY1305.aad = ad;
    job->u.CHACHA20_POLY1305.aad_len_in_bytes = AD_LEN;
    job->src = job->dst = data;
    job->cipher_start_src_offset_in_bytes = job->hash_start_src_offset_in_bytes = 0;
    job->msg_len_to_cipher_in_bytes = job->msg_len_to_hash_in_bytes = len;
    job->auth_tag_output = tag;
    job->auth_tag_output_len_in_bytes = TAG_LEN;
    job = IMB_SUBMIT_JOB_NOCHECK(manager);
    return job && job->status == IMB_STATUS_COMPLETED;
}

PEER(ipsec_mb_chacha_seal)
{
    return chacha(true, nonce, ad, data, len, check);
}

PEER(ipsec_mb_chacha_open)
{
    uint8_t tag[TAG_LEN];
    return chacha(false, nonce, ad, data, len, tag) && !memcmp(tag, check, TAG_LEN);
}

PEER(ipsec_mb_gcm_seal)
{
    struct gcm_context_data context;
    IMB_AES128_GCM_ENC(manager, &gcm_key, &context, data, data, len, nonce, ad, AD_LEN, check,
                       TAG_LEN);
    return true;
}

PEER(ipsec_mb_gcm_open)
{
    struct gcm_context_data context;
    uint8_t tag[TAG_LEN];
    IMB_AES128_GCM_DEC(manager, &gcm_key, &context, data, data, len, nonce, ad, AD_LEN, tag,
                       TAG_LEN);
    return !memcmp(tag, check, TAG_LEN);
}
