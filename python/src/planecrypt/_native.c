/* The C API for Python: its objects as capsules, and the loop over a batch's frames. */

#define Py_LIMITED_API 0x030a0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <planecrypt.h>

static const char SECRET[] = "planecrypt.secret", FUNCTION[] = "planecrypt.function";

/* Raises this thread's last failure: as an OSError if the system refused `path`, else as `kind`. */
static PyObject *fail(PyObject *kind, const char *path)
{
    if (path && (errno = planecrypt_errno()) != 0)
        return PyErr_SetFromErrnoWithFilename(PyExc_OSError, path);
    return PyErr_Format(kind, "%s", planecrypt_error());
}

/* ---- Secrets ---- */

static void free_secret(PyObject *capsule)
{
    planecrypt_secret_free(PyCapsule_GetPointer(capsule, SECRET));
}

static PyObject *own_secret(planecrypt_secret *secret, PyObject *error, const char *path)
{
    if (!secret)
        return fail(error, path);
    PyObject *capsule = PyCapsule_New(secret, SECRET, free_secret);
    if (!capsule)
        planecrypt_secret_free(secret);
    return capsule;
}

/* A converter for "O&". None is NULL. */
static int to_secret(PyObject *object, planecrypt_secret **secret)
{
    *secret = NULL;
    return object == Py_None || (*secret = PyCapsule_GetPointer(object, SECRET));
}

static PyObject *secret_generate(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    return own_secret(planecrypt_secret_generate(), PyExc_OSError, NULL);
}

static PyObject *secret_from_bytes(PyObject *Py_UNUSED(module), PyObject *args)
{
    const uint8_t *bytes;
    Py_ssize_t length;
    if (!PyArg_ParseTuple(args, "y#", &bytes, &length))
        return NULL;
    return own_secret(planecrypt_secret_from_bytes(bytes, (size_t)length), PyExc_ValueError, NULL);
}

static PyObject *secret_read(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *path;
    planecrypt_secret *secret;
    if (!PyArg_ParseTuple(args, "y", &path))
        return NULL;
    Py_BEGIN_ALLOW_THREADS
    secret = planecrypt_secret_read(path);
    Py_END_ALLOW_THREADS
    return own_secret(secret, PyExc_ValueError, path);
}

static PyObject *secret_write(PyObject *Py_UNUSED(module), PyObject *args)
{
    planecrypt_secret *secret;
    const char *path;
    int status;
    if (!PyArg_ParseTuple(args, "O&y", to_secret, &secret, &path))
        return NULL;
    Py_BEGIN_ALLOW_THREADS
    status = planecrypt_secret_write(secret, path);
    Py_END_ALLOW_THREADS
    /* The one refusal that has no errno is of a path that is taken. */
    return status == 0 ? Py_NewRef(Py_None) : fail(PyExc_FileExistsError, path);
}

/* ---- Functions ---- */

static void free_function(PyObject *capsule)
{
    planecrypt_function_free(PyCapsule_GetPointer(capsule, FUNCTION));
}

static PyObject *own_function(planecrypt_function *function)
{
    if (!function)
        return fail(PyExc_ValueError, NULL);
    PyObject *capsule = PyCapsule_New(function, FUNCTION, free_function);
    if (!capsule)
        planecrypt_function_free(function);
    return capsule;
}

static PyObject *new_sealer(PyObject *Py_UNUSED(module), PyObject *args)
{
    planecrypt_secret *secret;
    const char *suite;
    int direction;
    if (!PyArg_ParseTuple(args, "O&si", to_secret, &secret, &suite, &direction))
        return NULL;
    return own_function(planecrypt_new_sealer(secret, suite, direction));
}

static PyObject *new_opener(PyObject *Py_UNUSED(module), PyObject *args)
{
    planecrypt_secret *secret;
    int direction;
    unsigned window;
    if (!PyArg_ParseTuple(args, "O&iI", to_secret, &secret, &direction, &window))
        return NULL;
    return own_function(planecrypt_new_opener(secret, direction, window));
}

static PyObject *new_encrypter(PyObject *Py_UNUSED(module), PyObject *args)
{
    planecrypt_secret *secret;
    const char *cipher;
    if (!PyArg_ParseTuple(args, "O&s", to_secret, &secret, &cipher))
        return NULL;
    return own_function(planecrypt_new_encrypter(secret, cipher));
}

static PyObject *new_decrypter(PyObject *Py_UNUSED(module), PyObject *args)
{
    planecrypt_secret *secret;
    if (!PyArg_ParseTuple(args, "O&", to_secret, &secret))
        return NULL;
    return own_function(planecrypt_new_decrypter(secret));
}

