/* Asks a recorded process for a snapshot, and prints its answer. */
#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t bytes = offsetof(struct sockaddr_un, sun_path) + 1;
    bytes += (size_t)snprintf(address.sun_path + 1, 64, "gleaner-%.20s", argv[argc - 1]);
    int connection = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(connection, (struct sockaddr *)&address, (socklen_t)bytes) != 0)
        return 1;
    for (char byte; read(connection, &byte, 1) == 1;)
        putchar(byte);
    return 0;
}
