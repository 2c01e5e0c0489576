/* extensions.h - the musl part of compiler.h: GNU extensions that musl lacks. */
#ifndef PLATFORM_MUSL_EXTENSIONS_H
#define PLATFORM_MUSL_EXTENSIONS_H

#include <errno.h>

#define TEMP_FAILURE_RETRY(call)                                                                   \
    __extension__({                                                                                \
        long result_;                                                                              \
        do                                                                                         \
            result_ = (call);                                                                      \
        while (result_ == -1 && errno == EINTR);                                                   \
        result_;                                                                                   \
    })

/* musl's takes no lock and does not allocate. */
#define strerrordesc_np strerror

#endif
