"""Where runs are done: this machine's threads or processes, or a cluster."""
