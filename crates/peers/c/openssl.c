/* OpenSSL's fastest calls: one keyed EVP context that takes a new nonce for each packet, and the
 * low-level SHA-256 functions, which skip the provider's dispatch. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "peer.h"

static EVP_CIPHER_CTX *sealer, *opener;

const char *openssl_start(const uint8_t *key)
{
    sealer = EVP_CIPHER_CTX_new();
    opener = EVP_CIPHER_CTX_new();
    EVP_EncryptInit_ex(sealer, EVP_chacha20_poly1305(), NULL, key, NULL);
    EVP_DecryptInit_ex(opener, EVP_chacha20_poly1305(), NULL, key, NULL);
    return OpenSSL_version(OPENSSL_VERSION_STRING);
}

PEER(openssl_chacha_seal)
{
    int written;
    return EVP_EncryptInit_ex(sealer, NULL, NULL, NULL, nonce)
        && EVP_EncryptUpdate(sealer, NULL, &written, ad, AD_LEN)
        && EVP_EncryptUpdate(sealer, data, &written, data, len)
        && EVP_EncryptFinal_ex(sealer, data + len, &written)
        && EVP_CIPHER_CTX_ctrl(sealer, EVP_CTRL_AEAD_GET_TAG, TAG_LEN, check);
}

PEER(openssl_chacha_open)
{
    int written;
    return EVP_DecryptInit_ex(opener, NULL, NULL, NULL, nonce)
        && EVP_CIPHER_CTX_ctrl(opener, EVP_CTRL_AEAD_SET_TAG, TAG_LEN, check)
        && EVP_DecryptUpdate(opener, NULL, &written, ad, AD_LEN)
        && EVP_DecryptUpdate(opener, data, &written, data, len)
        && EVP_DecryptFinal_ex(opener, data + len, &written);
}

PEER(openssl_sha256)
{
    SHA256_CTX context;
    return SHA256_Init(&context) && SHA256_Update(&context, data, len)
        && SHA256_Final(check, &context);
}
