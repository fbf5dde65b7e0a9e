DAEMON += daemon/cuda/absent.c
