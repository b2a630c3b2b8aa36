// The members of `error` are built in: see `ir::errors`.
#ifndef P4SIM_CORE
#define P4SIM_CORE
action NoAction() {}
#endif
