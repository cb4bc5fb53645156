repo:
  namespace: ptrkind
  api: v2.0
