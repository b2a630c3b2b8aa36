// The members of `error` are built in: see `ir::errors`.
#ifndef _CORE_P4_
#define _CORE_P4_
action NoAction() {}
#endif
