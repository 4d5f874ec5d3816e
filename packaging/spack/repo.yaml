repo:
  namespace: isoshmem
