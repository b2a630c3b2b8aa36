/* Uses every call of the API. main.rs leaves the sample files in the current folder. */

#define _POSIX_C_SOURCE 200809L
#undef NDEBUG

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <planecrypt.h>

enum { COUNT = 2 * PLANECRYPT_BATCH + 7, CAPACITY = 256 };

static uint8_t buffers[COUNT][CAPACITY];
static planecrypt_frame frames[COUNT];
static planecrypt_secret *secret;

static uint32_t read_file(const char *name, uint8_t *bytes)
{
    FILE *file = fopen(name, "rb");
    assert(file);
    size_t length = fread(bytes, 1, CAPACITY - PLANECRYPT_HEADROOM, file);
    fclose(file);
    return (uint32_t)length;
}

/* Fills the batch with copies of a file. */
static void load(const char *name)
{
    for (int i = 0; i < COUNT; i++) {
        uint32_t length = read_file(name, buffers[i] + PLANECRYPT_HEADROOM);
        frames[i] = (planecrypt_frame){buffers[i], CAPACITY, PLANECRYPT_HEADROOM, length, 99};
    }
}

static int holds(int index, int verdict, const char *name)
{
    uint8_t bytes[CAPACITY];
    const planecrypt_frame *frame = &frames[index];
    return frame->verdict == verdict && frame->length == read_file(name, bytes) &&
           memcmp(frame->buffer + frame->offset, bytes, frame->length) == 0;
}

static int dropped(int index, int verdict)
{
    return frames[index].verdict == verdict && frames[index].length == 0;
}

static void damage(int index)
{
    buffers[index][frames[index].offset + frames[index].length - 1] ^= 1;
}

/* Runs a function over the batch, and frees it. */
static void run(planecrypt_function *function)
{
    assert(planecrypt_apply(function, frames, COUNT) == 0);
    planecrypt_function_free(function);
}

static int refused(const void *result, const char *words)
{
    return result == NULL && strstr(planecrypt_error(), words) != NULL;
}

static void seal_and_open(void)
{
    const char *suites[] = {NULL, "XForro14-Poly1305", "ascon-aead128", "aegis-128l"};
    for (int suite = 0; suite < 4; suite++) {
        load("plain");
        run(planecrypt_new_sealer(secret, suites[suite], PLANECRYPT_FORWARD));
        damage(70);
        run(planecrypt_new_opener(secret, PLANECRYPT_FORWARD, 1024));
        for (int i = 0; i < COUNT; i++)
            assert(i == 70 ? dropped(i, PLANECRYPT_BAD_TAG) : holds(i, PLANECRYPT_DONE, "plain"));
    }
    load("sealed");
    run(planecrypt_new_opener(secret, PLANECRYPT_STORED, 1024));
    assert(holds(0, PLANECRYPT_DONE, "plain") && dropped(COUNT - 1, PLANECRYPT_REPLAYED));
    load("sealed");
    run(planecrypt_new_opener(secret, PLANECRYPT_REVERSE, 1024));
    assert(dropped(0, PLANECRYPT_UNKNOWN_KEY));
}

static void encrypt_and_decrypt(void)
{
    load("plain");
    run(planecrypt_new_encrypter(secret, "forro14"));
    assert(frames[0].verdict == PLANECRYPT_DONE && !holds(0, PLANECRYPT_DONE, "plain"));
    run(planecrypt_new_decrypter(secret));
    for (int i = 0; i < COUNT; i++)
        assert(holds(i, PLANECRYPT_DONE, "plain"));
    run(planecrypt_new_decrypter(secret));
    assert(dropped(0, PLANECRYPT_NOT_ENCRYPTED));
}

static void digest(void)
{
    const char *flows[] = {"dport=1", "src=192.0.2.0/24,sport=5000"};
    planecrypt_digest_options options = {.secret = secret, .flows = flows, .flow_count = 2};
    load("plain");
    run(planecrypt_new_digester(&options));
    assert(holds(COUNT - 1, PLANECRYPT_DONE, "trailer"));
    damage(65);
    options.flags = PLANECRYPT_DIGEST_CHECK;
    run(planecrypt_new_digester(&options));
    for (int i = 0; i < COUNT; i++)
        assert(i == 65 ? dropped(i, PLANECRYPT_BAD_DIGEST) : holds(i, PLANECRYPT_DONE, "plain"));

    options.flow_count = 1;
    run(planecrypt_new_digester(&options));
    assert(holds(0, PLANECRYPT_PASSED, "plain"));

    options = (planecrypt_digest_options){
        .secret = secret, .flags = PLANECRYPT_DIGEST_FIELD, .field_offset = 3};
    run(planecrypt_new_digester(&options));
    assert(holds(0, PLANECRYPT_DONE, "field"));
    run(planecrypt_new_digester(&(planecrypt_digest_options){.mtu = 100}));
    assert(dropped(0, PLANECRYPT_TOO_LONG));
}

static void bad_frames_spare_the_rest(void)
{
    load("plain");
    frames[0].buffer = NULL;
    frames[1].length = CAPACITY;
    frames[2].offset = UINT32_MAX;
    frames[3].offset = 0;
    run(planecrypt_new_sealer(secret, NULL, PLANECRYPT_STORED));
    for (int i = 0; i < 3; i++)
        assert(dropped(i, PLANECRYPT_BAD_FRAME));
    assert(dropped(3, PLANECRYPT_NO_ROOM) && frames[4].verdict == PLANECRYPT_DONE);
}