static PyObject *new_digester(PyObject *Py_UNUSED(module), PyObject *args)
{
    planecrypt_digest_options options = {0};
    PyObject *rules, *result = NULL;
    if (!PyArg_ParseTuple(args, "zO&O!IHH", &options.algorithm, to_secret, &options.secret,
                          &PyTuple_Type, &rules, &options.flags, &options.field_offset,
                          &options.mtu))
        return NULL;
    Py_ssize_t count = PyTuple_Size(rules), read = 0;
    const char **flows = PyMem_New(const char *, count);
    if (!flows)
        return PyErr_NoMemory();
    while (read < count && PyArg_Parse(PyTuple_GetItem(rules, read), "s", &flows[read]))
        read++;
    if (read == count) {
        options.flows = flows;
        options.flow_count = (size_t)count;
        result = own_function(planecrypt_new_digester(&options));
    }
    PyMem_Free(flows);
    return result;
}

/* ---- Batches ---- */

/* Turns each item of `list` into bytes, and points a frame at it. Gives the room that they need
 * with their headroom, or -1. */
static Py_ssize_t describe(PyObject *list, planecrypt_frame *frames, Py_ssize_t count)
{
    Py_ssize_t room = 0, length;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *item = PyList_GetItem(list, i);
        char *bytes;
        if (!item)
            return -1;
        if (!PyBytes_CheckExact(item) &&
            (!(item = PyObject_Bytes(item)) || PyList_SetItem(list, i, item) != 0))
            return -1;
        if (PyBytes_AsStringAndSize(item, &bytes, &length) != 0)
            return -1;
        if (length > INT32_MAX - PLANECRYPT_HEADROOM ||
            room > PY_SSIZE_T_MAX - PLANECRYPT_HEADROOM - length) {
            PyErr_Format(PyExc_ValueError, "frame %zd has %zd bytes: too many", i, length);
            return -1;
        }
        frames[i] = (planecrypt_frame){(uint8_t *)bytes, (uint32_t)length + PLANECRYPT_HEADROOM,
                                       PLANECRYPT_HEADROOM, (uint32_t)length, 0};
        room += frames[i].capacity;
    }
    return room;
}

/* Moves the frames into `arena`, and runs the function there. It touches no Python object. */
static int run(planecrypt_function *function, planecrypt_frame *frames, size_t count, char *arena)
{
    for (planecrypt_frame *frame = frames; frame < frames + count; frame++) {
        memcpy(arena + frame->offset, frame->buffer, frame->length);
        frame->buffer = (uint8_t *)arena;
        arena += frame->capacity;
    }
    return planecrypt_apply(function, frames, count);
}

/* Puts the results in `list`. Gives the index and the name of each verdict other than "done". */
static PyObject *collect(PyObject *list, const planecrypt_frame *frames, Py_ssize_t count)
{
    PyObject *remarks = PyList_New(0);
    for (Py_ssize_t i = 0; remarks && i < count; i++) {
        const planecrypt_frame *frame = &frames[i];
        PyObject *bytes =
            PyBytes_FromStringAndSize((char *)frame->buffer + frame->offset, frame->length);
        if (!bytes || PyList_SetItem(list, i, bytes) != 0) {
            Py_CLEAR(remarks);
        } else if (frame->verdict != PLANECRYPT_DONE) {
            PyObject *remark = Py_BuildValue("ns", i, planecrypt_verdict_name(frame->verdict));
            if (!remark || PyList_Append(remarks, remark) != 0)
                Py_CLEAR(remarks);
            Py_XDECREF(remark);
        }
    }
    return remarks;
}

static PyObject *apply(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *capsule, *batch, *list, *result = NULL;
    planecrypt_function *function;
    /* The list is our own, so no other thread can take a frame away while it is being read. */
    if (!PyArg_ParseTuple(args, "OO", &capsule, &batch) ||
        !(function = PyCapsule_GetPointer(capsule, FUNCTION)) || !(list = PySequence_List(batch)))
        return NULL;

    Py_ssize_t count = PyList_Size(list), room = 0;
    planecrypt_frame *frames = PyMem_New(planecrypt_frame, count);
    char *arena = NULL;
    if (frames && (room = describe(list, frames, count)) >= 0 && (arena = PyMem_Malloc(room))) {
        int status;
        Py_BEGIN_ALLOW_THREADS
        status = run(function, frames, (size_t)count, arena);
        Py_END_ALLOW_THREADS
        result = status == 0 ? Py_BuildValue("ON", list, collect(list, frames, count))
                             : fail(PyExc_RuntimeError, NULL);
    } else if (room >= 0) {
        PyErr_NoMemory();
    }
    PyMem_Free(arena);
    PyMem_Free(frames);
    Py_DECREF(list);
    return result;
}

static PyObject *version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    return PyUnicode_FromString(planecrypt_version());
}

#define METHOD(name) {#name, name, METH_VARARGS, NULL}

static PyMethodDef methods[] = {
    METHOD(version),       METHOD(secret_generate), METHOD(secret_from_bytes), METHOD(secret_read),
    METHOD(secret_write),  METHOD(new_sealer),      METHOD(new_opener),        METHOD(new_encrypter),
    METHOD(new_decrypter), METHOD(new_digester),    METHOD(apply),             {0},
};

static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_methods = methods};

PyMODINIT_FUNC PyInit__native(void)
{
    return PyModuleDef_Init(&module);
}
