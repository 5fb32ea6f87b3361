"""Running a plan: on this machine, over SSH, or under QEMU."""
