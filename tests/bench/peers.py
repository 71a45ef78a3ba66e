"""bpftrace, doing the job that jitstat does."""
import signal
import time

from harness import Child


class Bpftrace(Child):
    """Entering `with` waits until its probes are live. Without a PID they are file-wide."""

    def __init__(self, pid, program):
        # An interval probe first fires once all are attached, which BEGIN does not wait for.
        live = 'interval:ms:1 /!@live/ { @live = 1; printf("live\\n"); }'
        super().__init__("bpftrace", "-B", "line", *(["-p", pid] if pid else []),
                         "-e", f"{program} {live}")

    def __enter__(self):
        while self.line() != "live":
            pass
        return self

    def stop(self):
        """It can miss a SIGINT, so one is sent until it has ended."""
        for _ in range(6000):
            if self.process.poll() is not None:
                break
            self.process.send_signal(signal.SIGINT)
            time.sleep(0.005)
        return self.rest()


def span(begin, end, name, key=""):
    """A program that keeps what a jitstat timer does, and prints and clears it each second."""
    maps = {f"@{name}_{kind}": kind for kind in ["hist", "stats", "max"]}
    keep = "".join(f"{map_}{key} = {kind}($time); " for map_, kind in maps.items())
    report = "".join(f"print({map_}); clear({map_}); " for map_ in maps)
    return (f"{begin} {{ @{name}[tid] = nsecs; }} "
            f"{end} /@{name}[tid]/ {{ $time = nsecs - @{name}[tid]; {keep}delete(@{name}[tid]); }} "
            f"interval:s:1 {{ {report}}} ")
