"""What a process has used, by Linux's own counts."""

import os
import re
from pathlib import Path


def megabytes(field: str, pid: int | str = "self") -> float:
    # Not `getrusage`, whose peak is inherited from the parent process.
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
