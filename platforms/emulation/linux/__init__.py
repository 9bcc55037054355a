"""Running the whole library, with its choice of kernels at run time, under qemu-user."""

from .boards import LINUX_BOARDS, LinuxBoard
from .build import Program, build_program
from .session import Job, run_jobs

__all__ = ["LINUX_BOARDS", "Job", "LinuxBoard", "Program", "build_program", "run_jobs"]
