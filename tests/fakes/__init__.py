"""Loopback stand-ins for the hosted services. `__main__` says how to run one."""
