#include "watch/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include "base/alloc.h"

int signals_open(const struct launch *launch)
{
    static const int always[] = {SIGINT, SIGTERM, SIGUSR1, SIGQUIT};
    struct sigaction hangup;
    sigset_t set;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_SIZE(always); i++)
        sigaddset(&set, always[i]);
    /* nohup must still work. */
    if (sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&set, SIGHUP);
    if (launch->pid) {
        sigaddset(&set, SIGCHLD);
        sigaddset(&set, SIGUSR2);
    }
    sigprocmask(SIG_BLOCK, &set, nullptr);
    return signalfd(-1, &set, SFD_CLOEXEC);
}

enum wish signals_read(int fd, struct launch *launch)
{
    struct signalfd_siginfo received;

    if (read(fd, &received, sizeof(received)) != sizeof(received))
        return WISH_NONE;
    if (received.ssi_signo == SIGUSR1 || received.ssi_signo == SIGQUIT)
        return WISH_TOTALS;
    if (!launch->pid || launch_reap(launch))
        return WISH_STOP;
    /* What a terminal sends has gone to the command too. */
    if (received.ssi_signo != SIGCHLD && received.ssi_code != SI_KERNEL)
        kill(launch->pid, (int)received.ssi_signo);
    return WISH_NONE;
}
