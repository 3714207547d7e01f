#!/usr/bin/env python3
"""Counts the cases in meson's JSON test logs, where meson itself counts only programs.

    count-cases.py LOG.json...

Fails if a case failed, or if none passed.
"""

import json
import re
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

# libcheck knows no skips, so a skipped case is among its checks, and has printed a line of its own.
TOTALS = re.compile(r"Checks: (\d+), Failures: (\d+), Errors: (\d+)$", re.MULTILINE)
SKIPPED_CASE = re.compile(r"^Skipped \w+: (.*)", re.MULTILINE)


@dataclass
class Tally:
    passed: int = 0
    failures: Counter[str] = field(default_factory=Counter)
    skips: Counter[str] = field(default_factory=Counter)

    def add_program(self, name: str, result: str, output: str) -> None:
        totals = [[int(number) for number in match] for match in TOTALS.findall(output)]
        failed = sum(failures + errors for _, failures, errors in totals)
        reasons = SKIPPED_CASE.findall(output)

        if result == "SKIP" and not reasons:
            last_line = output.strip().rpartition("\n")[2]
            self.skips[f"whole programs: {last_line}"] += 1
            return
        self.skips.update(reasons)
        if totals:
            self.passed += max(0, sum(checks for checks, _, _ in totals) - failed - len(reasons))
        # A program can also fail outside its cases: by a crash, a timeout, or a leak at its exit.
        if failed or result not in ("OK", "SKIP") or not totals:
            self.failures[name] += max(1, failed)


def main() -> None:
    tally = Tally()
    for log in sys.argv[1:]:
        for line in Path(log).read_text(encoding="utf-8").splitlines():
            program = json.loads(line)
            tally.add_program(program["name"], program["result"], program["stdout"])

    print()
    for reason, count in tally.skips.most_common():
        print(f"Skipped {count:4}  {reason}")
    for name, count in tally.failures.items():
        print(f"Failed  {count:4}  {name}")
    print(f"{tally.passed} passed, {tally.failures.total()} failed, {tally.skips.total()} skipped")
    sys.exit(1 if tally.failures or not tally.passed else 0)


if __name__ == "__main__":
    main()
