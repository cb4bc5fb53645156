# The one list of vendors. Each is a folder here. Their order gives their ids in ptrkind_backend, so
# a new one goes last.
ptrkind_vendor(cuda)
ptrkind_vendor(hip)
ptrkind_vendor(ze)
