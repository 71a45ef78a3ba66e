"""What watching costs a Ruby, beside --yjit-stats, and how near the estimates of exits come."""
import measure
from harness import RELEASE, Jitstat
from rubies import Ruby

BUILD = "3.4"
WARM_UP = "exit_between(100, 10); churn 500_000; rdoc 30"
SLOWDOWNS = {
    "short-lived garbage": '50_000_000.times { "x" * 30 }',
    "RDoc": "15.times { rdoc 30 }",
    "exits amid other work": "exit_between(1_500_000, 10_000)",
    "nothing but exits": "exit_between(150_000_000, 1)",
}
LOOP_LENGTHS = [500_000, 100_000, 30_000, 10_000, 1000]
ESTIMATE_SECONDS = 10


def slowdown_of_yjit_stats(command):
    with Ruby(BUILD, "--yjit-stats=quiet") as counting, Ruby(BUILD, "--yjit") as plain:
        measure.race([counting, plain], WARM_UP)
        with_stats, without = measure.race([counting, plain], command)
    return 100 * (with_stats / without - 1)


def slowdown_row(name, command):
    return (name, *measure.slowdown(lambda: Ruby(BUILD, "--yjit"), command, WARM_UP),
            f"{slowdown_of_yjit_stats(command):+.0f}%")


def estimate_row(length):
    with Ruby(BUILD, "--yjit") as ruby:
        ruby.ask(f"exit_between(100, {length})")
        with Jitstat(ruby.pid, program=RELEASE) as jitstat:
            exits = ruby.ask(f"exits = 0; busy({ESTIMATE_SECONDS}) {{ exit_between(100, {length}); "
                             "exits += 100 }; exits")["result"]
            estimate = jitstat.stop()["jit.exits"]["by"]["setblockparam"]
    return exits // ESTIMATE_SECONDS, exits, estimate, f"{100 * (estimate / exits - 1):+.1f}%"


def main():
    measure.table([f"Ruby {BUILD} with YJIT", *measure.SLOWDOWN, "`--yjit-stats`"],
                  (slowdown_row(*case) for case in SLOWDOWNS.items()))
    print()
    measure.table(["Exits a second", f"Exits in {ESTIMATE_SECONDS} s", "Estimate", "Error"],
                  map(estimate_row, LOOP_LENGTHS))


if __name__ == "__main__":
    main()
