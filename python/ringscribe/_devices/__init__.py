"""Fetches values from a device for `defer=True`, so that no call waits for one."""