static void bad_arguments_are_explained(void)
{
    assert(refused(planecrypt_secret_read("absent"), "absent"));
    assert(refused(planecrypt_secret_read(NULL), "path is NULL"));
    assert(refused(planecrypt_secret_from_bytes(buffers[0], 16), "32 bytes, not 16"));
    assert(refused(planecrypt_secret_from_bytes(NULL, 32), "bytes is NULL"));
    assert(refused(planecrypt_new_sealer(NULL, NULL, 0), "secret is NULL"));
    assert(refused(planecrypt_new_sealer(secret, "aes\xff", 0), "chacha20-poly1305"));
    assert(refused(planecrypt_new_opener(secret, 3, 1), "planecrypt_direction"));
    assert(refused(planecrypt_new_digester(NULL), "options is NULL"));

    const char *flows[] = {"sport=x", NULL};
    const struct {
        planecrypt_digest_options options;
        const char *words;
    } cases[] = {
        {{.algorithm = "chacha20"}, "expected sha256"},
        {{.algorithm = "hmac-sha256"}, "secret"},
        {{.algorithm = "sha256", .secret = secret}, "takes no secret"},
        {{.flow_count = 1}, "flows is NULL"},
        {{.flows = flows, .flow_count = 1}, "expected a port"},
        {{.flows = flows + 1, .flow_count = 1}, "a flow is NULL"},
        {{.flags = 8}, "flags"},
        {{.field_offset = 1}, "PLANECRYPT_DIGEST_FIELD"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert(refused(planecrypt_new_digester(&cases[i].options), cases[i].words));

    load("plain");
    assert(planecrypt_apply(NULL, frames, COUNT) == -1 && dropped(COUNT - 1, PLANECRYPT_FAILED));
    planecrypt_function *function = planecrypt_new_decrypter(secret);
    assert(planecrypt_apply(function, NULL, 0) == 0 && planecrypt_apply(function, NULL, 1) == -1);
    planecrypt_function_free(function);
    planecrypt_function_free(NULL);
    planecrypt_secret_free(NULL);
}

static void a_child_cannot_use_its_parents_functions(void)
{
    planecrypt_function *functions[] = {planecrypt_new_sealer(secret, NULL, PLANECRYPT_FORWARD),
                                        planecrypt_new_encrypter(secret, NULL),
                                        planecrypt_new_opener(secret, PLANECRYPT_FORWARD, 64)};
    for (int i = 0; i < 3; i++) {
        load("plain");
        pid_t child = fork();
        if (child == 0) {
            assert(planecrypt_apply(functions[i], frames, COUNT) == -1);
            assert(dropped(0, PLANECRYPT_FAILED) && refused(NULL, "fork"));
            _exit(0);
        }
        int status;
        assert(waitpid(child, &status, 0) == child && status == 0);
        run(functions[i]);
    }
}

static void key_files(void)
{
    planecrypt_secret *fresh = planecrypt_secret_generate();
    assert(planecrypt_secret_write(fresh, "fresh") == 0);
    assert(planecrypt_secret_write(fresh, "key") == -1 && refused(NULL, "already exists"));
    assert(!planecrypt_secret_read("absent") && planecrypt_errno() == ENOENT);
    assert(planecrypt_secret_write(NULL, "none") == -1 && planecrypt_errno() == 0);

    planecrypt_secret *stored = planecrypt_secret_read("fresh");
    load("plain");
    run(planecrypt_new_sealer(fresh, NULL, PLANECRYPT_STORED));
    run(planecrypt_new_opener(stored, PLANECRYPT_STORED, 0));
    assert(holds(0, PLANECRYPT_DONE, "plain"));
    planecrypt_secret_free(fresh);
    planecrypt_secret_free(stored);
}

static void a_negative_count_is_refused(void)
{
    assert(planecrypt_apply(NULL, frames, (size_t)-1) == -1 && refused(NULL, "more than memory"));
    const char *flow = "dport=53";
    planecrypt_digest_options options = {.flows = &flow, .flow_count = (size_t)-1};
    assert(refused(planecrypt_new_digester(&options), "more than memory"));
}

int main(void)
{
    assert(strchr(planecrypt_version(), '.'));
    assert(strcmp(planecrypt_verdict_name(PLANECRYPT_BAD_TAG), "bad_tag") == 0);
    assert(strcmp(planecrypt_verdict_name(INT32_MIN), "unknown") == 0);

    secret = planecrypt_secret_read("key");
    seal_and_open();
    encrypt_and_decrypt();
    planecrypt_secret_free(secret);

    uint8_t bytes[PLANECRYPT_SECRET_LEN];
    secret = planecrypt_secret_from_bytes(memset(bytes, 7, sizeof bytes), sizeof bytes);
    digest();
    bad_frames_spare_the_rest();
    bad_arguments_are_explained();
    a_child_cannot_use_its_parents_functions();
    key_files();
    a_negative_count_is_refused();
    planecrypt_secret_free(secret);
    return 0;
}
