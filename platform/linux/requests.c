/* requests.c - the abstract Unix socket on which a recorded process takes requests. */
#include "platform/requests.h"
#include "platform/process.h"

#include <linux/close_range.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { WAITING_CONNECTIONS = 8 };

bool os_isolate_descriptors(void)
{
    return syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) == 0;
}

int os_listen(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length =
        snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "gleaner-%d", getpid());
    socklen_t bytes = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || (bind(listener, (struct sockaddr *)&address, bytes) == 0 &&
                         listen(listener, WAITING_CONNECTIONS) == 0))
        return listener;
    close(listener);
    return -1;
}

static bool is_trusted(int connection)
{
    struct ucred peer;
    socklen_t bytes = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid());
}

int os_accept(int listener, uint64_t nanoseconds)
{
    struct pollfd wanted = {listener, POLLIN, 0};
    if (poll(&wanted, 1, (int)(nanoseconds / MILLISECOND)) <= 0)
        return -1;
    int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection < 0 || is_trusted(connection))
        return connection;
    close(connection);
    return -1;
}

void os_answer(int connection, const char *line)
{
    struct iovec parts[] = {{(void *)line, strlen(line)}, {(void *)"\n", 1}};
    sendmsg(connection, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
    close(connection);
}
